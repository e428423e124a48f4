/* A mesh and its matrices: shares, copies, digests and agreed errors. */
#include "tests/mesh/harness.h"

#include <math.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ref/scalar.h"

/* Data moves in pieces of 1 MiB: the last two take several, and one has rows longer than that. */
static const mesh_matrix_info shapes[] = {
    {MESH_F32, 0, 5},   {MESH_F32, 5, 0},     {MESH_F64, 1, 1},      {MESH_F32, 2, 3},
    {MESH_F64, 67, 53}, {MESH_F32, 601, 523}, {MESH_F64, 2, 140009},
};

/* Runs the test on a twin of every shape, on a flat, a squarish and an upright grid. */
static void for_every_matrix(void (*test)(twin x))
{
    const int most_rows[] = {1, 2, ranks};
    for (int i = 0; i < MESH_COUNT(shapes); i++)
        for (int j = 0; j < MESH_COUNT(most_rows); j++) {
            mesh_matrix_info info = shapes[i];
            info.grid = grid_of(world, most_rows[j]);
            now_testing("shape %d on grid %dx%d", i, info.grid.rows, info.grid.cols);
            twin x = twin_make(world, info, i);
            test(x);
            twin_free(x);
        }
}

static void try_shares(twin x)
{
    int64_t elements = 0;
    for (int i = 0; i < ranks; i++) {
        mesh_window share = mesh_matrix_share(x.matrix, i);
        bool is_apart = true;
        for (int j = 0; j < i; j++)
            is_apart &=
                mesh_window_is_empty(mesh_window_overlap(share, mesh_matrix_share(x.matrix, j)));
        require_true(is_apart);
        elements += share.rows * share.cols;
    }
    require_true(elements == x.info.rows * x.info.cols);
    require_twins_equal(x);
}

static void shares_cover_a_matrix_and_hold_what_was_written(void **state UNUSED)
{
    for_every_matrix(try_shares);
}

static void try_gather(twin x)
{
    enum { GAP = 3, GUARD = 0xA5 };
    mesh_window window = {x.info.rows / 5, x.info.cols / 50};
    window.rows = x.info.rows - window.row;
    window.cols = x.info.cols - 2 * window.col;
    size_t size = mesh_type_size(x.info.type), pitch = (window.cols + GAP) * size;
    size_t bytes = (window.rows + 1) * pitch;
    char *got = memset(malloc(bytes), GUARD, bytes), *want = memset(malloc(bytes), GUARD, bytes);
    int root = ranks - 1;
    for (int64_t i = 0; i < window.rows && rank == root; i++)
        memcpy(want + i * pitch, twin_at(x, window.row + i, window.col), window.cols * size);

    require_ok(mesh_matrix_gather(x.matrix, window, root, got, window.cols + GAP));
    require_true(!memcmp(got, want, bytes));
    free(got);
    free(want);
}

static void gather_brings_a_window_and_nothing_else(void **state UNUSED)
{
    for_every_matrix(try_gather);
}

static void try_digest(twin x)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];
    SHA256((unsigned char *)x.host, twin_at(x, x.info.rows, 0) - x.host, hash);
    mesh_digest got, want;
    for (size_t i = 0; i < sizeof hash; i++)
        snprintf(want.text + 2 * i, 3, "%02x", hash[i]);
    require_ok(mesh_matrix_digest(x.matrix, &got));
    require(!strcmp(got.text, want.text), "%s, want %s", got.text, want.text);
}

static void a_digest_is_the_sha256_of_the_rows(void **state UNUSED)
{
    for_every_matrix(try_digest);
}

static void try_fill(twin x)
{
    mesh_random_source random = mesh_random(x.info.rows, x.info.cols, 42, 7);
    random.source.by_columns = x.info.grid.rows == 1; /* a hint, which changes only the order */
    require_ok(mesh_matrix_fill(x.matrix, &random.source));
    for (int64_t i = 0; i < x.info.rows * x.info.cols; i++)
        twin_set_on_host(x, i, mesh_random_value(42, 7, i));
    require_twins_equal(x);
}

static void fill_gives_each_element_its_own_value(void **state UNUSED)
{
    for_every_matrix(try_fill);
}

