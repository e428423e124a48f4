/* mesh_check_product() finds wrong outputs. The sources are zeros, as is a new matrix. */
#include "tests/mesh/harness.h"

#include <string.h>

static mesh_status read_zeros(const mesh_source *source UNUSED, mesh_window window, mesh_type type,
                              void *out)
{
    memset(out, 0, window.rows * window.cols * mesh_type_size(type));
    return MESH_OK;
}

static mesh_status check(const mesh_matrix *c, int64_t k, mesh_check *found)
{
    const mesh_matrix_info *info = mesh_matrix_describe(c);
    mesh_source a = {info->rows, k, .read = read_zeros}, b = {k, info->cols, .read = read_zeros};
    return mesh_check_product(&a, &b, c, found);
}

/* -0 equals +0, so only a comparison of bits sees it. */
static void spoil(mesh_matrix *c, int64_t row, int64_t col)
{
    mesh_window own =
        mesh_window_overlap((mesh_window){row, col, 1, 1}, mesh_matrix_share(c, rank));
    require_ok(mesh_matrix_write(c, own, &(float){-0.0F}, 1));
}

static void a_full_check_counts_mismatches_and_gives_the_first(void **state UNUSED)
{
    mesh_matrix *c = NULL;
    mesh_check found;
    require_ok(
        mesh_matrix_create(world, (mesh_matrix_info){MESH_F32, 300, 270, grid_of(world, 2)}, &c));
    require_ok(check(c, 7, &found));
    require_true(found.checked == 300 * 270 && found.outputs == found.checked && !found.mismatches);

    spoil(c, 299, 0);
    spoil(c, 298, 269);
    require_ok(check(c, 7, &found));
    require_true(found.mismatches == 2 && found.first.row == 298 && found.first.col == 269);
    require_true(found.first.rank == ranks - 1);
    require_true(found.first.got == 0x80000000 && found.first.want == 0);
    mesh_matrix_free(c);
}

static void a_sample_has_the_corners_of_every_share(void **state UNUSED)
{
    const struct {
        int64_t rows, cols;
    } shares[] = {{1024, 1024}, {4, 262144}, {262144, 4}};
    for (int i = 0; i < MESH_COUNT(shares); i++) {
        now_testing("share %d", i);
        mesh_matrix *c = NULL;
        mesh_matrix_info info = {MESH_F32, ranks * shares[i].rows, shares[i].cols, {ranks, 1}};
        require_ok(mesh_matrix_create(world, info, &c));
        mesh_window own = mesh_matrix_share(c, rank);
        for (int corner = 0; corner < 4; corner++)
            spoil(c, own.row + corner / 2 * (own.rows - 1), corner % 2 * (own.cols - 1));

        mesh_check found;
        require_ok(check(c, 2049, &found));
        require_true(found.checked >= 4096 * ranks && found.checked < found.outputs);
        require_true(found.mismatches == 4 * ranks);
        mesh_matrix_free(c);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_check_counts_mismatches_and_gives_the_first),
        cmocka_unit_test(a_sample_has_the_corners_of_every_share),
    };
    return run_on_every_rank(tests, MESH_COUNT(tests));
}
