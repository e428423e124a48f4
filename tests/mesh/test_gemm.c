/* Sharded products have the bits of mesh_ref. */
#include "tests/mesh/harness.h"

#include <math.h>
#include <stdio.h>

#include "ref/scalar.h"

enum { TRANSPOSE_A = 1, TRANSPOSE_B = 2, NAN_IN_C = 4, NAN_IN_A = 8, TINY_A = 16 };
enum { LONG = 30011 }; /* terms: several panels on any grid of several ranks */

typedef struct product {
    const char *name;
    mesh_type type;
    int64_t m, n, k;
    double alpha, beta;
    int flags;
} product;

/* clang-format off */
static const product products[] = {
    /*                                    m    n     k  alpha  beta */
    {"plain",                 MESH_F32,  67,  53,  131,     1,    0},
    {"A transposed",          MESH_F32,  67,  53,  131,     1,    0, TRANSPOSE_A},
    {"B transposed",          MESH_F32,  67,  53,  131,     1,    0, TRANSPOSE_B},
    {"scalars that round",    MESH_F32,  67,  53,  131,   0.1, -0.7},
    {"f64",                   MESH_F64,  67,  53,  131,   0.1, -0.7, TRANSPOSE_A | TRANSPOSE_B},
    {"aligned cuts",          MESH_F32, 515, 521,    5,     1,    1},
    {"subnormal sums",        MESH_F32,  13,  11,   17,     1,    0, TINY_A},
    {"NaN out",               MESH_F32,  13,  11,   17,     1,    0, NAN_IN_A},
    {"beta 0 ignores C",      MESH_F32,  13,  11,   17,    -3,    0, NAN_IN_C},
    {"alpha 0 ignores A",     MESH_F32,  13,  11,   17,     0,  0.3, NAN_IN_A},
    {"alpha rounds to 0",     MESH_F32,  13,  11,   17, 1e-60,  0.3, NAN_IN_A},
    {"no terms",              MESH_F32,  13,  11,    0,     1,  0.3},
    {"no terms, beta 0",      MESH_F32,  13,  11,    0,    -1,    0, NAN_IN_C},
    {"no terms, beta 1",      MESH_F32,  13,  11,    0,     1,    1, NAN_IN_C},
    {"no rows",               MESH_F32,   0,  11,   17,     1,    0},
    {"no columns",            MESH_F32,  13,   0,   17,     1,    0},
    {"empty shares",          MESH_F32,   2,   3,    2,     1,    1},
    {"matrix times vector",   MESH_F32, 301,   1,  257,     1,    0},
    {"vector times matrix",   MESH_F32,   1, 301,  257,     1,    0},
    {"dot product in panels", MESH_F32,   1,   1, 400009,   1,    0},
    {"panels",                MESH_F32,  23,  19, LONG,     1,    0, NAN_IN_C},
    {"panels keep C",         MESH_F32,  23,  19, LONG,   0.1, -0.7, TRANSPOSE_A},
    {"panels of f64",         MESH_F64,  23,  19, LONG,   0.1, -0.7, TRANSPOSE_A | TRANSPOSE_B},
};
/* clang-format on */

/* One panel, and several. */
static const product pair[] = {{"short", MESH_F32, 67, 53, 131, 1, 0},
                               {"long", MESH_F32, 23, 19, LONG, 0.1, -0.7}};

/* The most rows that the grids of A, B and C may have. 0 leaves a grid to the library. */
typedef struct layout {
    int a, b, c;
} layout;

static const layout layouts[] = {{0, 0, 0},  {1, 1, 1},  {99, 99, 99}, {2, 2, 2},
                                 {1, 99, 2}, {99, 1, 1}, {2, 1, 99}};

static twin operand(mesh_ranks *mesh, mesh_matrix_info info, bool transposed, int most_rows,
                    uint64_t seed)
{
    if (transposed) info = (mesh_matrix_info){info.type, info.cols, info.rows};
    if (most_rows) info.grid = grid_of(mesh, most_rows);
    return twin_make(mesh, info, seed);
}

