/* NumPy's .npy files. Each rank reads and writes only the parts that it needs. */
#ifndef MESH_MESH_IO_NPY_H
#define MESH_MESH_IO_NPY_H

#include "mesh/io/draft.h"
#include "mesh/io/npy_header.h"
#include "mesh/matrix.h"

#ifdef __cplusplus
extern "C" {
#endif

/** An open file. `source` reads it as f64, or as f32 unless it holds f64; both are exact. */
typedef struct mesh_npy {
    mesh_source source;
    mesh_npy_header header;
    char *path;
    int file;
} mesh_npy;

/** What a 1-D array is taken to be. */
typedef enum mesh_vector_form { MESH_AS_ROW, MESH_AS_COLUMN } mesh_vector_form;

/** Opens a file and checks its header and size. Local. Errors: MESH_ERR_FILE. */
mesh_status mesh_npy_open(const char *path, mesh_vector_form form, mesh_npy **npy_out);

/** Accepts NULL. */
void mesh_npy_close(mesh_npy *npy);

/** Returns the size of the file that mesh_npy_write() makes. */
int64_t mesh_npy_file_bytes(const mesh_matrix *matrix);

/** Writes a matrix into a draft as an array of `shape`, with as many elements. Collective. */
mesh_status mesh_npy_write(mesh_draft *draft, const mesh_matrix *matrix, mesh_npy_shape shape);

/** Saves a matrix as a 2-D array. The file appears whole or not at all. Collective. */
mesh_status mesh_npy_save(const char *path, const mesh_matrix *matrix);

#ifdef __cplusplus
}
#endif

#endif
