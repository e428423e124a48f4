/* test_products DEVICE: the rest of what mesh_device_gemm() promises, whatever the tile. */
#include <math.h>

#include "tests/gemm/trial.h"
#include "tests/support/harness.h"

/* Quick to compile, and every size is ragged against it. */
static const mesh_tile_shape odd_tile = {7, 5, 3};

static void run_in_both_types(problem what, method how)
{
    run_trial(MESH_F32, what, how);
    run_trial(MESH_F64, what, how);
}

TEST(scalars_and_empty_sizes_follow_the_rules)
{
    /* Among SPECIAL values a needless read shows as a NaN, and among ZEROS a needless add. */
    static const double scalars[] = {0, -0.0, 1, -2.5, 0x1p-140, 0x1p-200, INFINITY, NAN};
    static const problem shapes[] = {
        {23, 31, 9, .values = SPECIAL}, {23, 31, 9, .values = ZEROS}, {0, 31, 9}, {23, 0, 9},
        {23, 31, 0, .values = SPECIAL}, {23, 31, 0, .values = ZEROS},
    };
    for (int i = 0; i < MESH_COUNT(shapes); i++)
        for (int alpha = 0; alpha < MESH_COUNT(scalars); alpha++)
            for (int beta = 0; beta < MESH_COUNT(scalars); beta++) {
                problem what = shapes[i];
                what.alpha = scalars[alpha];
                what.beta = scalars[beta];
                run_in_both_types(what, (method){odd_tile, .spacing = ALIGNED});
            }
}

TEST(sums_may_pause_after_any_term)
{
    for (int pause = 1; pause <= 9; pause++) {
        method how = {odd_tile, .spacing = ALIGNED, .pause = pause};
        run_in_both_types((problem){23, 31, 9, -1.7, 0, SPECIAL}, how);
        run_in_both_types((problem){23, 31, 9, -1.7, 0.3, WIDE}, how);
    }
}

/* A dense vector has a leading dimension of 1 one way round, which the launcher rewrites. */
TEST(dense_vectors_may_lie_either_way)
{
    static const problem shapes[] = {{1, 13, 11}, {13, 1, 11}, {1, 1, 11}, {13, 11, 1}, {1, 1, 1}};
    for (int i = 0; i < MESH_COUNT(shapes); i++)
        for (int way = 0; way < 8; way++) {
            problem what = {shapes[i].m, shapes[i].n, shapes[i].k, 1, 0.3};
            run_trial(MESH_F32, what, (method){odd_tile, way & 1, way & 2, way & 4, DENSE});
        }
}

TEST(the_callers_mode_is_ignored_and_kept)
{
    for (float_mode mode = FLUSH_TO_ZERO; mode < FLOAT_MODES; mode++) {
        method how = {odd_tile, .spacing = ALIGNED, .callers_mode = mode};
        /* The first is enough work for several of the cpu's threads. */
        run_in_both_types((problem){200, 150, 19, 0.1, -0.7, SUBNORMAL}, how);
        run_in_both_types((problem){23, 31, 9, 0x1.8p-140, 0, WIDE}, how);
    }
}

/* These span many bands of tiles on a GPU, and many tasks and cache blocks on the cpu. */
TEST(large_products_stay_inside_their_edges)
{
    static const problem shapes[] = {
        {2816, 2112, 3, 1, 0}, {2112, 1, 2816, 1, 0},       {1, 2112, 2816, 1, 0},
        {2817, 3, 600, 1, 0},  {1031, 270, 521, -1.7, 0.3},
    };
    for (int i = 0; i < MESH_COUNT(shapes); i++)
        run_trial(i % 2 ? MESH_F64 : MESH_F32, shapes[i], (method){.spacing = ALIGNED});
}

/* A sound 4x4x4 product whose A, B and C fill one buffer. */
static mesh_product sound_product(void)
{
    float numbers[48];
    for (int i = 0; i < MESH_COUNT(numbers); i++)
        numbers[i] = 1;
    mesh_buffer *all = upload(numbers, sizeof numbers);
    return (mesh_product){MESH_F32,        4, 4, 4, 1, 0, {all, 0, 4}, {all, 16, 4}, {all, 32, 4},
                          .tile = odd_tile};
}

static float first_output(const mesh_product *product)
{
    float value = 0;
    mesh_copy first = mesh_copy_run(product->c.offset * sizeof value, sizeof value);
    assert_ok(mesh_buffer_read(product->c.buffer, first, &value));
    return value;
}

