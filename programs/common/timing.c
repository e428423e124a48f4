#include "programs/common/timing.h"

#include <stdlib.h>

#include "rt/util.h"

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double median(double *values, int count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[(count - 1) / 2];
}

mesh_status time_on_mesh(mesh_ranks *mesh, mesh_work *work, void *context, int runs,
                         double *seconds_out)
{
    double *seconds = calloc(runs, sizeof *seconds);
    mesh_status status = mesh_agree(mesh, seconds ? MESH_OK : mesh_out_of_memory());
    for (int run = 0; seconds && run < runs && status == MESH_OK; run++) {
        double start = mesh_seconds();
        status = mesh_agree(mesh, work(context));
        seconds[run] = mesh_seconds() - start;
    }
    if (seconds) *seconds_out = median(seconds, runs);
    free(seconds);
    return status;
}

static mesh_status multiply(void *args)
{
    return mesh_gemm(args);
}

mesh_status time_product(mesh_ranks *mesh, mesh_gemm_args args, int runs, double *seconds_out)
{
    mesh_status status = mesh_gemm_prepare(&args);
    return status == MESH_OK ? time_on_mesh(mesh, multiply, &args, runs, seconds_out) : status;
}
