#include "tests/gemm/trial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ref/ref.h"
#include "tests/support/harness.h"

/* Bytes of all ones are a NaN that no operation stores: read or overwritten, a guard shows. */
enum { GUARD_BYTE = 0xFF, GUARD_ROWS = 8 };

/* A matrix among guards, on the host and on the device. */
typedef struct operand {
    mesh_type type;
    int64_t rows, cols, elements;
    mesh_view view;
    char *host;
} operand;

static size_t bytes_of(const operand *x)
{
    return x->elements * mesh_type_size(x->type);
}

static int64_t index_of(mesh_view view, int64_t i, int64_t j)
{
    return view.offset + (view.transposed ? j * view.ld + i : i * view.ld + j);
}

static mesh_ref_matrix on_host(const operand *x)
{
    mesh_view view = x->view;
    return (mesh_ref_matrix){x->host + view.offset * mesh_type_size(x->type),
                             view.transposed ? 1 : view.ld, view.transposed ? view.ld : 1};
}

/* An input ends where its buffer does, so that a memory checker sees any read past it. */
static operand lay_out(mesh_type type, int64_t rows, int64_t cols, bool transposed, spacing gaps,
                       bool is_output)
{
    int64_t runs = transposed ? cols : rows, length = transposed ? rows : cols;
    mesh_view view = {.ld = length, .transposed = transposed};
    if (gaps != DENSE) {
        view.ld = mesh_round_up(length + 1, 4) + 4 * is_output;
        view.offset = is_output ? view.ld : 4;
    }
    if (gaps == UNALIGNED && runs % 2) view.offset++;
    if (gaps == UNALIGNED && runs % 2 == 0) view.ld++;

    int64_t end = view.offset + mesh_max(runs - 1, 0) * view.ld + length;
    operand x = {type, rows, cols, end + is_output * GUARD_ROWS * view.ld, view};
    x.host = malloc(bytes_of(&x) + 1);
    memset(x.host, GUARD_BYTE, bytes_of(&x));
    return x;
}

static void fill(operand *x, value_kind values, uint64_t seed)
{
    for (int64_t i = 0; i < x->rows; i++)
        for (int64_t j = 0; j < x->cols; j++)
            put(x->type, x->host, index_of(x->view, i, j),
                draw(x->type, values, seed, i * x->cols + j));
}

static mesh_view send(operand *x)
{
    x->view.buffer = upload(x->host, bytes_of(x));
    return x->view;
}

static void release(operand *x)
{
    mesh_buffer_free(x->view.buffer);
    free(x->host);
}

static void multiply(const mesh_product *product, float_mode mode)
{
    float_mode_enter(mode);
    mesh_status status = mesh_device_gemm(test_device, product);
    assert_true(float_mode_leave(mode));
    assert_ok(status);
}

/* The sums rest in C itself, unless beta needs C's old values. */
static void multiply_in_two(mesh_product product, method how)
{
    operand rest = lay_out(product.type, product.m, product.n, how.c_transposed, DENSE, true);
    mesh_product first = product;
    first.k = how.pause;
    first.alpha = 1;
    first.beta = 0;
    if (product.beta != 0) first.c = send(&rest);
    multiply(&first, how.callers_mode);

    product.k -= how.pause;
    product.a.offset = index_of(product.a, 0, how.pause);
    product.b.offset = index_of(product.b, how.pause, 0);
    product.carried = first.c;
    multiply(&product, how.callers_mode);
    release(&rest);
}

static void assert_device_agrees(const operand *c, problem what, method how)
{
    char label[256];
    snprintf(label, sizeof label,
             "%" PRId64 "x%" PRId64 "x%" PRId64 ", alpha %g, beta %g, pause %" PRId64
             ", C%s at %" PRId64 " with ld %" PRId64,
             what.m, what.n, what.k, what.alpha, what.beta, how.pause,
             how.c_transposed ? " transposed" : "", c->view.offset, c->view.ld);
    void *got = test_malloc(bytes_of(c));
    assert_ok(mesh_buffer_read(c->view.buffer, mesh_copy_run(0, bytes_of(c)), got));
    assert_same_bits(label, c->type, got, c->host, c->elements);
    test_free(got);
}

static digest digest_by_rows(const operand *x)
{
    size_t size = mesh_type_size(x->type);
    char *rows = malloc(x->rows * x->cols * size + 1), *end = rows;
    for (int64_t i = 0; i < x->rows; i++)
        for (int64_t j = 0; j < x->cols; j++)
            end = mempcpy(end, x->host + index_of(x->view, i, j) * size, size);
    digest result = digest_of(rows, end - rows);
    free(rows);
    return result;
}

digest run_trial(mesh_type type, problem what, method how)
{
    operand a = lay_out(type, what.m, what.k, how.a_transposed, how.spacing, false);
    operand b = lay_out(type, what.k, what.n, how.b_transposed, how.spacing, false);
    operand c = lay_out(type, what.m, what.n, how.c_transposed, how.spacing, true);
    fill(&a, what.values, 3 * what.seed);
    fill(&b, what.values == SUBNORMAL ? WIDE : what.values, 3 * what.seed + 1);
    if (what.beta != 0) fill(&c, what.values, 3 * what.seed + 2); /* else it stays NaN */

    mesh_product product = {type,      what.m,   what.n,   what.k,   what.alpha,
                            what.beta, send(&a), send(&b), send(&c), .tile = how.tile};
    if (how.pause)
        multiply_in_two(product, how);
    else
        multiply(&product, how.callers_mode);
    mesh_ref_gemm(type, what.m, what.n, what.k, what.alpha, on_host(&a), on_host(&b), what.beta,
                  on_host(&c));
    assert_device_agrees(&c, what, how);

    digest result = digest_by_rows(&c);
    release(&a);
    release(&b);
    release(&c);
    return result;
}
