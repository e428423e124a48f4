/* The start of a .npy file: format versions 1.0 to 3.0. */
#ifndef MESH_MESH_IO_NPY_HEADER_H
#define MESH_MESH_IO_NPY_HEADER_H

#include <stdbool.h>
#include <stdint.h>

#include "ref/type.h"
#include "rt/status.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MESH_NPY_MAX_HEADER = 1 << 20, /* bytes; NumPy's own limit is 10000 */
    MESH_NPY_PREFIX = 12,          /* bytes that are enough to give the header's size */
    MESH_NPY_WRITTEN_HEADER = 128,
};

typedef struct mesh_npy_shape {
    int dims; /* 0 to 2 */
    int64_t sizes[2];
} mesh_npy_shape;

typedef struct mesh_npy_header {
    mesh_npy_shape shape;
    int element_bytes; /* 2, 4 or 8: an IEEE float */
    bool is_big_endian, is_fortran_order;
    int64_t data_offset, data_bytes;
} mesh_npy_header;

/** Gives the whole header's size from MESH_NPY_PREFIX bytes, or all of a shorter file. */
mesh_status mesh_npy_header_size(const char *start, size_t size, size_t *header_size_out);

/** Parses a file's start. Errors: MESH_ERR_FILE unless it is 1-D or 2-D, of f16, f32 or f64. */
mesh_status mesh_npy_parse_header(const char *start, size_t size, mesh_npy_header *header_out);

/** Writes the header of a row-major, little-endian array. */
void mesh_npy_format_header(mesh_type type, mesh_npy_shape shape,
                            char header[MESH_NPY_WRITTEN_HEADER]);

/** A shape as Python prints it, such as "(3,)". */
typedef struct mesh_shape_text {
    char text[48];
} mesh_shape_text;

mesh_shape_text mesh_npy_shape_text(mesh_npy_shape shape);

#ifdef __cplusplus
}
#endif

#endif
