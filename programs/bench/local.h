/* Timing one product on one device, beside that device's peer. */
#ifndef MESH_PROGRAMS_BENCH_LOCAL_H
#define MESH_PROGRAMS_BENCH_LOCAL_H

#include "programs/bench/bench.h"
#include "programs/bench/peers.h"

typedef struct bench_case {
    mesh_type type;
    int64_t m, n, k;
    bool transpose_a, transpose_b;
} bench_case;

typedef struct contest {
    mesh_device *device, *peer_device; /* the same, except that OpenCL's peer is our CUDA */
    const char *peer_name;             /* NULL if there is no peer */
    peer_gemm *peer;
} contest;

/** Finds the peer, or says on standard error why there is none. */
contest contest_open(mesh_device *device);
void contest_close(contest *rivals);

/** Fills in a line's times, peer and bits. If `cold`, copies of B take turns to defeat caches. */
mesh_status contest_time(const contest *rivals, bench_case shape, bool cold, bench_line *line);

#endif
