/* The gemm and gemv suites. */
#include <inttypes.h>
#include <math.h>

#include "programs/bench/local.h"
#include "rt/util.h"

/* Those marked as transposed run in all four layouts. */
static const bench_case gpu_products[] = {
    {MESH_F32, 256, 256, 256},         {MESH_F32, 1024, 1024, 1024, true},
    {MESH_F32, 2048, 2048, 2048},      {MESH_F32, 4096, 4096, 4096},
    {MESH_F32, 8192, 8192, 8192},      {MESH_F32, 4097, 3001, 2049, true},
    {MESH_F32, 512, 50257, 768, true}, {MESH_F64, 4096, 4096, 4096},
};
static const bench_case cpu_products[] = {
    {MESH_F32, 256, 256, 256},
    {MESH_F32, 1025, 751, 513, true},
    {MESH_F32, 2048, 2048, 2048},
    {MESH_F64, 2048, 2048, 2048},
};

/* A row of k times a matrix of k x n. */
static const bench_case vector_products[] = {
    {MESH_F32, 1, 2304, 768},  {MESH_F32, 1, 768, 3072},  {MESH_F32, 1, 50257, 768},
    {MESH_F32, 1, 4096, 4096}, {MESH_F32, 1, 8192, 8192}, {MESH_F32, 1, 16384, 16384},
};

static mesh_status time_gemm(bench *session, const contest *rivals, bench_case shape, double peak)
{
    bench_line line = {"gemm", .flops = 2 * (double)shape.m * (double)shape.n * (double)shape.k};
    snprintf(line.name, sizeof line.name, "%s %" PRId64 "x%" PRId64 "x%" PRId64 " %c%c",
             mesh_type_name(shape.type), shape.m, shape.n, shape.k, "NT"[shape.transpose_a],
             "NT"[shape.transpose_b]);
    mesh_status status = contest_time(rivals, shape, false, &line);
    line.limit_fraction = line.flops / line.seconds / peak;
    if (status == MESH_OK) bench_print(session, line);
    return status;
}

static mesh_status gemm_suite(bench *session, const contest *rivals)
{
    const mesh_device_info *info = mesh_device_describe(rivals->device);
    bench_case chosen = {MESH_F32, session->size, session->size, session->size};
    const bench_case *cases = session->size ? &chosen : info->is_gpu ? gpu_products : cpu_products;
    int count = session->size  ? 1
                : info->is_gpu ? MESH_COUNT(gpu_products)
                               : MESH_COUNT(cpu_products);

    double peaks[2] = {0};
    mesh_status status = MESH_OK;
    for (int i = 0; i < count && status == MESH_OK; i++) {
        bench_case shape = cases[i];
        if (peaks[shape.type] == 0)
            status = measure_flops(rivals->device, shape.type, &peaks[shape.type]);
        for (int layout = 0; layout < (cases[i].transpose_a ? 4 : 1) && status == MESH_OK;
             layout++) {
            shape.transpose_a = layout / 2;
            shape.transpose_b = layout % 2;
            status = time_gemm(session, rivals, shape, peaks[shape.type]);
        }
    }
    return status;
}

static mesh_status time_gemvs(bench *session, const contest *rivals, bool transposed,
                              double bandwidth)
{
    bench_case chosen = {MESH_F32, 1, session->size, session->size};
    int count = session->size ? 1 : MESH_COUNT(vector_products);
    const char *layout = transposed ? "stored n x k" : "stored k x n";
    bench_line mean = {"gemv", .seconds = 1, .peer_seconds = 1, .limit_fraction = 1,
                       .bits_ok = true};
    for (int i = 0; i < count; i++) {
        bench_case shape = session->size ? chosen : vector_products[i];
        shape.transpose_b = transposed;
        bench_line line = {"gemv", .bytes = (double)shape.k * (double)shape.n * sizeof(float)};
        snprintf(line.name, sizeof line.name, "f32 %" PRId64 "x%" PRId64 " %s", shape.k, shape.n,
                 layout);
        mesh_status status = contest_time(rivals, shape, true, &line);
        if (status != MESH_OK) return status;
        line.limit_fraction = line.bytes / line.seconds / bandwidth;
        bench_print(session, line);

        mean.seconds *= pow(line.seconds, 1.0 / count);
        mean.peer_seconds *= pow(line.peer_seconds, 1.0 / count);
        mean.limit_fraction *= pow(line.limit_fraction, 1.0 / count);
        mean.bits_ok &= line.bits_ok;
    }
    mean.peer = rivals->peer_name;
    snprintf(mean.name, sizeof mean.name, "geometric mean, %s", layout);
    if (count > 1) bench_print(session, mean);
    return MESH_OK;
}

static mesh_status gemv_suite(bench *session, const contest *rivals)
{
    double bandwidth = 0;
    mesh_status status = measure_bandwidth(rivals->device, &bandwidth);
    if (status == MESH_OK) status = time_gemvs(session, rivals, false, bandwidth);
    return status == MESH_OK ? time_gemvs(session, rivals, true, bandwidth) : status;
}

static mesh_status on_first_rank(bench *session, mesh_status (*suite)(bench *, const contest *))
{
    mesh_ranks *mesh = session->run->mesh;
    mesh_status status = MESH_OK;
    if (mesh_rank(mesh) == 0) {
        contest rivals = contest_open(mesh_own_device(mesh));
        status = suite(session, &rivals);
        contest_close(&rivals);
    }
    return mesh_agree(mesh, status);
}

mesh_status bench_gemm(bench *session)
{
    return on_first_rank(session, gemm_suite);
}

mesh_status bench_gemv(bench *session)
{
    return on_first_rank(session, gemv_suite);
}
