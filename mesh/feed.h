/*
 * Brings one operand of a sharded product to the ranks that need it, a panel of terms at a time.
 *
 * The ranks in one row of C's grid need the same panel of A, and those in a column the same panel
 * of B: they are a team. A member that holds the whole panel uses it in place. The rest, the
 * takers, each collect one slice from its holders and pass that to the other takers. So no rank
 * sends or receives much more than one panel, however large its team.
 */
#ifndef MESH_MESH_FEED_H
#define MESH_MESH_FEED_H

#include "mesh/exchange.h"

/** Terms `first` to `first + count` of every sum. */
typedef struct mesh_terms {
    int64_t first, count;
} mesh_terms;

typedef struct mesh_feed {
    const mesh_matrix *operand, *c;
    bool is_a, transposed;
    mesh_panel_buffers *buffers;

    mesh_terms terms; /* the rest is the state of the panel in flight */
    mesh_buffer *slot;
    mesh_host_window landing;
    mesh_exchange own_slice, others;
    bool must_pass_on;
    mesh_status status;
} mesh_feed;

mesh_feed mesh_feed_open(const mesh_matrix *operand, bool is_a, bool transposed,
                         const mesh_matrix *c);
void mesh_feed_close(mesh_feed *feed);

/** Returns how many elements of buffers this rank needs for each term of a panel's depth. */
int64_t mesh_feed_cost(const mesh_feed *feed);

/** Allocates for panels of up to `depth` terms. */
mesh_status mesh_feed_reserve(mesh_feed *feed, int64_t depth);

/** Returns where panel number `index` will be on this rank's device. */
mesh_view mesh_feed_view(const mesh_feed *feed, int64_t index, mesh_terms terms);

/** Posts the messages of a panel. All ranks start and finish the same panels, whatever fails. */
void mesh_feed_start(mesh_feed *feed, int64_t index, mesh_terms terms);

/** Moves the panel along without waiting, and returns whether its messages are complete. */
bool mesh_feed_advance(mesh_feed *feed);

/** Once they are, copies the panel to the device on the side stream. Reports any failure so far. */
mesh_status mesh_feed_finish(mesh_feed *feed);

#endif
