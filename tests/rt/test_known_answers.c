/* A device with wrong arithmetic is refused by name. PoCL can be told to be one. */
#include <stdlib.h>

#include "tests/support/harness.h"

TEST(a_device_that_flushes_subnormals_is_refused)
{
    /* This also caches a sound kernel, which must not answer for the faulty device. */
    mesh_device *device = NULL;
    assert_ok(mesh_device_open("opencl", NULL, &device));
    mesh_device_info sound = *mesh_device_describe(device);
    mesh_device_close(device);

    device = NULL;
    setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero", 1);
    mesh_status status = mesh_device_open("opencl", NULL, &device);
    assert_refused(status, MESH_ERR_DEVICE, sound.name);
    assert_refused(status, MESH_ERR_DEVICE, "is refused: for a subnormal result in f32");
    assert_null(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_that_flushes_subnormals_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
