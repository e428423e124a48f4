/* Files that all ranks read and write. tests/matmul compares the format with NumPy's. */
#include "tests/mesh/harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "mesh/io/npy.h"

static const char path[] = "matrix.npy";
static char folder[64];

static int enter_new_folder(void **state UNUSED)
{
    snprintf(folder, sizeof folder, "/tmp/meshrt-test-XXXXXX");
    require_true(rank > 0 || mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    return chdir(folder);
}

/* Removing the folder fails if a test has left a draft in it. */
static int leave_folder(void **state UNUSED)
{
    MPI_Barrier(MPI_COMM_WORLD);
    require(rank > 0 || (unlink(path) == 0 && rmdir(folder) == 0), "cannot remove %s", folder);
    return 0;
}

static void require_file_holds(twin x)
{
    mesh_npy *file = NULL;
    twin loaded = {world, NULL, {x.info.type, x.info.rows, x.info.cols}, x.host};
    require_ok(mesh_npy_open(path, MESH_AS_ROW, &file));
    require_ok(mesh_matrix_create(world, loaded.info, &loaded.matrix));
    require_ok(mesh_matrix_fill(loaded.matrix, &file->source));
    require_twins_equal(loaded);
    mesh_matrix_free(loaded.matrix);
    mesh_npy_close(file);
}

static void a_saved_matrix_loads_on_another_grid(void **state UNUSED)
{
    const mesh_matrix_info shapes[] = {
        {MESH_F32, 601, 523, grid_of(world, 2)},
        {MESH_F64, 2, 140009, grid_of(world, ranks)},
        {MESH_F32, 301, 3, grid_of(world, 1)},
        {MESH_F32, 0, 3},
    };
    for (int i = 0; i < MESH_COUNT(shapes); i++) {
        now_testing("shape %d", i);
        twin x = twin_make(world, shapes[i], i);
        require_ok(mesh_npy_save(path, x.matrix));
        require_file_holds(x);
        twin_free(x);
    }
}

static void one_ranks_failed_write_keeps_the_earlier_file(void **state UNUSED)
{
    twin earlier = twin_make(world, (mesh_matrix_info){MESH_F32, 3, 3}, 1);
    twin later = twin_make(world, (mesh_matrix_info){MESH_F32, 67, 53}, 2);
    require_ok(mesh_npy_save(path, earlier.matrix));

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    if (rank == ranks - 1) setrlimit(RLIMIT_FSIZE, &(struct rlimit){1024, usual.rlim_max});
    mesh_status status = mesh_npy_save(path, later.matrix);
    setrlimit(RLIMIT_FSIZE, &usual);
    require_error(status, MESH_ERR_FILE, "cannot write matrix.npy: File too large");
    require_file_holds(earlier);
    twin_free(earlier);
    twin_free(later);
}

static void any_rank_can_remove_the_drafts_of_a_job(void **state UNUSED)
{
    mesh_draft *kept = NULL, *lost = NULL;
    require_ok(mesh_draft_open(world, path, 1, &kept));
    require_ok(mesh_draft_commit(kept));
    require_ok(mesh_draft_open(world, "lost.npy", 1, &lost));
    if (rank == ranks - 1) mesh_draft_remove_all();
    require_error(mesh_draft_commit(lost), MESH_ERR_FILE, "lost.npy: No such file");
    mesh_draft_close(kept);
    mesh_draft_close(lost);
}

/* The file is sparse, so its 20 GB take no room. */
static void elements_past_2_to_the_32_are_found(void **state UNUSED)
{
    enum { SIDE = 70001 };
    const float corner[] = {1, 2, 3}, want[] = {0, 0, 0, 1, 2, 3};
    char header[MESH_NPY_WRITTEN_HEADER];
    mesh_npy_format_header(MESH_F32, (mesh_npy_shape){2, {SIDE, SIDE}}, header);
    off_t end = sizeof header + sizeof(float) * SIDE * SIDE;
    int out = open(path, O_WRONLY | O_CREAT, 0600);
    require_true(pwrite(out, header, sizeof header, 0) == sizeof header &&
                 pwrite(out, corner, sizeof corner, end - sizeof corner) == sizeof corner);
    close(out);

    mesh_npy *file = NULL;
    float narrow[6];
    double wide[6];
    const mesh_window window = {SIDE - 2, SIDE - 3, 2, 3};
    require_ok(mesh_npy_open(path, MESH_AS_ROW, &file));
    require_ok(file->source.read(&file->source, window, MESH_F32, narrow));
    require_ok(file->source.read(&file->source, window, MESH_F64, wide));
    for (int i = 0; i < MESH_COUNT(want); i++)
        require_true(narrow[i] == want[i] && wide[i] == want[i]);
    mesh_npy_close(file);
}

static void a_file_that_shrinks_is_an_error(void **state UNUSED)
{
    twin x = twin_make(world, (mesh_matrix_info){MESH_F32, 67, 53}, 1);
    mesh_npy *file = NULL;
    require_ok(mesh_npy_save(path, x.matrix));
    require_ok(mesh_npy_open(path, MESH_AS_ROW, &file));
    require_true(truncate(path, mesh_npy_file_bytes(x.matrix) - 1) == 0);
    require_error(mesh_matrix_fill(x.matrix, &file->source), MESH_ERR_FILE,
                  "matrix.npy: the file shrank");
    mesh_npy_close(file);
    twin_free(x);
}

#define in_new_folder(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        in_new_folder(a_saved_matrix_loads_on_another_grid),
        in_new_folder(one_ranks_failed_write_keeps_the_earlier_file),
        in_new_folder(any_rank_can_remove_the_drafts_of_a_job),
        in_new_folder(elements_past_2_to_the_32_are_found),
        in_new_folder(a_file_that_shrinks_is_an_error),
    };
    return run_on_every_rank(tests, MESH_COUNT(tests));
}
