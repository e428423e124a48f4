/* test_block DEVICE: the operations of rt/block.h against mesh_ref, at awkward block sizes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ref/ref.h"
#include "ref/scalar.h"
#include "tests/rt/kernels.h"
#include "tests/support/harness.h"
#include "tests/support/numbers.h"

enum { INPUT, SUM, SCAN, MAX, BROADCAST, ROWS };
enum { BLOCKS = VALUE_KINDS, MOST_THREADS = 1024, SHEET = BLOCKS * ROWS * MOST_THREADS };

/* In the order of the kernel's parameters. */
static const struct sheet {
    const char *name;
    mesh_type type;
    int integer_bits; /* of an input, or 0 for floats */
} sheets[] = {{"f32", MESH_F32}, {"f64", MESH_F64}, {"i32", MESH_F64, 20}, {"i64", MESH_F64, 42}};

static double input(const struct sheet *sheet, value_kind kind, int thread)
{
    if (!sheet->integer_bits) return draw(sheet->type, kind, 1, thread);
    int64_t integer = (int64_t)ldexp(mesh_random_value(kind, 0, thread), sheet->integer_bits);
    return (double)(kind == NEGATIVE ? -1 - labs(integer) : integer);
}

static void write_answers(mesh_type type, void *rows, int threads, int from)
{
    double sum = mesh_ref_nested_sum(type, threads, rows), max = -INFINITY;
    for (int t = 0; t < threads; t++)
        max = mesh_max_f64(max, get(type, rows, t));
    for (int t = 0; t < threads; t++) {
        put(type, rows, SUM * threads + t, sum);
        put(type, rows, SCAN * threads + t, mesh_ref_nested_sum(type, t + 1, rows));
        put(type, rows, MAX * threads + t, max);
        put(type, rows, BROADCAST * threads + t, get(type, rows, from));
    }
}

/* Returns a buffer with one kind of input for each block, and leaves the answers in `want`. */
static mesh_buffer *set_questions(const struct sheet *sheet, int threads, int from, char *want)
{
    size_t block_bytes = mesh_type_size(sheet->type) * ROWS * threads;
    memset(want, 0xFF, BLOCKS * block_bytes);
    for (value_kind kind = 0; kind < VALUE_KINDS; kind++)
        for (int t = 0; t < threads; t++)
            put(sheet->type, want + kind * block_bytes, t, input(sheet, kind, t));
    mesh_buffer *buffer = upload(want, BLOCKS * block_bytes);
    for (int block = 0; block < BLOCKS; block++)
        write_answers(sheet->type, want + block * block_bytes, threads, from);
    return buffer;
}

static void gives_the_bits_of_mesh_ref(void **state)
{
    static double want[MESH_COUNT(sheets)][SHEET], got[SHEET];
    int threads = *(const int *)*state, from = threads * 2 / 3, count = BLOCKS * ROWS * threads;
    mesh_buffer *buffers[MESH_COUNT(sheets)];
    mesh_arg args[1 + MESH_COUNT(sheets)] = {mesh_arg_i32(from)};
    for (int i = 0; i < MESH_COUNT(sheets); i++) {
        buffers[i] = set_questions(&sheets[i], threads, from, (char *)want[i]);
        args[1 + i] = mesh_arg_buffer(buffers[i]);
    }

    mesh_kernel_spec spec = test_kernel_spec("block", threads, 8 * threads);
    assert_ok(launch(&spec, BLOCKS, args, MESH_COUNT(args)));
    for (int i = 0; i < MESH_COUNT(sheets); i++) {
        download_and_free(buffers[i], got, count * mesh_type_size(sheets[i].type));
        assert_same_bits(sheets[i].name, sheets[i].type, got, want[i], count);
    }
}

int main(int argc, char **argv)
{
    static struct {
        int threads;
        const char *name;
    } sizes[] = {{1, "one thread"},
                 {7, "part of a run"},
                 {32, "one run"},
                 {33, "one run and one thread"},
                 {229, "a ragged last run"},
                 {MOST_THREADS, "the most threads"}};
    struct CMUnitTest tests[MESH_COUNT(sizes)];
    for (int i = 0; i < MESH_COUNT(sizes); i++)
        tests[i] = (struct CMUnitTest){sizes[i].name, gives_the_bits_of_mesh_ref,
                                       .initial_state = &sizes[i].threads};
    return run_on_device(argc == 2 ? argv[1] : NULL, tests, MESH_COUNT(tests));
}
