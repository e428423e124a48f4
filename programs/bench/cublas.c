#include "programs/bench/peers.h"

#include "rt/library.h"

#if MESH_WITH_CUDA
#include <cublas_v2.h>

#define CUBLAS_FUNCTIONS(X) \
    X(cublasCreate) X(cublasSetStream) X(cublasSgemm) X(cublasDgemm) X(cublasSgemv)

static struct {
    CUBLAS_FUNCTIONS(MESH_FUNCTION_POINTER)
} blas;

#define SYMBOL(name) MESH_SYMBOL(blas, name)
static const mesh_symbol symbols[] = {CUBLAS_FUNCTIONS(SYMBOL)};
static mesh_library library = MESH_LIBRARY("libcublas.so." MESH_CUDA_MAJOR, symbols);

mesh_status cublas_open(void)
{
    return mesh_library_load(&library);
}

static void *address(mesh_view view, mesh_type type)
{
    return (char *)mesh_buffer_native(view.buffer) + view.offset * mesh_type_size(type);
}

/* cuBLAS is column-major, so it is asked for C' = B' A'. Its default leaves TF32 off. */
static cublasStatus_t multiply(cublasHandle_t handle, const mesh_product *p)
{
    static const float one = 1, zero = 0;
    static const double wide_one = 1, wide_zero = 0;
    int m = (int)p->m, n = (int)p->n, k = (int)p->k, lda = (int)p->a.ld, ldb = (int)p->b.ld;
    void *a = address(p->a, p->type), *b = address(p->b, p->type), *c = address(p->c, p->type);
    cublasOperation_t a_op = p->a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasOperation_t b_op = p->b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    if (p->type == MESH_F64)
        return blas.cublasDgemm(handle, b_op, a_op, n, m, k, &wide_one, b, ldb, a, lda, &wide_zero,
                                c, n);
    if (m == 1)
        return blas.cublasSgemv(handle, b_op, p->b.transposed ? k : n, p->b.transposed ? n : k,
                                &one, b, ldb, a, 1, &zero, c, 1);
    return blas.cublasSgemm(handle, b_op, a_op, n, m, k, &one, b, ldb, a, lda, &zero, c, n);
}

/* It runs inside mesh_device_time(), where the device's context is current. */
mesh_status cublas_gemm(mesh_device *device, const mesh_product *product)
{
    static cublasHandle_t handle;
    cublasStatus_t error = CUBLAS_STATUS_SUCCESS;
    if (!handle) {
        error = blas.cublasCreate(&handle);
        if (!error) error = blas.cublasSetStream(handle, mesh_device_native_stream(device));
    }
    if (!error) error = multiply(handle, product);
    return error ? MESH_FAIL(MESH_ERR_DEVICE, "cuBLAS error %d", (int)error) : MESH_OK;
}
#else
mesh_status cublas_open(void)
{
    return MESH_FAIL(MESH_ERR_DEVICE, "meshrt was built without the CUDA toolkit");
}

mesh_status cublas_gemm(mesh_device *device, const mesh_product *product)
{
    (void)device;
    (void)product;
    return cublas_open();
}
#endif
