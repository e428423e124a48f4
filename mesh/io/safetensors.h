/* The weights in a Hugging Face folder. Each rank reads only the parts that it needs. */
#ifndef MESH_MESH_IO_SAFETENSORS_H
#define MESH_MESH_IO_SAFETENSORS_H

#include "mesh/io/array_file.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MESH_MAX_DIMS = 8 };

/**
 * The columns of `source` are the last dimension, and its rows all the others, so a vector is one
 * row. It widens F32, F16 and BF16 exactly, for any number of threads at once. Reading another
 * dtype gives MESH_ERR_FILE.
 */
typedef struct mesh_tensor {
    mesh_source source;
    const char *name, *path; /* `path` is the file that holds it */
    int dims;
    int64_t shape[MESH_MAX_DIMS];
    const char *dtype; /* as the file spells it */
    bool is_readable;
    mesh_array_file array;
    int64_t bytes;
} mesh_tensor;

typedef struct mesh_tensors mesh_tensors;

/**
 * Opens model.safetensors, or else model.safetensors.index.json and its shards, and checks every
 * size and offset. Local. Errors: MESH_ERR_FILE, with the file and the cause; MESH_ERR_MEMORY.
 */
mesh_status mesh_tensors_open(const char *folder, mesh_tensors **tensors_out);

/** Accepts NULL. */
void mesh_tensors_close(mesh_tensors *tensors);

/** Returns the tensor, which lasts until `tensors` is closed, or NULL. */
const mesh_tensor *mesh_tensors_find(const mesh_tensors *tensors, const char *name);

#ifdef __cplusplus
}
#endif

#endif
