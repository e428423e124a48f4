#include "mesh/io/safetensors_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mesh/io/file.h"
#include "mesh/io/json_file.h"
#include "rt/util.h"

enum { MOST_HEADER_BYTES = 100000000 }; /* the format's own limit */

static const struct {
    const char *dtype;
    mesh_encoding encoding;
} readable[] = {{"F32", MESH_STORED_F32}, {"F16", MESH_STORED_F16}, {"BF16", MESH_STORED_BF16}};

/* Returns `status`. If that is a failure, its message now names the tensor. */
static mesh_status tensor_failure(const mesh_tensor *tensor, mesh_status status)
{
    if (status == MESH_OK) return status;
    return MESH_FAIL(status, "tensor %.256s: %s", tensor->name, mesh_error());
}

static mesh_status read_window(const mesh_source *source, mesh_window window, mesh_type type,
                               void *out)
{
    const mesh_tensor *tensor = (const mesh_tensor *)source;
    mesh_status status =
        tensor->is_readable
            ? mesh_array_file_read(&tensor->array, source, window, type, out)
            : MESH_FAIL(MESH_ERR_FILE, "its dtype is %.32s, not F32, F16 or BF16", tensor->dtype);
    return mesh_file_failure(tensor->path, tensor_failure(tensor, status));
}

/* Returns -1 for all but a whole number. */
static int64_t size_at(const json_t *list, size_t index)
{
    const json_t *item = json_array_get(list, index);
    return json_is_integer(item) ? mesh_max(json_integer_value(item), -1) : -1;
}

static mesh_status parse_shape(const json_t *shape, mesh_tensor *tensor)
{
    if (!json_is_array(shape) || json_array_size(shape) > MESH_MAX_DIMS)
        return MESH_FAIL(MESH_ERR_FILE, "its shape is not a list of at most %d sizes",
                         MESH_MAX_DIMS);
    tensor->dims = (int)json_array_size(shape);
    tensor->source = (mesh_source){.rows = 1, .cols = 1, .read = read_window};
    int64_t elements = 1;
    for (int i = 0; i < tensor->dims; i++) {
        tensor->source.rows = elements;
        tensor->source.cols = tensor->shape[i] = size_at(shape, i);
        if (tensor->shape[i] < 0)
            return MESH_FAIL(MESH_ERR_FILE, "a size in its shape is not a whole number");
        if (__builtin_mul_overflow(elements, tensor->shape[i], &elements))
            return MESH_FAIL(MESH_ERR_FILE, "its shape has 2^63 elements or more");
    }
    return MESH_OK;
}

/* Needs the shape and the range. Other dtypes are never read, so their sizes do not matter. */
static mesh_status parse_dtype(const json_t *dtype, mesh_tensor *tensor)
{
    tensor->dtype = json_string_value(dtype);
    if (!tensor->dtype) return MESH_FAIL(MESH_ERR_FILE, "it has no dtype");
    for (int i = 0; i < MESH_COUNT(readable); i++)
        if (!strcmp(tensor->dtype, readable[i].dtype)) {
            tensor->is_readable = true;
            tensor->array.encoding = readable[i].encoding;
        }
    int64_t elements = tensor->source.rows * tensor->source.cols;
    int size = mesh_encoding_bytes(tensor->array.encoding);
    if (tensor->is_readable && (tensor->bytes % size != 0 || tensor->bytes / size != elements))
        return MESH_FAIL(MESH_ERR_FILE, "it has %" PRId64 " bytes for %" PRId64 " elements of %s",
                         tensor->bytes, elements, tensor->dtype);
    return MESH_OK;
}

static mesh_status parse_range(const json_t *range, int64_t data_start, int64_t file_bytes,
                               mesh_tensor *tensor)
{
    int64_t begin = size_at(range, 0), end = size_at(range, 1);
    if (json_array_size(range) != 2 || begin < 0 || end < begin)
        return MESH_FAIL(MESH_ERR_FILE, "its data_offsets are not a range [begin, end]");
    if (end > file_bytes - data_start)
        return MESH_FAIL(MESH_ERR_FILE,
                         "the file is cut short: this needs %" PRId64
                         " bytes of data, and it has %" PRId64,
                         end, file_bytes - data_start);
    tensor->array.offset = data_start + begin;
    tensor->bytes = end - begin;
    return MESH_OK;
}

