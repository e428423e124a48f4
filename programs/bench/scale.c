/* The scale suite: one product on all ranks, and on rank 0 alone; ScaLAPACK likewise on CPUs. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "programs/bench/bench.h"
#include "programs/bench/peers.h"
#include "programs/common/timing.h"
#include "rt/util.h"

enum { USUAL_SIZE = 8192, RUNS_TOGETHER = 3, RUNS_ALONE = 1 };

typedef struct outcome {
    double seconds, memory; /* the largest of the ranks' memory over their shares */
    mesh_grid grid;
    mesh_digest digest;
    bool bits_ok;
} outcome;

/* CPU ranks count the whole process, and so MPI's buffers too. */
static double peak_bytes(const mesh_rank_info *info)
{
    return (double)(info->device.is_gpu ? info->device.peak_bytes : info->resident_bytes);
}

static mesh_status measure_memory(mesh_ranks *mesh, const mesh_matrix *c, const double *before,
                                  double *ratio_out)
{
    mesh_status status = mesh_refresh_info(mesh);
    for (int rank = 0; rank < mesh_size(mesh); rank++) {
        mesh_window share = mesh_matrix_share(c, rank);
        double shares = 3 * (double)share.rows * (double)share.cols * sizeof(float);
        if (shares > 0)
            *ratio_out =
                fmax(*ratio_out, (peak_bytes(mesh_describe(mesh, rank)) - before[rank]) / shares);
    }
    return status;
}

static mesh_status multiply(mesh_ranks *mesh, int64_t n, int runs, outcome *result)
{
    double before[mesh_size(mesh)];
    memset(before, 0, sizeof before);
    mesh_status status = mesh_refresh_info(mesh);
    for (int rank = 0; rank < mesh_size(mesh); rank++)
        before[rank] = peak_bytes(mesh_describe(mesh, rank));

    mesh_random_source sources[] = {mesh_random(n, n, 0, 0), mesh_random(n, n, 0, 1)};
    mesh_matrix *matrices[3] = {NULL};
    for (int i = 0; i < MESH_COUNT(matrices) && status == MESH_OK; i++)
        status = mesh_matrix_create(mesh, (mesh_matrix_info){MESH_F32, n, n}, &matrices[i]);
    for (int i = 0; i < MESH_COUNT(sources) && status == MESH_OK; i++)
        status = mesh_matrix_fill(matrices[i], &sources[i].source);

    mesh_gemm_args args = {.alpha = 1, .a = matrices[0], .b = matrices[1], .c = matrices[2]};
    mesh_check check = {0};
    if (status == MESH_OK) status = time_product(mesh, args, runs, &result->seconds);
    if (status == MESH_OK) status = measure_memory(mesh, args.c, before, &result->memory);
    if (status == MESH_OK)
        status = mesh_check_product(&sources[0].source, &sources[1].source, args.c, &check);
    if (status == MESH_OK) status = mesh_matrix_digest(args.c, &result->digest);
    if (status == MESH_OK) result->grid = mesh_matrix_describe(args.c)->grid;
    result->bits_ok = check.mismatches == 0;
    for (int i = 0; i < MESH_COUNT(matrices); i++)
        mesh_matrix_free(matrices[i]);
    return status;
}

/* With the same device and threads that rank 0 has in the whole mesh. */
static mesh_status multiply_alone(const mesh_rank_info *first, int64_t n, outcome *result)
{
    mesh_ranks *lone = NULL;
    mesh_status status = bench_open_alone(first->device.name, first->threads, &lone);
    if (status != MESH_OK) return status;
    status = multiply(lone, n, first->device.is_gpu ? RUNS_TOGETHER : RUNS_ALONE, result);
    mesh_close(lone);
    return status;
}

static mesh_status time_scalapack(mesh_ranks *mesh, int64_t n, mesh_grid grid, int runs,
                                  double *seconds_out)
{
    scalapack_job job;
    mesh_status status = mesh_agree(mesh, scalapack_begin((int)n, grid.rows, grid.cols, &job));
    if (status == MESH_OK) status = time_on_mesh(mesh, scalapack_multiply, &job, runs, seconds_out);
    scalapack_end(&job);
    return status;
}

static mesh_status open_peer(mesh_ranks *mesh)
{
    const mesh_rank_info *own = mesh_describe(mesh, mesh_rank(mesh));
    if (mesh_size(mesh) == 1 || own->device.backend != MESH_CPU)
        return mesh_agree(mesh,
                          MESH_FAIL(MESH_ERR_DEVICE, "ScaLAPACK is timed on several cpu ranks"));
    return mesh_agree(mesh, scalapack_open(own->threads));
}

static mesh_status add_peer(mesh_ranks *mesh, int64_t n, mesh_grid grid, bench_line *line)
{
    if (open_peer(mesh) != MESH_OK) {
        if (mesh_rank(mesh) == 0) bench_lacks_peer();
        return MESH_OK;
    }
    double alone = 0;
    mesh_status status = time_scalapack(mesh, n, grid, RUNS_TOGETHER, &line->peer_seconds);
    if (status == MESH_OK) status = time_scalapack(mesh, n, (mesh_grid){1, 1}, RUNS_ALONE, &alone);
    double efficiency = alone / line->peer_seconds / mesh_size(mesh);
    line->peer = "ScaLAPACK";
    json_object_set_new(line->details, "peer_seconds_alone", json_real(alone));
    json_object_set_new(line->details, "peer_efficiency", json_real(efficiency));
    json_object_set_new(line->details, "efficiency_ratio",
                        json_real(line->limit_fraction / efficiency));
    return status;
}

mesh_status bench_scale(bench *session)
{
    mesh_ranks *mesh = session->run->mesh;
    int64_t n = session->size ? session->size : USUAL_SIZE;
    outcome together = {0};
    mesh_status status = multiply(mesh, n, RUNS_TOGETHER, &together);
    outcome alone = together;
    if (status == MESH_OK && mesh_size(mesh) > 1)
        status = mesh_agree(mesh, mesh_rank(mesh) == 0
                                      ? multiply_alone(mesh_describe(mesh, 0), n, &alone)
                                      : MESH_OK);
    if (status != MESH_OK) return status;

    double efficiency = alone.seconds / together.seconds / mesh_size(mesh);
    bench_line line = {"scale", .seconds = together.seconds, .flops = 2 * pow((double)n, 3),
                       .limit_fraction = efficiency,
                       .bits_ok =
                           together.bits_ok && !strcmp(together.digest.text, alone.digest.text)};
    snprintf(line.name, sizeof line.name, "f32 n=%" PRId64 " on %dx%d ranks", n, together.grid.rows,
             together.grid.cols);
    line.details = json_pack("{s:f, s:f, s:f}", "seconds_alone", alone.seconds, "efficiency",
                             efficiency, "memory_over_share", together.memory);
    status = add_peer(mesh, n, together.grid, &line);
    if (status == MESH_OK)
        bench_print(session, line);
    else
        json_decref(line.details);
    return status;
}
