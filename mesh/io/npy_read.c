#include "mesh/io/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mesh/io/array_file.h"
#include "mesh/io/file.h"
#include "rt/util.h"

static mesh_status read_window(const mesh_source *source, mesh_window window, mesh_type type,
                               void *out)
{
    const mesh_npy *npy = (const mesh_npy *)source;
    int size = npy->header.element_bytes;
    mesh_array_file array = {npy->file, npy->header.data_offset, MESH_STORED_F16,
                             npy->header.is_big_endian};
    if (size > 2) array.encoding = size == 8 ? MESH_STORED_F64 : MESH_STORED_F32;
    return mesh_file_failure(npy->path, mesh_array_file_read(&array, source, window, type, out));
}

static mesh_status read_header(mesh_npy *npy, int64_t file_bytes)
{
    char prefix[MESH_NPY_PREFIX];
    size_t size = mesh_min(file_bytes, sizeof prefix), header_size = 0;
    mesh_status status = mesh_file_read(npy->file, prefix, (int64_t)size, 0);
    if (status == MESH_OK) status = mesh_npy_header_size(prefix, size, &header_size);
    if (status != MESH_OK) return status;

    size = mesh_min(file_bytes, mesh_max((int64_t)header_size, sizeof prefix));
    char *start = malloc(size);
    status = start ? mesh_file_read(npy->file, start, (int64_t)size, 0) : mesh_out_of_memory();
    if (status == MESH_OK) status = mesh_npy_parse_header(start, size, &npy->header);
    free(start);
    return status;
}

static mesh_status open_file(mesh_npy *npy, mesh_vector_form form)
{
    int64_t file_bytes = 0;
    mesh_status status = mesh_file_open(npy->path, &npy->file, &file_bytes);
    if (status == MESH_OK) status = read_header(npy, file_bytes);
    if (status != MESH_OK) return status;

    mesh_npy_header header = npy->header;
    if (file_bytes - header.data_offset < header.data_bytes)
        return MESH_FAIL(MESH_ERR_FILE,
                         "the file is cut short: shape %s needs %" PRId64
                         " bytes of data, and it has %" PRId64,
                         mesh_npy_shape_text(header.shape).text, header.data_bytes,
                         file_bytes - header.data_offset);

    const int64_t *sizes = header.shape.sizes;
    bool is_row = header.shape.dims == 1 && form == MESH_AS_ROW;
    int64_t rows = is_row ? 1 : sizes[0], cols = is_row ? sizes[0] : 1;
    if (header.shape.dims == 2) cols = sizes[1];
    npy->source =
        (mesh_source){rows, cols, header.is_fortran_order && rows > 1 && cols > 1, read_window};
    return MESH_OK;
}

mesh_status mesh_npy_open(const char *path, mesh_vector_form form, mesh_npy **npy_out)
{
    mesh_npy *npy = malloc(sizeof *npy);
    if (!npy) return mesh_out_of_memory();
    *npy = (mesh_npy){.path = strdup(path), .file = -1};
    mesh_status status = npy->path ? open_file(npy, form) : mesh_out_of_memory();
    if (status != MESH_OK) {
        mesh_npy_close(npy);
        return mesh_file_failure(path, status);
    }
    *npy_out = npy;
    return MESH_OK;
}

void mesh_npy_close(mesh_npy *npy)
{
    if (!npy) return;
    if (npy->file >= 0) close(npy->file);
    free(npy->path);
    free(npy);
}
