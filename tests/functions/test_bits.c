/* test_function_bits DEVICE: the host and the device both give the released bits. */
#include "ref/functions.h"
#include "rt/compiler.h"
#include "tests/functions/sample.h"
#include "tests/support/harness.h"
#include "tests/support/numbers.h"

extern const struct mesh_embedded_file function_kernels[];

/* Users keep digests that depend on these, so they never change. */
static const struct {
    const char *name;
    float (*on_host)(float x);
    const char *digest;
} pinned[] = {
    {"exp", mesh_exp, "664b8220413a1ff2a79eda9954a9ec92204e15985253b67634f39efd580da065"},
    {"log", mesh_log, "19b639cc0efb5ac2d1ccf9963acd11c456da45c62af110d40b25cc5e2bbb5061"},
    {"tanh", mesh_tanh, "8cea423fba135ae73918d9193be7103e3a2200be7e1a33ab836d9c7d6093dd04"},
    {"erf", mesh_erf, "d209809ff1c70581a320ee6bee28d1d421f3fc4a1b8a0a6dc9396df7e5e9a70c"},
    {"sin", mesh_sin, "15b8fedcf6e3271bef7fc8ec1900b8698a2f3c9bbe5cc4e701ca4cf422db90d1"},
    {"cos", mesh_cos, "c034262c21c125c28b973edce0d8f17cf46e80ccdfa21e31ab5f2e4e5cb0b51d"},
};

static float x[SAMPLES], want[MESH_COUNT(pinned)][SAMPLES], got[MESH_COUNT(pinned)][SAMPLES];

TEST(host_gives_the_pinned_digests)
{
    for (int f = 0; f < MESH_COUNT(pinned); f++)
        assert_string_equal(digest_of(want[f], sizeof want[f]).text, pinned[f].digest);
}

TEST(device_gives_the_hosts_bits)
{
    mesh_kernel_spec spec = {.name = "apply_all", .source = function_kernels->text, .threads = 64};
    mesh_kernel *kernel = NULL;
    assert_ok(mesh_kernel_get(test_device, &spec, &kernel));

    mesh_buffer *inputs = upload(x, sizeof x), *outputs = upload(got, sizeof got);
    mesh_arg args[] = {mesh_arg_buffer(inputs), mesh_arg_buffer(outputs)};
    assert_ok(mesh_kernel_launch(kernel, SAMPLES / spec.threads, args, MESH_COUNT(args)));
    download_and_free(outputs, got, sizeof got);
    mesh_buffer_free(inputs);
    for (int f = 0; f < MESH_COUNT(pinned); f++)
        assert_same_bits(pinned[f].name, MESH_F32, got[f], want[f], SAMPLES);
}

int main(int argc, char **argv)
{
    make_sample(x);
    for (int f = 0; f < MESH_COUNT(pinned); f++)
        for (int i = 0; i < SAMPLES; i++)
            want[f][i] = pinned[f].on_host(x[i]);

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_gives_the_pinned_digests),
        cmocka_unit_test(device_gives_the_hosts_bits),
    };
    return run_on_device(argc == 2 ? argv[1] : NULL, tests, MESH_COUNT(tests));
}
