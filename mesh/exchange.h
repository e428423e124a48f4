/* Rectangles of matrices in flight between ranks. */
#ifndef MESH_MESH_EXCHANGE_H
#define MESH_MESH_EXCHANGE_H

#include "mesh/layout.h"

/** A window of a matrix as it lies in host memory. */
typedef struct mesh_host_window {
    char *data;
    int64_t ld;
    mesh_window window;
} mesh_host_window;

/**
 * Messages that complete together. Two ranks post those of one tag in the same order.
 * Posting cannot fail midway and strand a peer: a failure is kept for mesh_exchange_wait().
 */
typedef struct mesh_exchange {
    mesh_ranks *mesh;
    mesh_type type;
    MPI_Request *requests;
    int count, room;
    mesh_status status;
} mesh_exchange;

/** Each posts the part of `window` that lies within `host`, if there is any. */
void mesh_exchange_send(mesh_exchange *exchange, int to, int tag, mesh_host_window host,
                        mesh_window window);
void mesh_exchange_receive(mesh_exchange *exchange, int from, int tag, mesh_host_window host,
                           mesh_window window);

/** Posts a receive from every rank, this one too, that holds a part of `window`. */
void mesh_exchange_collect(mesh_exchange *exchange, const mesh_matrix *matrix, int tag,
                           mesh_host_window host, mesh_window window);

/** Moves the messages along, and returns whether all are complete. */
bool mesh_exchange_test(mesh_exchange *exchange);

mesh_status mesh_exchange_wait(mesh_exchange *exchange);

void mesh_exchange_free(mesh_exchange *exchange);

/**
 * Gives this rank's part of `window` where MPI can read it: in place, or copied to `outbox` on the
 * side stream. It is set even after a failure, so that the sends can still be made.
 */
mesh_status mesh_matrix_on_host(const mesh_matrix *matrix, mesh_window window, mesh_buffer *outbox,
                                mesh_host_window *host_out);

#endif
