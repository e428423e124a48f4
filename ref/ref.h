/*
 * mesh_ref: the arithmetic's definitions as plain loops. Every back end must give these bits.
 * It shares no loop with the kernels, and ignores the caller's rounding and flush-to-zero modes.
 */
#ifndef MESH_REF_REF_H
#define MESH_REF_REF_H

#include <stdint.h>

#include "ref/type.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The version of the arithmetic. A released version's bits never change. */
#define MESH_ARITHMETIC 1

/** A matrix in host memory: element (i, j) is data[i * row_stride + j * col_stride]. */
typedef struct mesh_ref_matrix {
    void *data;
    int64_t row_stride, col_stride;
} mesh_ref_matrix;

/** Computes C = alpha A B + beta C in exact mode. A is m x k and B is k x n. */
void mesh_ref_gemm(mesh_type type, int64_t m, int64_t n, int64_t k, double alpha, mesh_ref_matrix a,
                   mesh_ref_matrix b, double beta, mesh_ref_matrix c);

/** Continues each exact-mode sum in `sums` over k more terms. A new sum is +0.0. */
void mesh_ref_continue(mesh_type type, int64_t m, int64_t n, int64_t k, mesh_ref_matrix a,
                       mesh_ref_matrix b, mesh_ref_matrix sums);

/** Returns the nested sum of `count` terms: runs of 32 in order, then their totals likewise. */
double mesh_ref_nested_sum(mesh_type type, int64_t count, const void *terms);

#ifdef __cplusplus
}
#endif

#endif
