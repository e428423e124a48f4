#include "programs/bench/peers.h"

#include <stdio.h>
#include <stdlib.h>

#include "rt/library.h"

/* From CBLAS, whose header need not be installed. */
enum { ROW_MAJOR = 101, AS_STORED = 111, TRANSPOSED = 112 };
void cblas_sgemm(int, int, int, int, int, int, float, const float *, int, const float *, int, float,
                 float *, int);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int,
                 double, double *, int);
void cblas_sgemv(int, int, int, int, float, const float *, int, const float *, int, float, float *,
                 int);

#define OPENBLAS_FUNCTIONS(X) X(cblas_sgemm) X(cblas_dgemm) X(cblas_sgemv)

static struct {
    OPENBLAS_FUNCTIONS(MESH_FUNCTION_POINTER)
} blas;

#define SYMBOL(name) MESH_SYMBOL(blas, name)
static const mesh_symbol symbols[] = {OPENBLAS_FUNCTIONS(SYMBOL)};
static mesh_library library = MESH_LIBRARY("libopenblas.so.0", symbols);

mesh_status openblas_open(int threads)
{
    /* The variable also reaches the second copy of OpenBLAS that ScaLAPACK loads on Debian. */
    char count[16];
    snprintf(count, sizeof count, "%d", threads);
    setenv("OPENBLAS_NUM_THREADS", count, true);
    return mesh_library_load(&library);
}

static void *address(mesh_view view, mesh_type type)
{
    return (char *)mesh_buffer_host(view.buffer) + view.offset * mesh_type_size(type);
}

mesh_status openblas_gemm(mesh_device *device, const mesh_product *p)
{
    (void)device;
    int m = (int)p->m, n = (int)p->n, k = (int)p->k, lda = (int)p->a.ld, ldb = (int)p->b.ld;
    void *a = address(p->a, p->type), *b = address(p->b, p->type), *c = address(p->c, p->type);
    int a_op = p->a.transposed ? TRANSPOSED : AS_STORED,
        b_op = p->b.transposed ? TRANSPOSED : AS_STORED;
    if (p->type == MESH_F64)
        blas.cblas_dgemm(ROW_MAJOR, a_op, b_op, m, n, k, 1, a, lda, b, ldb, 0, c, n);
    else if (m == 1 && p->b.transposed)
        blas.cblas_sgemv(ROW_MAJOR, AS_STORED, n, k, 1, b, ldb, a, 1, 0, c, 1);
    else if (m == 1)
        blas.cblas_sgemv(ROW_MAJOR, TRANSPOSED, k, n, 1, b, ldb, a, 1, 0, c, 1);
    else
        blas.cblas_sgemm(ROW_MAJOR, a_op, b_op, m, n, k, 1, a, lda, b, ldb, 0, c, n);
    return MESH_OK;
}