static mesh_status parse_tensors(mesh_safetensors_file *file, int64_t data_start,
                                 int64_t file_bytes)
{
    json_object_del(file->header, "__metadata__");
    file->tensors = calloc(json_object_size(file->header) + 1, sizeof *file->tensors); /* never 0 */
    if (!file->tensors) return mesh_out_of_memory();

    for (void *at = json_object_iter(file->header); at;
         at = json_object_iter_next(file->header, at)) {
        const json_t *entry = json_object_iter_value(at);
        mesh_tensor *tensor = &file->tensors[file->count++];
        *tensor = (mesh_tensor){
            .name = json_object_iter_key(at), .path = file->path, .array.file = file->file};
        mesh_status status =
            parse_range(json_object_get(entry, "data_offsets"), data_start, file_bytes, tensor);
        if (status == MESH_OK) status = parse_shape(json_object_get(entry, "shape"), tensor);
        if (status == MESH_OK) status = parse_dtype(json_object_get(entry, "dtype"), tensor);
        if (status != MESH_OK) return tensor_failure(tensor, status);
    }
    return MESH_OK;
}

static int by_range(const void *first, const void *second)
{
    const mesh_tensor *a = first, *b = second;
    int64_t gap = a->array.offset - b->array.offset;
    if (gap == 0) gap = a->bytes - b->bytes;
    return (gap > 0) - (gap < 0);
}

static int by_name(const void *first, const void *second)
{
    return strcmp(((const mesh_tensor *)first)->name, ((const mesh_tensor *)second)->name);
}

/* The tensors must cover the data, each byte once. */
static mesh_status check_coverage(mesh_safetensors_file *file, int64_t data_start,
                                  int64_t file_bytes)
{
    qsort(file->tensors, file->count, sizeof *file->tensors, by_range);
    int64_t covered = data_start;
    for (const mesh_tensor *next = file->tensors; next < file->tensors + file->count; next++) {
        if (next->array.offset < covered)
            return MESH_FAIL(MESH_ERR_FILE, "tensors %.256s and %.256s overlap", next[-1].name,
                             next->name);
        if (next->array.offset > covered) break;
        covered += next->bytes;
    }
    if (covered < file_bytes)
        return MESH_FAIL(MESH_ERR_FILE, "byte %" PRId64 " belongs to no tensor", covered);
    return MESH_OK;
}

static mesh_status read_header(mesh_safetensors_file *file, int64_t file_bytes,
                               int64_t *data_start_out)
{
    uint64_t length = 0;
    mesh_status status =
        mesh_file_read(file->file, &length, mesh_min(file_bytes, sizeof length), 0);
    if (status != MESH_OK) return status;
    if (length > MOST_HEADER_BYTES)
        return MESH_FAIL(MESH_ERR_FILE,
                         "this is not a safetensors file: its header claims %" PRIu64
                         " bytes, and the limit is %d",
                         length, MOST_HEADER_BYTES);
    *data_start_out = (int64_t)(sizeof length + length);
    if (*data_start_out > file_bytes)
        return MESH_FAIL(MESH_ERR_FILE, "the file is cut short inside its header");
    return mesh_json_file_read(file->file, (int64_t)length, sizeof length, &file->header);
}

static mesh_status load(mesh_safetensors_file *file)
{
    int64_t file_bytes = 0, data_start = 0;
    mesh_status status = mesh_file_open(file->path, &file->file, &file_bytes);
    if (status == MESH_OK) status = read_header(file, file_bytes, &data_start);
    if (status == MESH_OK) status = parse_tensors(file, data_start, file_bytes);
    if (status == MESH_OK) status = check_coverage(file, data_start, file_bytes);
    if (status == MESH_OK) qsort(file->tensors, file->count, sizeof *file->tensors, by_name);
    return status;
}

mesh_status mesh_safetensors_open(const char *path, mesh_safetensors_file **file_out)
{
    mesh_safetensors_file *file = malloc(sizeof *file);
    if (!file) return mesh_out_of_memory();
    *file = (mesh_safetensors_file){.path = strdup(path), .file = -1};
    mesh_status status = file->path ? load(file) : mesh_out_of_memory();
    if (status == MESH_OK)
        *file_out = file;
    else
        mesh_safetensors_close(file);
    return mesh_file_failure(path, status);
}

void mesh_safetensors_close(mesh_safetensors_file *file)
{
    if (!file) return;
    if (file->file >= 0) close(file->file);
    json_decref(file->header);
    free(file->tensors);
    free(file->path);
    free(file);
}

const mesh_tensor *mesh_safetensors_find(const mesh_safetensors_file *file, const char *name)
{
    mesh_tensor wanted = {.name = name};
    return bsearch(&wanted, file->tensors, file->count, sizeof wanted, by_name);
}
