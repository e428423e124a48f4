/*
 * A sharded product inside your own MPI program: the Gram matrix G = X'X of a table X, of which no
 * rank holds more than its share. Any number of ranks, on any devices, prints the same two lines.
 *
 *     mpirun -n 4 sharded_product [DEVICE]
 */
#include <stdio.h>
#include <stdlib.h>

#include "mesh/gemm.h"

enum { SAMPLES = 5000, FEATURES = 96 };

/* A collective call fails on all ranks alike, but a local one may not, so this ends them all. */
static void check(mesh_status status)
{
    if (status == MESH_OK) return;
    fprintf(stderr, "sharded_product: %s\n", mesh_error());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void write_own_share(mesh_matrix *x, int rank)
{
    mesh_window own = mesh_matrix_share(x, rank);
    for (int64_t i = own.row; i < own.row + own.rows; i++) {
        float row[FEATURES];
        for (int64_t j = 0; j < own.cols; j++)
            row[j] = 1 / (float)(1 + i + own.col + j);
        check(mesh_matrix_write(x, (mesh_window){i, own.col, 1, own.cols}, row, FEATURES));
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    mesh_ranks *mesh = NULL;
    check(mesh_open(MPI_COMM_WORLD, &(mesh_options){.device = argv[1]}, &mesh));

    mesh_matrix *x = NULL, *g = NULL;
    check(mesh_matrix_create(mesh, (mesh_matrix_info){MESH_F32, SAMPLES, FEATURES}, &x));
    check(mesh_matrix_create(mesh, (mesh_matrix_info){MESH_F32, FEATURES, FEATURES}, &g));
    write_own_share(x, mesh_rank(mesh));

    check(mesh_gemm(&(mesh_gemm_args){.alpha = 1, .a = x, .transpose_a = true, .b = x, .c = g}));

    float corner = 0;
    mesh_digest digest;
    check(mesh_matrix_gather(g, (mesh_window){0, 0, 1, 1}, 0, &corner, 1));
    check(mesh_matrix_digest(g, &digest));
    if (mesh_rank(mesh) == 0) printf("G[0][0] %.9g\ndigest  %s\n", corner, digest.text);

    mesh_matrix_free(g);
    mesh_matrix_free(x);
    mesh_close(mesh);
    MPI_Finalize();
    return 0;
}