static mesh_ref_matrix on_host(twin x, bool transposed)
{
    return (mesh_ref_matrix){x.host, transposed ? 1 : x.info.cols, transposed ? x.info.cols : 1};
}

/* Multiplies the sharded matrices with mesh_gemm(), and the hosts' copies with mesh_ref. */
static void multiply(const product *p, twin a, twin b, twin c)
{
    bool transpose_a = p->flags & TRANSPOSE_A, transpose_b = p->flags & TRANSPOSE_B;
    require_ok(mesh_gemm(&(mesh_gemm_args){p->alpha, p->beta, a.matrix, b.matrix, c.matrix,
                                           transpose_a, transpose_b, test_tile(c.mesh)}));
    mesh_ref_gemm(p->type, p->m, p->n, p->k, p->alpha, on_host(a, transpose_a),
                  on_host(b, transpose_b), p->beta, on_host(c, false));
}

static void try_product(mesh_ranks *mesh, const product *p, layout grids)
{
    now_testing("%s, layout {%d, %d, %d}", p->name, grids.a, grids.b, grids.c);
    twin a =
        operand(mesh, (mesh_matrix_info){p->type, p->m, p->k}, p->flags & TRANSPOSE_A, grids.a, 1);
    twin b =
        operand(mesh, (mesh_matrix_info){p->type, p->k, p->n}, p->flags & TRANSPOSE_B, grids.b, 2);
    twin c = operand(mesh, (mesh_matrix_info){p->type, p->m, p->n}, false, grids.c, 3);
    if (p->flags & TINY_A) twin_set_all(a, 0x1.8p-138);
    if (p->flags & NAN_IN_A) twin_set_all(a, -NAN);
    if (p->flags & NAN_IN_C) twin_set_all(c, -NAN);
    multiply(p, a, b, c);
    require_twins_equal(c);
    require_twins_equal(a);
    require_twins_equal(b);
    twin_free(a);
    twin_free(b);
    twin_free(c);
}

static void every_product_on_every_layout(void **state UNUSED)
{
    for (int i = 0; i < MESH_COUNT(products); i++)
        for (int j = 0; j < (ranks > 1 ? MESH_COUNT(layouts) : 1); j++)
            try_product(world, &products[i], layouts[j]);
}

/* Sizes below 2^bits, with small ones as likely as large. */
static int64_t draw(uint64_t seed, int field, int bits)
{
    return mesh_random_bits(seed, 0, field) % (2U << mesh_random_bits(seed, 1, field) % bits);
}

static void seeded_shapes_on_seeded_layouts(void **state UNUSED)
{
    for (int seed = 0; seed < 60; seed++) {
        char name[32];
        snprintf(name, sizeof name, "seed %d", seed);
        product p = {
            name,     MESH_F32, 1 + draw(seed, 0, 7), 1 + draw(seed, 1, 7), draw(seed, 2, 14), 0.3,
            seed % 2, seed % 3 /* no transpose, A's or B's */};
        layout grids = {(int)draw(seed, 3, 3), (int)draw(seed, 4, 3), (int)draw(seed, 5, 3)};
        try_product(world, &p, grids);
    }
}

static void weights_change_no_bit(void **state UNUSED)
{
    const double weights[] = {1 + 2.5 * rank, rank % 2 ? 1 : 1e-9};
    for (int i = 0; i < MESH_COUNT(weights); i++) {
        mesh_ranks *mesh = open_mesh(MPI_COMM_WORLD, weights[i]);
        for (int j = 0; j < MESH_COUNT(layouts); j++)
            try_product(mesh, &pair[(i + j) % 2], layouts[j]);
        mesh_close(mesh);
    }
}

static void halves_of_the_world_multiply_apart(void **state UNUSED)
{
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    mesh_ranks *mesh = open_mesh(half, 1);
    MPI_Comm_free(&half); /* the mesh has its own */
    require_true(mesh_size(mesh) == (ranks + 1 - rank % 2) / 2);
    require_true(mesh_rank(mesh) == (ranks - 1 - rank) / 2);
    try_product(mesh, &pair[rank % 2], layouts[0]);
    mesh_close(mesh);
}

