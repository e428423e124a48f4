/* test_own_tile DEVICE: the GEMM tile in a user's kernel, beside a block operation. */
#include "kernels/gemm/gemm.h"
#include "ref/ref.h"
#include "tests/rt/kernels.h"
#include "tests/support/harness.h"
#include "tests/support/numbers.h"

enum { M = 19, N = 12, K = 40 }; /* the second half of K starts at a multiple of 16 bytes */

static void check(mesh_type type, mesh_tile_shape tile)
{
    double a[M * K] = {0}, b[K * N] = {0}, got[M * N] = {0}, want[M * N]; /* for either type */
    int counts[M * N] = {0}, outputs = 0;
    for (int i = 0; i < MESH_COUNT(a); i++)
        put(type, a, i, draw(type, WIDE, 1, i));
    for (int i = 0; i < MESH_COUNT(b); i++)
        put(type, b, i, draw(type, WIDE, 2, i));
    mesh_ref_gemm(type, M, N, K, 1, (mesh_ref_matrix){a, K, 1}, (mesh_ref_matrix){b, N, 1}, 0,
                  (mesh_ref_matrix){want, N, 1});

    mesh_product product = {type, M, N, K, .a = {.ld = K}, .b = {.ld = N}, .tile = tile};
    mesh_kernel_spec spec = test_kernel_spec("halves", 0, 0);
    int64_t tiles = 0;
    assert_ok(mesh_tile_prepare(test_info, &product, &spec, &tiles));
    spec.shared_bytes += 8 * spec.threads;

    mesh_buffer *on_device[] = {upload(a, sizeof a), upload(b, sizeof b), upload(got, sizeof got),
                                upload(counts, sizeof counts)};
    mesh_arg args[7] = {mesh_arg_i32(M), mesh_arg_i32(N), mesh_arg_i32(K)};
    for (int i = 0; i < MESH_COUNT(on_device); i++)
        args[3 + i] = mesh_arg_buffer(on_device[i]);
    assert_ok(launch(&spec, tiles, args, MESH_COUNT(args)));
    mesh_buffer_free(on_device[0]);
    mesh_buffer_free(on_device[1]);
    download_and_free(on_device[2], got, sizeof got);
    download_and_free(on_device[3], counts, sizeof counts);

    assert_same_bits("C", type, got, want, M * N);
    for (int i = 0; i < tiles; i++)
        outputs += counts[i];
    assert_int_equal(outputs, M * N);
}

TEST(sums_run_on_between_calls_and_each_output_comes_once)
{
    check(MESH_F32, (mesh_tile_shape){0});
    check(MESH_F32, (mesh_tile_shape){64, 64, 16});
    check(MESH_F64, (mesh_tile_shape){7, 5, 3});
    check(MESH_F64, (mesh_tile_shape){4, 1, 8});
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_run_on_between_calls_and_each_output_comes_once)};
    return run_on_device(argc == 2 ? argv[1] : NULL, tests, MESH_COUNT(tests));
}
