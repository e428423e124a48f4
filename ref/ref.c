#include "ref/ref.h"

#include <stdbool.h>

#include "ref/ieee.h"
#include "ref/scalar.h"

#define REAL float
#define TYPED(name) name##_f32
#include "ref/loops.inc"

#define REAL double
#define TYPED(name) name##_f64
#include "ref/loops.inc"

void mesh_ref_gemm(mesh_type type, int64_t m, int64_t n, int64_t k, double alpha, mesh_ref_matrix a,
                   mesh_ref_matrix b, double beta, mesh_ref_matrix c)
{
    fenv_t callers = mesh_enter_ieee();
    alpha = mesh_round_to(type, alpha);
    beta = mesh_round_to(type, beta);
    if (type == MESH_F32)
        gemm_f32(m, n, k, (float)alpha, a, b, (float)beta, c);
    else
        gemm_f64(m, n, k, alpha, a, b, beta, c);
    fesetenv(&callers);
}

void mesh_ref_continue(mesh_type type, int64_t m, int64_t n, int64_t k, mesh_ref_matrix a,
                       mesh_ref_matrix b, mesh_ref_matrix sums)
{
    fenv_t callers = mesh_enter_ieee();
    if (type == MESH_F32)
        continue_sums_f32(m, n, k, a, b, sums);
    else
        continue_sums_f64(m, n, k, a, b, sums);
    fesetenv(&callers);
}

double mesh_ref_nested_sum(mesh_type type, int64_t count, const void *terms)
{
    fenv_t callers = mesh_enter_ieee();
    volatile double sum =
        type == MESH_F32 ? nested_sum_f32(count, terms) : nested_sum_f64(count, terms);
    fesetenv(&callers);
    return sum;
}
