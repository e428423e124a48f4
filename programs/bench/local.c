#include "programs/bench/local.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "mesh/source.h"
#include "ref/ref.h"
#include "ref/scalar.h"
#include "rt/util.h"

enum { RUNS = 7, MOST_LAUNCHES = 64, SAMPLE_SIDE = 32, COPY_ALIGNMENT = 64 };
static const double bytes_past_caches = 0x1p29, seconds_worth_timing = 5e-3;

static mesh_status open_cuda_twin(const mesh_device_info *info, mesh_device **twin_out)
{
    for (int index = 0; info->is_gpu; index++) {
        char name[32];
        snprintf(name, sizeof name, "cuda:%d", index);
        if (mesh_device_open(name, NULL, twin_out) != MESH_OK) break;
        if (!strcasecmp(mesh_device_describe(*twin_out)->bus_id, info->bus_id)) return MESH_OK;
        mesh_device_close(*twin_out);
    }
    return MESH_FAIL(MESH_ERR_DEVICE, "no cuda device is the same as %s", info->name);
}

contest contest_open(mesh_device *device)
{
    const mesh_device_info *info = mesh_device_describe(device);
    mesh_device *twin = NULL;
    if (info->backend == MESH_CUDA && cublas_open() == MESH_OK)
        return (contest){device, device, "cuBLAS", cublas_gemm};
    if (info->backend == MESH_CPU && openblas_open(info->units) == MESH_OK)
        return (contest){device, device, "OpenBLAS", openblas_gemm};
    if (info->backend == MESH_OPENCL && open_cuda_twin(info, &twin) == MESH_OK)
        return (contest){device, twin, "meshrt on CUDA", mesh_device_gemm};
    bench_lacks_peer();
    return (contest){device, device};
}

void contest_close(contest *rivals)
{
    if (rivals->peer_device != rivals->device) mesh_device_close(rivals->peer_device);
}

/* A product with dense operands, on the host and on a device. */
typedef struct workload {
    mesh_device *device;
    peer_gemm *multiply;
    mesh_product product;
    char *host[2];
    int copies, launches;
    int64_t copy_elements;
} workload;

static mesh_status place_operand(workload *load, int which, int64_t elements, int copies,
                                 mesh_buffer **buffer_out)
{
    mesh_type type = load->product.type;
    size_t bytes = elements * mesh_type_size(type);
    if (!load->host[which]) {
        load->host[which] = malloc(bytes);
        if (!load->host[which]) return mesh_out_of_memory();
        mesh_random_source random = mesh_random(1, elements, 0, which);
        random.source.read(&random.source, (mesh_window){0, 0, 1, elements}, type,
                           load->host[which]);
    }
    mesh_status status =
        mesh_buffer_create(load->device, MESH_MEMORY_DEVICE, copies * bytes, buffer_out);
    for (int i = 0; i < copies && status == MESH_OK; i++)
        status = mesh_buffer_write(*buffer_out, mesh_copy_run(i * bytes, bytes), load->host[which]);
    return status;
}

static mesh_status place(workload *load, mesh_device *device)
{
    mesh_product *p = &load->product;
    load->device = device;
    mesh_status status = place_operand(load, 0, p->m * p->k, 1, &p->a.buffer);
    if (status == MESH_OK)
        status = place_operand(load, 1, load->copy_elements, load->copies, &p->b.buffer);
    if (status != MESH_OK) return status;
    return mesh_buffer_create(device, MESH_MEMORY_DEVICE, p->m * p->n * mesh_type_size(p->type),
                              &p->c.buffer);
}

static void unplace(workload *load)
{
    mesh_view *views[] = {&load->product.a, &load->product.b, &load->product.c};
    for (int i = 0; i < MESH_COUNT(views); i++) {
        mesh_buffer_free(views[i]->buffer);
        views[i]->buffer = NULL;
    }
}