static void a_chain_of_products_stays_on_the_devices(void **state UNUSED)
{
    const product step = {"chain", MESH_F32, 61, 61, 61, 0.01, 0.5};
    twin x[3];
    for (int i = 0; i < 3; i++)
        x[i] = operand(world, (mesh_matrix_info){step.type, step.m, step.n}, false, 1 << i, i);
    multiply(&step, x[0], x[0], x[1]); /* A may also be B */
    for (int i = 0; i < 5; i++)
        multiply(&step, x[i % 3], x[(i + 1) % 3], x[(i + 2) % 3]);
    for (int i = 0; i < 3; i++) {
        require_twins_equal(x[i]);
        twin_free(x[i]);
    }
}

static void the_callers_rounding_is_ignored_and_kept(void **state UNUSED)
{
    const product p = {"rounding", MESH_F32, 67, 53, 131, 0.1, -0.7};
    twin a = twin_make(world, (mesh_matrix_info){p.type, p.m, p.k}, 1);
    twin b = twin_make(world, (mesh_matrix_info){p.type, p.k, p.n}, 2);
    twin c = twin_make(world, (mesh_matrix_info){p.type, p.m, p.n}, 3);
    int mode = rank % 2 ? FE_UPWARD : FE_TOWARDZERO;
    fesetround(mode);
    multiply(&p, a, b, c);
    bool is_kept = fegetround() == mode;
    fesetround(FE_TONEAREST);
    require_true(is_kept);
    require_twins_equal(c);
    twin_free(a);
    twin_free(b);
    twin_free(c);
}

static void a_refused_product_leaves_c_as_it_was(void **state UNUSED)
{
    mesh_ranks *other = open_mesh(MPI_COMM_WORLD, 1);
    const mesh_matrix_info square = {MESH_F32, 9, 9};
    twin x[] = {twin_make(world, square, 1), twin_make(world, square, 2),
                twin_make(world, (mesh_matrix_info){MESH_F32, 8, 9}, 3),
                twin_make(world, (mesh_matrix_info){MESH_F64, 9, 9}, 4),
                twin_make(other, square, 5)};
    mesh_matrix *a = x[0].matrix, *c = x[1].matrix;
    bool is_last = rank == ranks - 1;
    const struct {
        const char *words;
        mesh_gemm_args args;
        int least_ranks;
    } mistakes[] = {
        {"9 x 9 times 8 x 9 into 9 x 9", {1, 0, a, x[2].matrix, c}},
        {"different types", {1, 0, a, x[3].matrix, c}},
        {"different meshes", {1, 0, a, x[4].matrix, c}},
        {"C cannot also be A or B", {1, 0, c, a, c}},
        {"NULL", {1, 0, a, NULL, c}},
        {"tile 999x1x1 is impossible", {1, 0, a, a, c, .tile = {is_last ? 999 : 1, 1, 1}}},
        {"the ranks differ", {1, 0, is_last ? NULL : a, a, c}, 2},
        {"the ranks differ", {1, is_last, a, a, c}, 2},
        {"the ranks differ", {1, 0, a, a, c, .transpose_b = is_last}, 2},
    };
    for (int i = 0; i < MESH_COUNT(mistakes); i++) {
        if (ranks < mistakes[i].least_ranks) continue;
        now_testing("mistake %d", i);
        require_error(mesh_gemm(&mistakes[i].args), MESH_ERR_ARGUMENT, mistakes[i].words);
        require_twins_equal(x[1]);
    }
    for (int i = 0; i < MESH_COUNT(x); i++)
        twin_free(x[i]);
    mesh_close(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_product_on_every_layout),
        cmocka_unit_test(seeded_shapes_on_seeded_layouts),
        cmocka_unit_test(weights_change_no_bit),
        cmocka_unit_test(halves_of_the_world_multiply_apart),
        cmocka_unit_test(a_chain_of_products_stays_on_the_devices),
        cmocka_unit_test(the_callers_rounding_is_ignored_and_kept),
        cmocka_unit_test(a_refused_product_leaves_c_as_it_was),
    };
    return run_on_every_rank(tests, MESH_COUNT(tests));
}
