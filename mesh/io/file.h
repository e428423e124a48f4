/* Reading input files. Messages give only the cause; mesh_file_failure() adds the name. */
#ifndef MESH_MESH_IO_FILE_H
#define MESH_MESH_IO_FILE_H

#include <linux/limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "rt/status.h"

/** A path that does not fit is cut at PATH_MAX characters, which the system refuses as too long. */
typedef struct mesh_path {
    char text[PATH_MAX + 1];
} mesh_path;

mesh_path mesh_path_in(const char *folder, const char *name);

/** A broken link counts, so that it is reported and not passed over. */
bool mesh_folder_has(const char *folder, const char *name);

/** Opens a regular file and gives its size. The caller closes it. Errors: MESH_ERR_FILE. */
mesh_status mesh_file_open(const char *path, int *file_out, int64_t *bytes_out);

/** Reads exactly `bytes`. Threads may share the file. Errors: MESH_ERR_FILE. */
mesh_status mesh_file_read(int file, void *to, int64_t bytes, int64_t offset);

/** Returns `status`. If that is a failure, its message now starts with `path`. */
mesh_status mesh_file_failure(const char *path, mesh_status status);

#endif