TEST(preparing_computes_nothing)
{
    mesh_product product = sound_product();
    assert_ok(mesh_device_gemm_prepare(test_device, &product));
    assert_true(first_output(&product) == 1);

    size_t held = test_info->held_bytes;
    assert_ok(mesh_device_gemm(test_device, &product));
    assert_true(first_output(&product) == 4);
    assert_int_equal(test_info->held_bytes, held);
    mesh_buffer_free(product.c.buffer);
}

#define assert_spoiled_by(change, words)                                             \
    do {                                                                             \
        mesh_product p = sound;                                                      \
        change;                                                                      \
        assert_refused(mesh_device_gemm(test_device, &p), MESH_ERR_ARGUMENT, words); \
    } while (0)

TEST(bad_views_are_refused)
{
    mesh_device *other = NULL;
    mesh_buffer *foreign = NULL;
    assert_ok(mesh_device_open("cpu", NULL, &other));
    assert_ok(mesh_buffer_create(other, MESH_MEMORY_DEVICE, 1024, &foreign));
    const mesh_product sound = sound_product();

    assert_spoiled_by(p.type = (mesh_type)2, "2 is not an element type");
    assert_spoiled_by(p.type = MESH_F64, "does not fit its buffer of 24 elements");
    assert_spoiled_by(p.k = -1, "cannot be 4x4x-1");
    assert_spoiled_by(p.m = INT64_MAX, "A (9223372036854775807 x 4");
    assert_spoiled_by(p.a.buffer = NULL, "A is not in the memory of");
    assert_spoiled_by(p.b.buffer = foreign, "B is not in the memory of");
    assert_spoiled_by(p.a.ld = 3, "A has leading dimension 3, and needs at least 4");
    assert_spoiled_by(p.b.ld = -4, "B has leading dimension -4");
    assert_spoiled_by(p.b.ld = INT64_MAX, "does not fit");
    assert_spoiled_by(p.a.offset = -1, "A (4 x 4, offset -1");
    assert_spoiled_by(p.a.offset = INT64_MAX, "does not fit");
    assert_spoiled_by(p.c.offset++, "C (4 x 4, offset 33");
    assert_spoiled_by(p.c.ld++, "C (4 x 4, offset 32, leading dimension 5)");
    assert_spoiled_by((p.carried = p.c, p.carried.offset++), "carried sums (4 x 4, offset 33");
    assert_spoiled_by((p.carried = p.c, p.carried.transposed = true), "the orientation of C");

    assert_true(first_output(&sound) == 1);
    mesh_buffer_free(sound.c.buffer);
    mesh_buffer_free(foreign);
    mesh_device_close(other);
}

TEST(impossible_tiles_are_refused)
{
    static const mesh_tile_shape tiles[] = {
        {0, 8, 8},
        {8, 8, 0},
        {8, -8, 8},
        {MESH_TILE_MAX_SIDE + 1, 1, 1},
        {MESH_TILE_MAX_SIDE, MESH_TILE_MAX_OUTPUTS / MESH_TILE_MAX_SIDE + 1, 1},
        {8, 8, MESH_TILE_MAX_SLAB / 16 + 1},
        {INT32_MAX, INT32_MAX, INT32_MAX},
    };
    const mesh_product sound = sound_product();
    for (int i = 0; i < MESH_COUNT(tiles); i++)
        assert_spoiled_by(p.tile = tiles[i], "is impossible");
    mesh_buffer_free(sound.c.buffer);
}

TEST(a_tile_must_fit_shared_memory)
{
    mesh_device_info tiny = {.backend = MESH_OPENCL, .units = 1, .shared_bytes = 1024};
    mesh_product product = {MESH_F32, 4, 4, 4, .tile = {100, 100, 10}};
    mesh_kernel_spec spec = {0};
    int64_t tiles = 0;
    assert_refused(mesh_tile_prepare(&tiny, &product, &spec, &tiles), MESH_ERR_ARGUMENT,
                   "bytes of shared memory");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_and_empty_sizes_follow_the_rules),
        cmocka_unit_test(sums_may_pause_after_any_term),
        cmocka_unit_test(dense_vectors_may_lie_either_way),
        cmocka_unit_test(the_callers_mode_is_ignored_and_kept),
        cmocka_unit_test(large_products_stay_inside_their_edges),
        cmocka_unit_test(preparing_computes_nothing),
        cmocka_unit_test(bad_views_are_refused),
        cmocka_unit_test(impossible_tiles_are_refused),
        cmocka_unit_test(a_tile_must_fit_shared_memory),
    };
    return run_on_device(argc == 2 ? argv[1] : NULL, tests, MESH_COUNT(tests));
}
