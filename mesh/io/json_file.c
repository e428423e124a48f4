#include "mesh/io/json_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mesh/io/file.h"
#include "rt/util.h"

static mesh_status parse(const char *text, size_t bytes, json_t **object_out)
{
    json_error_t error;
    json_t *value = json_loadb(text, bytes, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!value) return MESH_FAIL(MESH_ERR_FILE, "its JSON is malformed: %s", error.text);
    if (!json_is_object(value)) {
        json_decref(value);
        return MESH_FAIL(MESH_ERR_FILE, "its JSON is not an object");
    }
    *object_out = value;
    return MESH_OK;
}

mesh_status mesh_json_file_read(int file, int64_t bytes, int64_t offset, json_t **object_out)
{
    char *text = malloc(mesh_max(bytes, 1));
    mesh_status status = text ? mesh_file_read(file, text, bytes, offset) : mesh_out_of_memory();
    if (status == MESH_OK) status = parse(text, bytes, object_out);
    free(text);
    return status;
}

/* Windows editors start a file with a byte order mark. */
static mesh_status read_after_mark(int file, int64_t bytes, json_t **object_out)
{
    static const char mark[] = u8"\uFEFF";
    char start[sizeof mark] = "";
    mesh_status status = mesh_file_read(file, start, mesh_min(bytes, sizeof mark - 1), 0);
    int64_t skipped = strcmp(start, mark) ? 0 : sizeof mark - 1;
    return status == MESH_OK ? mesh_json_file_read(file, bytes - skipped, skipped, object_out)
                             : status;
}

mesh_status mesh_json_file_load(const char *path, json_t **object_out)
{
    int file = -1;
    int64_t bytes = 0;
    mesh_status status = mesh_file_open(path, &file, &bytes);
    if (status == MESH_OK) {
        status = read_after_mark(file, bytes, object_out);
        close(file);
    }
    return mesh_file_failure(path, status);
}
