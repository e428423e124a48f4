/* bench: meshrt beside the fastest peer, in one run, with the bits checked. */
#ifndef MESH_PROGRAMS_BENCH_H
#define MESH_PROGRAMS_BENCH_H

#include "kernels/gemm/gemm.h"
#include "programs/common/program.h"

typedef struct bench {
    program_run *run;
    int64_t size; /* of square products, if the user gave one */
} bench;

/** One line of results. A figure that was not measured is 0. */
typedef struct bench_line {
    const char *suite;
    char name[96];
    double seconds, flops, bytes;
    const char *peer;
    double peer_seconds;
    double limit_fraction;
    bool bits_ok;
    json_t *details; /* further keys, which bench_print() frees */
} bench_line;

void bench_print(bench *session, bench_line line);

/** The suites. Each is collective; gemm and gemv time rank 0's device alone. */
mesh_status bench_gemm(bench *session);
mesh_status bench_gemv(bench *session);
mesh_status bench_lm(bench *session);
mesh_status bench_scale(bench *session);

/** Opens a mesh of this process alone, on a device like `like`. */
mesh_status bench_open_alone(const char *like, int threads, mesh_ranks **mesh_out);

/** Says on standard error why there is no peer: mesh_error(). */
void bench_lacks_peer(void);

/** Gives the median seconds of the work on a device. */
mesh_status bench_time(mesh_device *device, mesh_work *work, void *context, int runs,
                       double *seconds_out);

/** Measures the unfused operations that a device can do in a second, and the bytes it can read. */
mesh_status measure_flops(mesh_device *device, mesh_type type, double *rate_out);
mesh_status measure_bandwidth(mesh_device *device, double *rate_out);

#endif
