/* A temporary model folder for tests to write. Their JSON has ' for ", to spare backslashes. */
#ifndef MESH_TESTS_SAFETENSORS_FOLDER_H
#define MESH_TESTS_SAFETENSORS_FOLDER_H

#include "mesh/io/safetensors.h"
#include "tests/support/harness.h"

#define SINGLE "model.safetensors"
#define INDEX "model.safetensors.index.json"
#define ENTRY(name, dtype, shape, range) \
    "'" name "':{'dtype':'" dtype "','shape':[" shape "],'data_offsets':[" range "]}"

#define FOLDER_TEST(test) cmocka_unit_test_teardown(test, empty_folder)

/** Runs the tests with a new folder as the working directory. Returns an exit status. */
int run_in_folder(const struct CMUnitTest *tests, int count);

void write_text(const char *path, const char *json);
void write_tensors(const char *path, const char *header, const void *data, size_t bytes);

/** The folder's model. find() opens it, and empty_folder() closes it. */
extern mesh_tensors *tensors;

/** Returns a tensor that must exist. */
const mesh_tensor *find(const char *name);
mesh_status read_window(const char *name, mesh_window window, mesh_type type, void *out);
int empty_folder(void **state);

#endif