static mesh_status launch_all(void *context)
{
    const workload *load = context;
    mesh_product product = load->product;
    mesh_status status = MESH_OK;
    for (int i = 0; i < load->launches && status == MESH_OK; i++) {
        product.b.offset = i % load->copies * load->copy_elements;
        status = load->multiply(load->device, &product);
    }
    return status;
}

/* Short products are timed many at once, so that the timer's own cost does not count. */
static mesh_status time_one(workload *load, peer_gemm *multiply, double *seconds_out)
{
    load->multiply = multiply;
    load->launches = 1;
    mesh_status status = bench_time(load->device, launch_all, load, 1, seconds_out);
    if (status != MESH_OK) return status;
    int64_t launches = (int64_t)fmin(MOST_LAUNCHES, ceil(seconds_worth_timing / *seconds_out));
    load->launches = (int)mesh_round_up(launches, load->copies);
    status = bench_time(load->device, launch_all, load, RUNS, seconds_out);
    *seconds_out /= load->launches;
    return status;
}

/* Outputs spread evenly from edge to edge. */
static mesh_status check_bits(const workload *load, bool *bits_ok_out)
{
    const mesh_product *p = &load->product;
    size_t size = mesh_type_size(p->type);
    int64_t rows = mesh_min(p->m, SAMPLE_SIDE),
            cols = mesh_min(p->n, SAMPLE_SIDE * SAMPLE_SIDE / rows);
    int64_t a_row = p->a.transposed ? 1 : p->a.ld, a_term = p->a.transposed ? p->a.ld : 1;
    int64_t b_col = p->b.transposed ? p->b.ld : 1, b_term = p->b.transposed ? 1 : p->b.ld;
    mesh_status status = MESH_OK;
    *bits_ok_out = true;
    for (int64_t at = 0; at < rows * cols && status == MESH_OK; at++) {
        int64_t i = at / cols * (p->m - 1) / mesh_max(rows - 1, 1),
                j = at % cols * (p->n - 1) / mesh_max(cols - 1, 1);
        mesh_f64_bits got = {0}, want = {0};
        mesh_ref_gemm(p->type, 1, 1, p->k, 1,
                      (mesh_ref_matrix){load->host[0] + i * a_row * size, 0, a_term},
                      (mesh_ref_matrix){load->host[1] + j * b_col * size, b_term, 0}, 0,
                      (mesh_ref_matrix){&want});
        status = mesh_buffer_read(p->c.buffer, mesh_copy_run((i * p->n + j) * size, size), &got);
        *bits_ok_out &= got.bits == want.bits;
    }
    return status;
}

mesh_status contest_time(const contest *rivals, bench_case shape, bool cold, bench_line *line)
{
    workload load = {
        .product = {shape.type, shape.m, shape.n, shape.k, .alpha = 1,
                    .a = {.ld = shape.transpose_a ? shape.m : shape.k,
                          .transposed = shape.transpose_a},
                    .b = {.ld = shape.transpose_b ? shape.k : shape.n,
                          .transposed = shape.transpose_b},
                    .c = {.ld = shape.n}},
        .copy_elements = mesh_round_up(shape.k * shape.n, COPY_ALIGNMENT),
    };
    double bytes = (double)load.copy_elements * (double)mesh_type_size(shape.type);
    load.copies = cold ? (int)fmin(MOST_LAUNCHES, ceil(bytes_past_caches / bytes)) : 1;

    mesh_status status = place(&load, rivals->device);
    if (status == MESH_OK) status = time_one(&load, mesh_device_gemm, &line->seconds);
    if (status == MESH_OK) status = check_bits(&load, &line->bits_ok);
    if (status == MESH_OK && rivals->peer_device != rivals->device) {
        unplace(&load);
        status = place(&load, rivals->peer_device);
    }
    line->peer = rivals->peer_name;
    if (status == MESH_OK && rivals->peer)
        status = time_one(&load, rivals->peer, &line->peer_seconds);
    unplace(&load);
    free(load.host[0]);
    free(load.host[1]);
    return status;
}
