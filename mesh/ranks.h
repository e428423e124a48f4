/* The inside of a mesh, and the collective steps that the library builds on. */
#ifndef MESH_MESH_RANKS_H
#define MESH_MESH_RANKS_H

#include "mesh/mesh.h"

typedef struct mesh_watch mesh_watch;

/** The buffers that bring one operand's panels to this rank. They are kept between products. */
typedef struct mesh_panel_buffers {
    mesh_buffer *slots[2];       /* on the device: one is read while the other fills */
    mesh_buffer *inbox, *outbox; /* pinned, if MPI cannot reach the device's memory */
} mesh_panel_buffers;

struct mesh_ranks {
    MPI_Comm comm, node; /* MPI_COMM_NULL without MPI */
    int rank, size;
    mesh_device *device;
    mesh_rank_info *info; /* of every rank */
    mesh_watch *watch;
    int64_t matrices_made;
    mesh_panel_buffers panels[2]; /* A's and B's */
    mesh_buffer *sums;            /* between panels, when C is still needed */
    mesh_buffer *piece;           /* pinned, MESH_PIECE_BYTES */
};

/** Files, checks and digests go through the host in pieces of this size. */
enum { MESH_PIECE_BYTES = 1 << 20 };

mesh_status mesh_check_mpi(int error);

/** Each is collective, and waits without holding a core. A failure is this rank's alone. */
mesh_status mesh_least(mesh_ranks *mesh, int64_t *values, int count);
mesh_status mesh_allgather(MPI_Comm comm, const void *mine, size_t bytes, void *all);

/** Fails if this node cannot give the sum of its ranks' `bytes`. Collective. */
mesh_status mesh_node_has_room(mesh_ranks *mesh, double bytes);

/** Starts a thread that beats for this rank and listens to the one before. Collective. */
mesh_status mesh_watch_start(mesh_ranks *mesh, const mesh_options *options);

/** Collective. Accepts NULL. */
void mesh_watch_stop(mesh_watch *watch);

#endif
