/* One thread's piece of a product on the cpu back end. */
#ifndef MESH_KERNELS_GEMM_CPU_TASK_H
#define MESH_KERNELS_GEMM_CPU_TASK_H

#include <stddef.h>
#include <stdint.h>

#include "rt/cpu/variants.h"

/** Element (i, j) is data[i * row_step + j * col_step]. One of the steps is 1. */
typedef struct mesh_host_matrix {
    void *data;
    int64_t row_step, col_step;
} mesh_host_matrix;

typedef struct mesh_cpu_task {
    int rows, cols; /* of C; B's part is packed `depth` terms at a time */
    int depth;
    int64_t k;
    double alpha, beta;
    mesh_host_matrix a, b, c, carried; /* each starts at the task's first row and column */
    void *scratch;
    void (*poll)(void *context); /* or NULL */
    void *poll_context;
} mesh_cpu_task;

/** The loops for one element type and one kind of vector. */
typedef struct mesh_cpu_loops {
    int rows, cols; /* of the sums that stay in registers */
    size_t (*scratch_bytes)(const mesh_cpu_task *task);
    void (*run)(const mesh_cpu_task *task);
} mesh_cpu_loops;

MESH_DECLARE_CPU_VARIANTS(mesh_cpu_loops, mesh_gemm_loops);

#endif