static void a_new_matrix_is_zeros(void **state UNUSED)
{
    twin x = twin_make(world, (mesh_matrix_info){MESH_F32, 67, 53}, 1);
    mesh_matrix_free(x.matrix); /* its memory is likely to come back */
    require_ok(mesh_matrix_create(world, x.info, &x.matrix));
    memset(x.host, 0, twin_at(x, x.info.rows, 0) - x.host);
    require_twins_equal(x);
    twin_free(x);
}

static void shares_follow_the_weights(void **state UNUSED)
{
    mesh_ranks *mesh = open_mesh(MPI_COMM_WORLD, rank ? rank + 1 : 0); /* 0 then means 1 */
    twin x = twin_make(mesh, (mesh_matrix_info){MESH_F32, 10 * ranks * (ranks + 1) / 2, 1}, 1);
    require_true(twin_share(x).rows == 10 * (rank + 1));
    twin_free(x);
    mesh_close(mesh);
}

static void a_picked_grid_cuts_the_long_side(void **state UNUSED)
{
    const mesh_grid none = {0}, flat = {1, ranks};
    require_true(mesh_pick_grid(world, 100000, 2, none).rows == ranks);
    require_true(mesh_pick_grid(world, 2, 100000, none).cols == ranks);
    require_true(mesh_pick_grid(world, 8400, 8400, none).cols == (ranks == 4 ? 2 : 1));
    require_true(mesh_pick_grid(world, 8400, 8400, flat).cols == ranks);
    require_true(mesh_pick_grid(world, 8400, 1, flat).cols == 1);
}

static void every_rank_knows_the_others(void **state UNUSED)
{
    require_true(mesh_rank(world) == rank && mesh_size(world) == ranks);
    require_true(!strcmp(mesh_transport(world), "ucx"));
    const mesh_device_info *own = mesh_device_describe(mesh_own_device(world));
    require_true(!strncmp(own->name, test_device(), strlen(test_device())));
    for (int other = 0; other < ranks; other++) {
        mesh_device_info theirs = *own;
        MPI_Bcast(&theirs, sizeof theirs, MPI_BYTE, other, MPI_COMM_WORLD);
        require_true(!strcmp(mesh_describe(world, other)->device.name, theirs.name));
    }
}

static void the_lowest_rank_that_fails_speaks_for_all(void **state UNUSED)
{
    require_error(mesh_agree(world, MESH_FAIL(MESH_ERR_FILE, "alike")), MESH_ERR_FILE, "alike");
    require_true(!strcmp(mesh_error(), "alike"));

    int first = ranks / 2;
    char named[128];
    snprintf(named, sizeof named, "rank %d on %s: mine", first, mesh_describe(world, first)->host);
    mesh_status own = rank == first  ? MESH_FAIL(MESH_ERR_DEVICE, "mine")
                      : rank > first ? MESH_FAIL(MESH_ERR_FILE, "later")
                                     : MESH_OK;
    require_error(mesh_agree(world, own), MESH_ERR_DEVICE, ranks > 1 ? named : "mine");
}

static void one_ranks_bad_options_fail_the_opening_on_all(void **state UNUSED)
{
    const struct {
        const char *words;
        mesh_status status;
        mesh_options options;
    } mistakes[] = {
        {"unknown device 'abacus'", MESH_ERR_ARGUMENT, {"abacus"}},
        {"device cpu:9 is missing", MESH_ERR_DEVICE, {"cpu:9"}},
        {"cannot be -1", MESH_ERR_ARGUMENT, {"cpu", .weight = -1}},
        {"cannot be nan", MESH_ERR_ARGUMENT, {"cpu", .weight = NAN}},
        {"needs on_silence", MESH_ERR_ARGUMENT, {"cpu", .timeout = 1}},
    };
    for (int i = 0; i < MESH_COUNT(mistakes); i++) {
        mesh_options options = rank == ranks - 1 ? mistakes[i].options : (mesh_options){"cpu"};
        mesh_ranks *mesh = NULL;
        require_error(mesh_open(MPI_COMM_WORLD, &options, &mesh), mistakes[i].status,
                      mistakes[i].words);
        require_true(mesh == NULL);
    }
}

