#include "mesh/io/safetensors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "mesh/io/file.h"
#include "mesh/io/json_file.h"
#include "mesh/io/safetensors_file.h"
#include "rt/util.h"

#define SINGLE_NAME "model.safetensors"
#define INDEX_NAME "model.safetensors.index.json"

struct mesh_tensors {
    json_t *places; /* from a tensor's name to its place in `files`; NULL without an index */
    size_t count;
    mesh_safetensors_file **files;
};

/* Gives the file's place in tensors->files, and opens it if it is not there yet. */
static mesh_status include_file(mesh_tensors *tensors, const char *path, size_t *place_out)
{
    for (*place_out = 0; *place_out < tensors->count; ++*place_out)
        if (!strcmp(tensors->files[*place_out]->path, path)) return MESH_OK;

    mesh_safetensors_file **files = realloc(tensors->files, (tensors->count + 1) * sizeof *files);
    if (!files) return mesh_out_of_memory();
    tensors->files = files;
    mesh_status status = mesh_safetensors_open(path, &files[tensors->count]);
    if (status == MESH_OK) tensors->count++;
    return status;
}

/* Only the name is confined to the folder. The Hugging Face cache links each file elsewhere. */
static mesh_status place_tensor(mesh_tensors *tensors, const char *folder, const char *name,
                                const char *shard)
{
    if (!shard) return MESH_FAIL(MESH_ERR_FILE, "tensor %.256s has no file name", name);
    if (strchr(shard, '/') || !strcmp(shard, ".."))
        return MESH_FAIL(MESH_ERR_FILE, "shard %.256s is not a file directly in the folder", shard);

    size_t place = 0;
    mesh_status status = include_file(tensors, mesh_path_in(folder, shard).text, &place);
    if (status != MESH_OK) return status;
    if (!mesh_safetensors_find(tensors->files[place], name))
        return MESH_FAIL(MESH_ERR_FILE, "tensor %.256s is not in its shard %.256s", name, shard);
    if (json_object_set_new(tensors->places, name, json_integer((json_int_t)place)) != 0)
        return mesh_out_of_memory();
    return MESH_OK;
}

static mesh_status open_shards(mesh_tensors *tensors, const char *folder)
{
    mesh_path path = mesh_path_in(folder, INDEX_NAME);
    json_t *index = NULL;
    mesh_status status = mesh_json_file_load(path.text, &index);
    if (status != MESH_OK) return status;

    json_t *map = json_object_get(index, "weight_map");
    tensors->places = json_object();
    if (!tensors->places) status = mesh_out_of_memory();
    if (!json_is_object(map)) status = MESH_FAIL(MESH_ERR_FILE, "it has no weight_map");
    for (void *at = json_object_iter(map); at && status == MESH_OK;
         at = json_object_iter_next(map, at))
        status = place_tensor(tensors, folder, json_object_iter_key(at),
                              json_string_value(json_object_iter_value(at)));
    json_decref(index);
    return mesh_file_failure(path.text, status);
}

static mesh_status explain_absence(const char *folder)
{
    struct stat about;
    if (stat(mesh_path_in(folder, ".").text, &about) != 0)
        return MESH_FAIL(MESH_ERR_FILE, "%s", strerror(errno));
    if (mesh_folder_has(folder, "pytorch_model.bin") ||
        mesh_folder_has(folder, "pytorch_model.bin.index.json"))
        return MESH_FAIL(MESH_ERR_FILE, "the weights are only in pytorch_model.bin, a pickle, "
                                        "which is not read; get or save them as " SINGLE_NAME);
    return MESH_FAIL(MESH_ERR_FILE, "the folder has neither " SINGLE_NAME " nor " INDEX_NAME);
}

static mesh_status open_files(mesh_tensors *tensors, const char *folder)
{
    size_t place = 0;
    if (!*folder) return MESH_FAIL(MESH_ERR_FILE, "the folder's name is empty");
    if (mesh_folder_has(folder, SINGLE_NAME))
        return include_file(tensors, mesh_path_in(folder, SINGLE_NAME).text, &place);
    if (mesh_folder_has(folder, INDEX_NAME)) return open_shards(tensors, folder);
    return mesh_file_failure(folder, explain_absence(folder));
}

mesh_status mesh_tensors_open(const char *folder, mesh_tensors **tensors_out)
{
    mesh_tensors *tensors = calloc(1, sizeof *tensors);
    mesh_status status = tensors ? open_files(tensors, folder) : mesh_out_of_memory();
    if (status == MESH_OK)
        *tensors_out = tensors;
    else
        mesh_tensors_close(tensors);
    return status;
}

void mesh_tensors_close(mesh_tensors *tensors)
{
    if (!tensors) return;
    for (size_t i = 0; i < tensors->count; i++)
        mesh_safetensors_close(tensors->files[i]);
    json_decref(tensors->places);
    free(tensors->files);
    free(tensors);
}

const mesh_tensor *mesh_tensors_find(const mesh_tensors *tensors, const char *name)
{
    if (!tensors->places) return mesh_safetensors_find(tensors->files[0], name);
    const json_t *place = json_object_get(tensors->places, name);
    return place ? mesh_safetensors_find(tensors->files[json_integer_value(place)], name) : NULL;
}
