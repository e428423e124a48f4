/*
 * cmocka under mpirun. Every rank runs every test, and `require` is collective, so that all ranks
 * leave a failed test together and none waits for ever. Rank 0 reports.
 */
#ifndef MESH_TESTS_MESH_HARNESS_H
#define MESH_TESTS_MESH_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "mesh/gemm.h"
#include "ref/ref.h"
#include "rt/util.h"

#define UNUSED __attribute__((unused))

/** A mesh of MPI_COMM_WORLD with equal weights, and this process's place in it. */
extern mesh_ranks *world;
extern int rank, ranks;

/** Starts MPI, opens `world` and runs the tests. Returns the exit status. */
int run_on_every_rank(const struct CMUnitTest *tests, size_t count);

/** Returns this rank's turn of MESH_TEST_DEVICES, a list such as "cpu,opencl". */
const char *test_device(void);

mesh_ranks *open_mesh(MPI_Comm comm, double weight);

/** Names the table row or the step that later failures belong to. */
void now_testing(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** Fails the test on all ranks, with a printf-style message, unless the condition holds on all. */
#define require(condition, ...) require_at(__FILE__, __LINE__, condition, __VA_ARGS__)
void require_at(const char *file, int line, bool holds, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#define require_true(condition) require(condition, "%s is false", #condition)
#define require_ok(call) require((call) == MESH_OK, "%s: %s", #call, mesh_error())

/** Requires one status and one message, which holds `words`, on all ranks. */
#define require_error(call, want, words) require_error_at(__FILE__, __LINE__, call, want, words)
void require_error_at(const char *file, int line, mesh_status got, mesh_status want,
                      const char *words);

/** A sharded matrix, and on every rank's host the whole of what it should hold. */
typedef struct twin {
    mesh_ranks *mesh;
    mesh_matrix *matrix;
    mesh_matrix_info info;
    char *host;
} twin;

/** Fills both with seeded values of mixed signs and exponents, whose sums depend on the order. */
twin twin_make(mesh_ranks *mesh, mesh_matrix_info info, uint64_t seed);
void twin_free(twin x);

void twin_set_all(twin x, double value);
void twin_set_on_host(twin x, int64_t index, double value);
char *twin_at(twin x, int64_t row, int64_t col);
mesh_window twin_share(twin x);

/** Requires that each rank's share has the bits of the host's copy. */
#define require_twins_equal(x) require_twins_equal_at(__FILE__, __LINE__, x)
void require_twins_equal_at(const char *file, int line, twin x);

/** Returns the grid with as many rows as can be, up to `most_rows`. */
mesh_grid grid_of(const mesh_ranks *mesh, int most_rows);

/** Returns the tile to multiply with: all zeros, unless PoCL would have to compile each choice. */
mesh_tile_shape test_tile(const mesh_ranks *mesh);

#endif
