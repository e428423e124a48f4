#include "tests/safetensors/folder.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char scratch[] = "/tmp/mesh-safetensors-XXXXXX";
mesh_tensors *tensors;

static int remove_inner(const char *path, const struct stat *about __attribute__((unused)),
                        int kind __attribute__((unused)), struct FTW *place)
{
    return place->level > 0 ? remove(path) : 0;
}

int empty_folder(void **state __attribute__((unused)))
{
    mesh_tensors_close(tensors);
    tensors = NULL;
    return nftw(scratch, remove_inner, 4, FTW_DEPTH | FTW_PHYS);
}

int run_in_folder(const struct CMUnitTest *tests, int count)
{
    if (!mkdtemp(scratch) || chdir(scratch) != 0) {
        perror(scratch);
        return 2;
    }
    int failures = _cmocka_run_group_tests("safetensors", tests, count, NULL, NULL);
    return rmdir(scratch) != 0 || failures != 0;
}

static void put_json(FILE *file, const char *json)
{
    for (; *json; json++)
        fputc(*json == '\'' ? '"' : *json, file);
}

void write_text(const char *path, const char *json)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    put_json(file, json);
    assert_int_equal(fclose(file), 0);
}

void write_tensors(const char *path, const char *header, const void *data, size_t bytes)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fwrite(&(uint64_t){strlen(header)}, sizeof(uint64_t), 1, file);
    put_json(file, header);
    fwrite(data, 1, bytes, file);
    assert_int_equal(fclose(file), 0);
}

const mesh_tensor *find(const char *name)
{
    if (!tensors) assert_ok(mesh_tensors_open(".", &tensors));
    const mesh_tensor *tensor = mesh_tensors_find(tensors, name);
    assert_non_null(tensor);
    assert_string_equal(tensor->name, name);
    return tensor;
}

mesh_status read_window(const char *name, mesh_window window, mesh_type type, void *out)
{
    const mesh_source *source = &find(name)->source;
    return source->read(source, window, type, out);
}
