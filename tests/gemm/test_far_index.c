/* test_far_index DEVICE: elements past number 2^31, in a buffer of over 8 GiB. */
#include "kernels/gemm/gemm.h"
#include "ref/ref.h"
#include "tests/support/harness.h"
#include "tests/support/numbers.h"

enum { MOST_SIDE = 68 };
static const int64_t far = (int64_t)1 << 31;

/* Square A, B and C lie side by side in rows that are `ld` apart. C also holds carried sums. */
static void check(mesh_buffer *buffer, int side, int64_t offset, int64_t ld, bool transposed,
                  mesh_tile_shape tile)
{
    static float want[3 * MOST_SIDE * MOST_SIDE], got[MESH_COUNT(want)];
    int width = 3 * side;
    for (int i = 0; i < side * width; i++)
        want[i] = (float)draw(MESH_F32, WIDE, 1, i);
    size_t row_bytes = width * sizeof(float);
    mesh_copy rows = {offset * sizeof(float), row_bytes, side, ld * sizeof(float), row_bytes};
    assert_ok(mesh_buffer_write(buffer, rows, want));

    mesh_view a = {buffer, offset, ld, transposed}, b = {buffer, offset + side, ld, transposed};
    mesh_view c = {buffer, offset + 2 * side, ld};
    mesh_product product = {MESH_F32, side, side, side, 1, 0, a, b, c, c, tile};
    assert_ok(mesh_device_gemm(test_device, &product));
    assert_ok(mesh_buffer_read(buffer, rows, got));

    int64_t down = transposed ? 1 : width, across = transposed ? width : 1;
    mesh_ref_continue(MESH_F32, side, side, side, (mesh_ref_matrix){want, down, across},
                      (mesh_ref_matrix){want + side, down, across},
                      (mesh_ref_matrix){want + 2 * side, width, 1});
    assert_same_bits("A, B and C", MESH_F32, got, want, side * width);
}

TEST(indices_do_not_wrap)
{
    const struct {
        int side;
        int64_t offset, ld;
    } places[] = {{MOST_SIDE, 0, far / 64}, {3, 0, far / 2 + 1}, {2, 0, far + 4}, {9, far + 1, 27}};
    static const mesh_tile_shape tiles[] = {{0}, {64, 64, 16}, {7, 5, 3}};

    /* Pinned memory is not cleared, so the cpu touches only the pages that it uses. */
    mesh_memory memory = test_info->backend == MESH_CPU ? MESH_MEMORY_PINNED : MESH_MEMORY_DEVICE;
    mesh_buffer *buffer = NULL;
    assert_ok(
        mesh_buffer_create(test_device, memory, far / 64 * MOST_SIDE * sizeof(float), &buffer));
    for (int i = 0; i < MESH_COUNT(places); i++)
        for (int t = 0; t < 2 * MESH_COUNT(tiles); t++)
            check(buffer, places[i].side, places[i].offset, places[i].ld, t % 2, tiles[t / 2]);
    mesh_buffer_free(buffer);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(indices_do_not_wrap)};
    return run_on_device(argc == 2 ? argv[1] : NULL, tests, MESH_COUNT(tests));
}
