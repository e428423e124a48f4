/* matmul: options in, library calls, report out. */
#ifndef MESH_PROGRAMS_MATMUL_H
#define MESH_PROGRAMS_MATMUL_H

#include "mesh/gemm.h"
#include "mesh/io/npy.h"
#include "programs/common/program.h"

typedef struct matmul_settings {
    const char *paths[2], *output;
    bool has_size, has_seed_or_type;
    uint64_t size[3], seed; /* M, N and K */
    mesh_type type;
    mesh_tile_shape tile;
    mesh_grid grid;
    int repeat;
    bool check;
    mesh_digest expected; /* or empty */
} matmul_settings;

extern const program_option matmul_options[];
mesh_status matmul_take_operands(void *context, int count, char **operands);

typedef struct matmul_result {
    mesh_matrix_info c;
    int64_t k;
    mesh_npy_shape shape; /* as NumPy's @ gives it */
    double seconds;
    mesh_digest digest;
    mesh_check check;
    bool is_unexpected;
} matmul_result;

void matmul_report(const program_run *run, const matmul_settings *settings,
                   const matmul_result *result);

#endif
