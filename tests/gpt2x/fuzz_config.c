/* The reader takes any bytes as a config.json, and explains a refusal or gives a sound shape. */
#undef NDEBUG
#include <assert.h>
#include <string.h>
#include <unistd.h>

#include "mesh/lm/architecture.h"
#include "tests/fuzz/input_file.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input_file input = input_file_of(data, size);
    const mesh_architecture *architecture = NULL;
    mesh_model_config config;
    bool is_tied = false;
    mesh_status status = mesh_config_read(input.path, &architecture, &config, &is_tied);
    if (status == MESH_OK)
        assert(mesh_config_check(architecture, config) == MESH_OK);
    else
        assert(status == MESH_ERR_FILE && strstr(mesh_error(), input.path));
    close(input.descriptor);
    return 0;
}
