#include "tests/support/harness.h"

#include <stdio.h>
#include <string.h>

#include "tests/support/float_mode.h"

mesh_device *test_device;
const mesh_device_info *test_info;
const char *test_device_name;

void assert_status_at(mesh_status got, mesh_status want, const char *words, const char *file,
                      int line)
{
    const char *message = got == MESH_OK ? "" : mesh_error();
    if (got == want && strstr(message, words)) return;
    print_error("got status %d \"%s\"\nwant status %d \"%s\"\n", got, message, want, words);
    _fail(file, line);
}

int run_on_device(const char *name, const struct CMUnitTest *tests, int count)
{
    if (!name) {
        fputs("name a device: cpu, cuda[:N] or opencl[:N]\n", stderr);
        return 2;
    }

    /* A driver's threads would inherit this mode, and every test of subnormals would show it. */
    float_mode_enter(FLUSH_TO_ZERO);
    mesh_status status = mesh_device_open(name, NULL, &test_device);
    bool kept_mode = float_mode_leave(FLUSH_TO_ZERO);
    if (status != MESH_OK || !kept_mode) {
        fprintf(stderr, "%s\n", kept_mode ? mesh_error() : "opening changed the caller's mode");
        return 2;
    }

    test_device_name = name;
    test_info = mesh_device_describe(test_device);
    print_message("on %s\n", test_info->name);
    int failures = _cmocka_run_group_tests(name, tests, count, NULL, NULL);
    mesh_device_close(test_device);
    return failures != 0;
}

mesh_buffer *upload(const void *host, size_t bytes)
{
    mesh_buffer *buffer = NULL;
    assert_ok(mesh_buffer_create(test_device, MESH_MEMORY_DEVICE, bytes, &buffer));
    assert_ok(mesh_buffer_write(buffer, mesh_copy_run(0, bytes), host));
    return buffer;
}

void download_and_free(mesh_buffer *buffer, void *host, size_t bytes)
{
    assert_ok(mesh_buffer_read(buffer, mesh_copy_run(0, bytes), host));
    mesh_buffer_free(buffer);
}
