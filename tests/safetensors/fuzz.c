/*
 * The reader takes any bytes as a file, and either explains a refusal or gives readable tensors.
 * ctest runs this under tests/fuzz/mutate.c. To run it under libFuzzer, from the project's root:
 *
 *     clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GNU_SOURCE \
 *         -I. tests/safetensors/fuzz.c mesh/io/{safetensors_,json_,array_,}file.c mesh/window.c \
 *         rt/status.c -ljansson -o build/fuzz_safetensors
 *     mkdir -p build/corpus
 *     build/fuzz_safetensors -max_total_time=60 build/corpus tests/safetensors/seeds
 */
#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mesh/io/safetensors_file.h"
#include "tests/fuzz/input_file.h"
#include "tests/fuzz/target.h"

static void check_tensor(const mesh_tensor *tensor, size_t file_bytes)
{
    const mesh_source *source = &tensor->source;
    assert(tensor->dims <= MESH_MAX_DIMS && source->rows >= 0 && source->cols >= 0);
    assert(tensor->bytes >= 0 && (size_t)(tensor->array.offset + tensor->bytes) <= file_bytes);

    float *values = malloc(2 * tensor->bytes + 1); /* enough for 16-bit elements, and no more */
    mesh_window whole = {0, 0, source->rows, source->cols};
    mesh_status status = source->read(source, whole, MESH_F32, values);
    assert(status == (tensor->is_readable ? MESH_OK : MESH_ERR_FILE));
    free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_file input = input_file_of(data, size);
    mesh_safetensors_file *file = NULL;
    mesh_status status = mesh_safetensors_open(input.path, &file);
    assert(status == MESH_OK || (status == MESH_ERR_FILE && strstr(mesh_error(), input.path)));
    for (size_t i = 0; status == MESH_OK && i < file->count; i++) {
        assert(mesh_safetensors_find(file, file->tensors[i].name) == &file->tensors[i]);
        check_tensor(&file->tensors[i], size);
    }
    mesh_safetensors_close(file);
    close(input.descriptor);
    return 0;
}
