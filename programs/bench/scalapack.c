#include "programs/bench/peers.h"

#include <stdlib.h>

#include "mesh/source.h"
#include "rt/library.h"

/* ScaLAPACK installs no header. */
void Cblacs_get(int, int, int *);
void Cblacs_gridinit(int *, const char *, int, int);
void Cblacs_gridinfo(int, int *, int *, int *, int *);
void Cblacs_gridexit(int);
int numroc_(const int *, const int *, const int *, const int *, const int *);
void psgemm_(const char *, const char *, const int *, const int *, const int *, const float *,
             const float *, const int *, const int *, const int *, const float *, const int *,
             const int *, const int *, const float *, float *, const int *, const int *,
             const int *);

#define SCALAPACK_FUNCTIONS(X) \
    X(Cblacs_get) X(Cblacs_gridinit) X(Cblacs_gridinfo) X(Cblacs_gridexit) X(numroc_) X(psgemm_)

static struct {
    SCALAPACK_FUNCTIONS(MESH_FUNCTION_POINTER)
} lib;

#define SYMBOL(name) MESH_SYMBOL(lib, name)
static const mesh_symbol symbols[] = {SCALAPACK_FUNCTIONS(SYMBOL)};
static mesh_library library = MESH_LIBRARY("libscalapack-openmpi.so", symbols);

static const int block = 256, first_rank = 0;

mesh_status scalapack_open(int threads)
{
    mesh_status status = openblas_open(threads);
    return status == MESH_OK ? mesh_library_load(&library) : status;
}

mesh_status scalapack_begin(int n, int rows, int cols, scalapack_job *job)
{
    *job = (scalapack_job){.n = n};
    lib.Cblacs_get(0, 0, &job->context);
    lib.Cblacs_gridinit(&job->context, "Row", rows, cols);
    if (job->context < 0) return MESH_OK;

    int row = 0, col = 0;
    lib.Cblacs_gridinfo(job->context, &rows, &cols, &row, &col);
    int ld = (int)mesh_max(1, lib.numroc_(&n, &block, &row, &first_rank, &rows));
    int width = (int)mesh_max(1, lib.numroc_(&n, &block, &col, &first_rank, &cols));
    const int dense = 1;
    *job = (scalapack_job){
        job->context, n, {dense, job->context, n, n, block, block, first_rank, first_rank, ld}};

    mesh_random_source random = mesh_random(width, ld, 0, 0);
    for (int i = 0; i < MESH_COUNT(job->matrices); i++) {
        job->matrices[i] = calloc((size_t)ld * width, sizeof(float));
        if (!job->matrices[i]) return mesh_out_of_memory();
        random.source.read(&random.source, (mesh_window){0, 0, width, ld}, MESH_F32,
                           job->matrices[i]);
    }
    return MESH_OK;
}

mesh_status scalapack_multiply(void *context)
{
    static const float one = 1, zero = 0;
    static const int first = 1;
    const scalapack_job *job = context;
    const int *n = &job->n, *descriptor = job->descriptor;
    if (job->context >= 0)
        lib.psgemm_("N", "N", n, n, n, &one, job->matrices[0], &first, &first, descriptor,
                    job->matrices[1], &first, &first, descriptor, &zero, job->matrices[2], &first,
                    &first, descriptor);
    return MESH_OK;
}

void scalapack_end(scalapack_job *job)
{
    if (job->context >= 0) lib.Cblacs_gridexit(job->context);
    for (int i = 0; i < MESH_COUNT(job->matrices); i++)
        free(job->matrices[i]);
}
