/* Windows of a dense array of floats that lies in a file, whatever the file's format. */
#ifndef MESH_MESH_IO_ARRAY_FILE_H
#define MESH_MESH_IO_ARRAY_FILE_H

#include "mesh/source.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum mesh_encoding {
    MESH_STORED_F16,
    MESH_STORED_BF16,
    MESH_STORED_F32,
    MESH_STORED_F64,
} mesh_encoding;

static inline int mesh_encoding_bytes(mesh_encoding encoding)
{
    return encoding == MESH_STORED_F64 ? 8 : encoding == MESH_STORED_F32 ? 4 : 2;
}

typedef struct mesh_array_file {
    int file;
    int64_t offset; /* of the first element, which need not be aligned */
    mesh_encoding encoding;
    bool is_big_endian;
} mesh_array_file;

/**
 * Does the work of `source`'s read(), for an array of its shape and order. Widening is exact.
 * Only the window's bytes are read, unless whole rows are 1 KiB or less. Threads may share `array`.
 *
 * Errors: MESH_ERR_ARGUMENT for a window outside the array, or f64 read as f32; MESH_ERR_FILE.
 */
mesh_status mesh_array_file_read(const mesh_array_file *array, const mesh_source *source,
                                 mesh_window window, mesh_type type, void *out);

#ifdef __cplusplus
}
#endif

#endif
