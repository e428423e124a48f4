/* A file that all ranks write, and that appears whole or not at all. */
#ifndef MESH_MESH_IO_DRAFT_H
#define MESH_MESH_IO_DRAFT_H

#include "mesh/mesh.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mesh_draft mesh_draft;

/**
 * Makes a hidden file of `bytes` beside `path`, or beside the target of a symbolic link.
 * Collective. Errors: MESH_ERR_FILE if a rank cannot write there, or the disk lacks the room;
 * MESH_ERR_MEMORY if the process has 16 drafts open.
 */
mesh_status mesh_draft_open(mesh_ranks *mesh, const char *path, int64_t bytes,
                            mesh_draft **draft_out);

/** Local. */
mesh_status mesh_draft_write(mesh_draft *draft, int64_t offset, const void *data, int64_t bytes);

/** Flushes the draft to the disk and puts it in place of any earlier file. Collective. */
mesh_status mesh_draft_commit(mesh_draft *draft);

/** Removes the draft unless it was committed. Every rank calls it. Accepts NULL. */
void mesh_draft_close(mesh_draft *draft);

/** Removes the open drafts of a process that is about to end. Safe in a signal handler. */
void mesh_draft_remove_all(void);

#ifdef __cplusplus
}
#endif

#endif