static void impossible_matrices_are_refused(void **state UNUSED)
{
    const struct {
        const char *words;
        mesh_status status;
        mesh_matrix_info info;
    } mistakes[] = {
        {"not an element type", MESH_ERR_ARGUMENT, {(mesh_type)9, 1, 1}},
        {"cannot be -1 x 1", MESH_ERR_ARGUMENT, {MESH_F32, -1, 1}},
        {"2^56 elements", MESH_ERR_ARGUMENT, {MESH_F32, 1LL << 32, 1LL << 32}},
        {"grid 5x5 is impossible", MESH_ERR_ARGUMENT, {MESH_F32, 1, 1, {5, 5}}},
        {"is impossible", MESH_ERR_ARGUMENT, {MESH_F32, 1, 1, {-1, -ranks}}},
        {"memory", MESH_ERR_MEMORY, {MESH_F64, 1 << 24, 1 << 24}},
        {ranks > 1 ? "the ranks differ" : "-1", MESH_ERR_ARGUMENT, {MESH_F32, rank ? 1 : -1, 1}},
    };
    for (int i = 0; i < MESH_COUNT(mistakes); i++) {
        mesh_matrix *matrix = NULL;
        require_error(mesh_matrix_create(world, mistakes[i].info, &matrix), mistakes[i].status,
                      mistakes[i].words);
        require_true(matrix == NULL);
    }
}

static mesh_status read_failing_at_the_end(const mesh_source *source, mesh_window window,
                                           mesh_type type, void *out)
{
    memset(out, 0, window.rows * window.cols * mesh_type_size(type));
    bool is_end =
        mesh_window_contains(window, (mesh_window){source->rows - 1, source->cols - 1, 1, 1});
    return is_end ? MESH_FAIL(MESH_ERR_FILE, "bad sector") : MESH_OK;
}

static void impossible_copies_are_refused(void **state UNUSED)
{
    twin x = twin_make(world, (mesh_matrix_info){MESH_F32, 14, 14}, 1);
    const mesh_window whole = {0, 0, 14, 14}, beyond = {1, 0, 14, 14};
    require_true(mesh_matrix_write(x.matrix, beyond, x.host, 14) == MESH_ERR_ARGUMENT);
    require_true(mesh_matrix_read(x.matrix, twin_share(x), x.host, 1) == MESH_ERR_ARGUMENT);
    require_error(mesh_matrix_gather(x.matrix, beyond, 0, x.host, 14), MESH_ERR_ARGUMENT, "window");
    require_error(mesh_matrix_gather(x.matrix, whole, -1, x.host, 14), MESH_ERR_ARGUMENT,
                  "rank -1");
    require_error(mesh_matrix_gather(x.matrix, whole, 0, x.host, 13), MESH_ERR_ARGUMENT,
                  "13 apart");
    require_twins_equal(x);

    mesh_source source = {14, 14, .read = read_failing_at_the_end};
    require_error(mesh_matrix_fill(x.matrix, &source), MESH_ERR_FILE, "bad sector");
    source.cols++;
    require_error(mesh_matrix_fill(x.matrix, &source), MESH_ERR_ARGUMENT, "14 x 15 cannot fill");
    twin_free(x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_cover_a_matrix_and_hold_what_was_written),
        cmocka_unit_test(gather_brings_a_window_and_nothing_else),
        cmocka_unit_test(a_digest_is_the_sha256_of_the_rows),
        cmocka_unit_test(fill_gives_each_element_its_own_value),
        cmocka_unit_test(a_new_matrix_is_zeros),
        cmocka_unit_test(shares_follow_the_weights),
        cmocka_unit_test(a_picked_grid_cuts_the_long_side),
        cmocka_unit_test(every_rank_knows_the_others),
        cmocka_unit_test(the_lowest_rank_that_fails_speaks_for_all),
        cmocka_unit_test(one_ranks_bad_options_fail_the_opening_on_all),
        cmocka_unit_test(impossible_matrices_are_refused),
        cmocka_unit_test(impossible_copies_are_refused),
    };
    return run_on_every_rank(tests, MESH_COUNT(tests));
}
