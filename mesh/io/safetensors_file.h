/* One .safetensors file: a u64 length, that many bytes of JSON, and the tensors' data. */
#ifndef MESH_MESH_IO_SAFETENSORS_FILE_H
#define MESH_MESH_IO_SAFETENSORS_FILE_H

#include <jansson.h>

#include "mesh/io/safetensors.h"

typedef struct mesh_safetensors_file {
    char *path;
    int file;
    json_t *header; /* it owns the tensors' names and dtypes */
    size_t count;
    mesh_tensor *tensors; /* in order of name */
} mesh_safetensors_file;

/** Opens a file and checks its header. Errors: MESH_ERR_FILE, MESH_ERR_MEMORY. */
mesh_status mesh_safetensors_open(const char *path, mesh_safetensors_file **file_out);

/** Accepts NULL. */
void mesh_safetensors_close(mesh_safetensors_file *file);

/** Returns the tensor, or NULL. */
const mesh_tensor *mesh_safetensors_find(const mesh_safetensors_file *file, const char *name);

#endif
