/* The reader takes any bytes as a config.json, and explains a refusal or gives a sound shape. */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mesh/lm/architecture.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int in_memory = memfd_create("input", 0);
    ssize_t written = write(in_memory, data, size);
    assert(written == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", in_memory);

    const mesh_architecture *architecture = NULL;
    mesh_model_config config;
    bool is_tied = false;
    mesh_status status = mesh_config_read(path, &architecture, &config, &is_tied);
    if (status == MESH_OK)
        assert(mesh_config_check(architecture, config) == MESH_OK);
    else
        assert(status == MESH_ERR_FILE && strstr(mesh_error(), path));
    close(in_memory);
    return 0;
}
