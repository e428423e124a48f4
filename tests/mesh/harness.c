#include "tests/mesh/harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ref/scalar.h"

mesh_ranks *world;
int rank, ranks;
static char subject[256];

const char *test_device(void)
{
    static char name[64];
    const char *list = getenv("MESH_TEST_DEVICES");
    if (!list) return "cpu";
    const char *at = list;
    for (int i = 0; i < rank; i++)
        at = strchr(at, ',') ? strchr(at, ',') + 1 : list;
    snprintf(name, sizeof name, "%.*s", (int)strcspn(at, ","), at);
    return name;
}

mesh_ranks *open_mesh(MPI_Comm comm, double weight)
{
    mesh_ranks *mesh = NULL;
    require_ok(mesh_open(comm, &(mesh_options){test_device(), weight}, &mesh));
    return mesh;
}

static int open_world(void **state UNUSED)
{
    world = open_mesh(MPI_COMM_WORLD, 1);
    return 0;
}

int run_on_every_rank(const struct CMUnitTest *tests, size_t count)
{
    MPI_Comm comm = MPI_COMM_NULL;
    if (mesh_start_mpi(&comm, &rank) != MESH_OK || comm == MPI_COMM_NULL) {
        fputs("run this test under mpirun\n", stderr);
        return EXIT_FAILURE;
    }
    MPI_Comm_size(comm, &ranks);
    if (rank > 0) setenv("CMOCKA_MESSAGE_OUTPUT", "SUBUNIT", true); /* all on standard output */
    if (rank > 0 && !freopen("/dev/null", "w", stdout)) return EXIT_FAILURE;

    int failures = _cmocka_run_group_tests("mesh", tests, count, open_world, NULL);
    mesh_close(world);
    mesh_stop_mpi();
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

void now_testing(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject, sizeof subject, format, arguments);
    va_end(arguments);
}

void require_at(const char *file, int line, bool holds, const char *format, ...)
{
    int first = holds ? ranks : rank;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == ranks) return;

    char message[MESH_ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    MPI_Bcast(message, sizeof message, MPI_CHAR, first, MPI_COMM_WORLD);
    if (rank == 0) print_error("rank %d of %d [%s]: %s\n", first, ranks, subject, message);
    *subject = '\0';
    _fail(file, line);
}

void require_error_at(const char *file, int line, mesh_status got, mesh_status want,
                      const char *words)
{
    char first[MESH_ERROR_BYTES];
    snprintf(first, sizeof first, "%s", mesh_error());
    MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD);
    require_at(file, line, got == want && strstr(mesh_error(), words),
               "status %d \"%s\", want %d with \"%s\"", got, mesh_error(), want, words);
    require_at(file, line, !strcmp(first, mesh_error()), "\"%s\", but on rank 0 \"%s\"",
               mesh_error(), first);
}

char *twin_at(twin x, int64_t row, int64_t col)
{
    return x.host + (row * x.info.cols + col) * mesh_type_size(x.info.type);
}

mesh_window twin_share(twin x)
{
    return mesh_matrix_share(x.matrix, mesh_rank(x.mesh));
}

void twin_set_on_host(twin x, int64_t index, double value)
{
    if (x.info.type == MESH_F64)
        ((double *)x.host)[index] = value;
    else
        ((float *)x.host)[index] = (float)value;
}

static void upload(twin x)
{
    mesh_window own = twin_share(x);
    require_ok(mesh_matrix_write(x.matrix, own, twin_at(x, own.row, own.col), x.info.cols));
}

twin twin_make(mesh_ranks *mesh, mesh_matrix_info info, uint64_t seed)
{
    twin x = {mesh, NULL, info, calloc(info.rows * info.cols + 1, mesh_type_size(info.type))};
    require_ok(mesh_matrix_create(mesh, info, &x.matrix));
    for (int64_t i = 0; i < info.rows * info.cols; i++) {
        int exponent = (int)(mesh_random_bits(seed, 1, i) % 17) - 8;
        twin_set_on_host(x, i, ldexp(mesh_random_value(seed, 0, i), exponent) / 3);
    }
    upload(x);
    return x;
}

void twin_set_all(twin x, double value)
{
    for (int64_t i = 0; i < x.info.rows * x.info.cols; i++)
        twin_set_on_host(x, i, value);
    upload(x);
}

void twin_free(twin x)
{
    mesh_matrix_free(x.matrix);
    free(x.host);
}

void require_twins_equal_at(const char *file, int line, twin x)
{
    mesh_window own = twin_share(x);
    size_t size = mesh_type_size(x.info.type);
    char *share = malloc(own.rows * own.cols * size + 1);
    require_ok(mesh_matrix_read(x.matrix, own, share, own.cols));

    unsigned long long got = 0, want = 0;
    long long row = 0, col = 0;
    for (int64_t i = 0; i < own.rows * own.cols && got == want; i++) {
        row = own.row + i / own.cols;
        col = own.col + i % own.cols;
        memcpy(&got, share + i * size, size);
        memcpy(&want, twin_at(x, row, col), size);
    }
    free(share);
    require_at(file, line, got == want, "(%lld, %lld) is %#llx, want %#llx", row, col, got, want);
}

mesh_grid grid_of(const mesh_ranks *mesh, int most_rows)
{
    int rows = most_rows;
    while (mesh_size(mesh) % rows)
        rows--;
    return (mesh_grid){rows, mesh_size(mesh) / rows};
}

mesh_tile_shape test_tile(const mesh_ranks *mesh)
{
    /* Odd sides never allow wide copies, so one kernel serves every alignment. */
    const mesh_device_info *device = &mesh_describe(mesh, mesh_rank(mesh))->device;
    bool is_pocl = device->backend == MESH_OPENCL && !device->is_gpu;
    return is_pocl ? (mesh_tile_shape){7, 5, 3} : (mesh_tile_shape){0};
}
