/* run_race DEVICE: runs a kernel with a race, to show that a race checker is awake. */
#include "tests/rt/kernels.h"
#include "tests/support/harness.h"

TEST(a_race_goes_unnoticed_without_a_checker)
{
    int words[64] = {0};
    mesh_buffer *out = upload(words, sizeof words);
    mesh_kernel_spec spec = test_kernel_spec("race", MESH_COUNT(words), sizeof words);
    assert_ok(launch(&spec, 1, (mesh_arg[]){mesh_arg_buffer(out)}, 1));
    download_and_free(out, words, sizeof words);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_race_goes_unnoticed_without_a_checker)};
    return run_on_device(argc == 2 ? argv[1] : NULL, tests, MESH_COUNT(tests));
}
