/*
 * The mesh: the ranks of one job, each with one device.
 *
 * A collective function is called by every rank, in the same order, and returns the same status
 * and the same mesh_error() on all of them. A mesh belongs to one thread at a time.
 */
#ifndef MESH_MESH_MESH_H
#define MESH_MESH_MESH_H

#include <mpi.h>
#include <stdint.h>

#include "rt/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mesh_ranks mesh_ranks;

/** Returns the library's version, such as "0.1.0". */
const char *mesh_version(void);

/**
 * Starts MPI, preferring UCX, if a launcher started this process, and gives MPI_COMM_WORLD and the
 * rank in it. Otherwise it gives MPI_COMM_NULL and 0 at once. A program may start MPI itself
 * instead.
 */
mesh_status mesh_start_mpi(MPI_Comm *world_out, int *rank_out);

/** Ends what mesh_start_mpi() began. Collective. */
void mesh_stop_mpi(void);

/** All zeros is a valid choice. `device` and `weight` may differ between ranks. */
typedef struct mesh_options {
    const char *device; /* as for mesh_device_open(); a node's ranks take its GPUs in turn */
    double weight;      /* this rank's share; 0 means 1 if any rank gives one, else by device */

    /* If a rank is silent for `timeout` seconds, a thread on another calls `on_silence`, which
     * should end the process. It needs MPI_THREAD_MULTIPLE. 0 turns the watch off. If the ranks'
     * timeouts differ, the shortest counts. */
    double timeout;
    void (*on_silence)(const char *message);
} mesh_options;

/**
 * Opens a device on each rank of `comm`. MPI_COMM_NULL makes a mesh of one rank, without MPI.
 * Collective. The mesh works on a duplicate of `comm`. `options` may be NULL.
 */
mesh_status mesh_open(MPI_Comm comm, const mesh_options *options, mesh_ranks **mesh_out);

/** Collective. Free the mesh's matrices first. Accepts NULL. */
void mesh_close(mesh_ranks *mesh);

int mesh_rank(const mesh_ranks *mesh);
int mesh_size(const mesh_ranks *mesh);

/** Returns this rank's device, which the mesh owns. */
mesh_device *mesh_own_device(const mesh_ranks *mesh);

/** Returns the messaging layer that Open MPI chose, such as "ucx"; "none" without MPI. */
const char *mesh_transport(const mesh_ranks *mesh);

typedef struct mesh_rank_info {
    char host[72];
    mesh_device_info device;
    int threads; /* its share of the cores that it may run on, or OMP_NUM_THREADS */
    double weight;
    size_t resident_bytes; /* the process's peak */
} mesh_rank_info;

/** Describes any rank, as it was at mesh_open() or the latest mesh_refresh_info(). */
const mesh_rank_info *mesh_describe(const mesh_ranks *mesh, int rank);

/** Brings the memory figures of mesh_describe() up to date. Collective. */
mesh_status mesh_refresh_info(mesh_ranks *mesh);

/**
 * Returns the status of the lowest rank that failed, or MESH_OK. Collective, and a barrier.
 * mesh_error() becomes that rank's, and names the rank unless all failed alike.
 */
mesh_status mesh_agree(mesh_ranks *mesh, mesh_status status);

/** Copies less than 2 GiB from rank `root` to all. Collective; a failure is this rank's alone. */
mesh_status mesh_broadcast(mesh_ranks *mesh, int root, void *data, size_t bytes);

/** Fails, quoting two of them, unless all ranks give the same printf-style text. Collective. */
mesh_status mesh_require_same(mesh_ranks *mesh, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/** Fails if the nodes' memory cannot hold `bytes` in all, shared by weight. Collective. */
mesh_status mesh_require_room(mesh_ranks *mesh, double bytes);

#ifdef __cplusplus
}
#endif

#endif
