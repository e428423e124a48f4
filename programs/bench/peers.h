/* The libraries that bench compares with. They are opened at run time. */
#ifndef MESH_PROGRAMS_BENCH_PEERS_H
#define MESH_PROGRAMS_BENCH_PEERS_H

#include "kernels/gemm/gemm.h"
#include "mesh/lm/model.h"

/** Each computes A B on buffers of the device, with C not transposed. */
typedef mesh_status peer_gemm(mesh_device *device, const mesh_product *product);
mesh_status cublas_gemm(mesh_device *device, const mesh_product *product);
mesh_status openblas_gemm(mesh_device *device, const mesh_product *product);

/** Each says whether its library can be used. */
mesh_status cublas_open(void);
mesh_status openblas_open(int threads);
mesh_status scalapack_open(int threads);

/** What llama.cpp is to do: run `prompt` tokens at once, or `tokens` one by one after `depth`. */
typedef struct llama_job {
    int prompt, depth, tokens;
    bool on_gpu;
    int threads;
} llama_job;

/** Runs llama-bench on an f32 GPT-2 of this shape, and gives its best seconds for a token. */
mesh_status llama_time(const mesh_model_config *config, llama_job job, double *seconds_out);

/** An n x n f32 product on the first `rows` x `cols` ranks of MPI_COMM_WORLD. */
typedef struct scalapack_job {
    int context, n, descriptor[9];
    float *matrices[3]; /* NULL on the other ranks */
} scalapack_job;

/** Every rank calls these. */
mesh_status scalapack_begin(int n, int rows, int cols, scalapack_job *job);
mesh_status scalapack_multiply(void *context);
void scalapack_end(scalapack_job *job);

#endif
