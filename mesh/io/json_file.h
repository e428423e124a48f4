/* JSON objects in files. A key that appears twice is refused. The caller releases the object. */
#ifndef MESH_MESH_IO_JSON_FILE_H
#define MESH_MESH_IO_JSON_FILE_H

#include <jansson.h>
#include <stdint.h>

#include "rt/status.h"

/** Parses a part of an open file. Errors: MESH_ERR_FILE, MESH_ERR_MEMORY. */
mesh_status mesh_json_file_read(int file, int64_t bytes, int64_t offset, json_t **object_out);

/** Parses a whole file. Errors: the same, with the file's name. */
mesh_status mesh_json_file_load(const char *path, json_t **object_out);

#endif
