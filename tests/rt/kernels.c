#include "tests/rt/kernels.h"

#include <string.h>

#include "tests/support/harness.h"

mesh_kernel_spec test_kernel_spec(const char *name, int threads, int shared_bytes)
{
    const struct mesh_embedded_file *file = test_kernels;
    while (file->path && strncmp(file->path, name, strlen(name)) != 0)
        file++;
    assert_non_null(file->path);
    return (mesh_kernel_spec){name, file->text, threads, shared_bytes};
}

mesh_status launch(const mesh_kernel_spec *spec, int64_t blocks, const mesh_arg *args, int count)
{
    mesh_kernel *kernel = NULL;
    assert_ok(mesh_kernel_get(test_device, spec, &kernel));
    return mesh_kernel_launch(kernel, blocks, args, count);
}
