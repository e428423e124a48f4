/*
 * No tile and no layout changes a bit. Each test is one kernel: a type, a tile and a layout.
 *
 *     test_tiles DEVICE [EXTENT [I/N]]
 *
 * I/N takes every Nth test from number I, counted from 0, so that N processes share the compiling.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ref/scalar.h"
#include "tests/gemm/trial.h"
#include "tests/support/harness.h"

enum { LAYOUTS = 8, RANDOM_SHAPES = 24, MOST_TESTS = 1024 };

/* Each digest is mesh_ref's. Users keep digests, so one that changes here breaks theirs. */
static const struct {
    problem what;
    const char *digests[2]; /* f32, f64 */
} pinned[] = {
    {{261, 259, 83, 1, 0, WIDE, 1},
     {"430c97cf59b643d1c7964dcda558a50f1171b1f713861f1980ef85a8a924e855",
      "f13463da3d0545c0bca7cc731f275b610c03ac18716b4afa52c1b8c1eae67a37"}},
    {{67, 45, 133, -1.7, 0.3, WIDE, 2},
     {"23a9fb4e6f67d8ecb1d4ffae80d60334839c55b7cbf0ead048c469376f0110e3",
      "79d6d7b660899360470da8c4f7be3bbe46fb5de32715ab80aedd10d09a429491"}},
    {{70, 1, 1543, 1, 0, WIDE, 3},
     {"1fddb73aa0bddd62b09678f02b2b6870833108d711d42932c2bde0a68938f7ed",
      "584c1f77557056d00a491ef113e623c25f3de0317aa252e4085d8eb2836d50cd"}},
    {{1, 70, 1543, 1, 1, WIDE, 4},
     {"847baff51262901b1402356fc6b99538623da0e46f3bba0112f71a7ca3897b57",
      "63d4efc0200f252a2639e2208757f9a706822ade20269752a8cdfdb10fda1804"}},
    {{37, 3, 1100, 1, 0, WIDE, 5},
     {"611c7d2119b396223e95f64cc135f2246da0a1574dd7a8d75a0a2b6fccb6e86d",
      "8a347b306811239989b7ff137007085bcc1d8c86a63ffdab5df8270e1267b408"}},
    {{37, 41, 19, 0.75, -1.25, SUBNORMAL, 6},
     {"cf37b457c2358bd30f654468b903da2e0ee73e9310207e0fac86d3e544941eca",
      "0cb45fa1f441106d48e00f77b2e47e7547736401dc5865c5146611785f305405"}},
    {{37, 41, 19, -1, 1, ZEROS, 7},
     {"4935cdeadb7b9d299d8f589f12a02ffaaeaca5705ab5f35062ab5cf77ddc4306",
      "a45e623c69a26667d3e8df8b72fd55b93f7bb25f234b4fc1213341b7d4da9648"}},
    {{37, 41, 19, 1, 0.5, SPECIAL, 8},
     {"ba414bccdb81f11a3fb190eddecf517266d850ed9b514f559ec37cd9384807e7",
      "10b9a48f11a68ec18e4ed7a36259d85cb8a42bb905d8212977d80bf4ad4dbef8"}},
};

typedef struct setup {
    char name[64];
    mesh_type type;
    method how;
    uint64_t seed;
} setup;

/* Returns the seed's next number from `low` to `high`. */
static int64_t roll(uint64_t *seed, int64_t low, int64_t high)
{
    return low + mesh_random_bits((*seed)++, 0, 0) % (high - low + 1);
}

/* Favours 1, a few, and sizes within one of a whole number of tiles. */
static int64_t random_size(uint64_t *seed, int tile_side, int most_tiles)
{
    int64_t side = tile_side ? tile_side : 32;
    int64_t choices[] = {1, roll(seed, 2, 8), roll(seed, 1, most_tiles * side), 0};
    choices[3] = side * roll(seed, 1, most_tiles);
    choices[3] += roll(seed, side > 1 ? -1 : 0, 1);
    return choices[roll(seed, 0, 3)];
}

/* A transposed C is computed as B' A', so this layout runs the kernel that is already compiled. */
static method mirrored(method how)
{
    method mirror = how;
    mirror.a_transposed = !how.b_transposed;
    mirror.b_transposed = !how.a_transposed;
    mirror.c_transposed = true;
    return mirror;
}

static void run_random_shape(const setup *s, uint64_t seed)
{
    static const double alphas[] = {1, -1, 0.3}, betas[] = {0, 0, 1, -2.6};
    problem what = {.seed = seed};
    what.m = random_size(&seed, s->how.tile.m, 2);
    what.n = random_size(&seed, s->how.tile.n, 2);
    what.k = random_size(&seed, s->how.tile.k, 6);
    what.alpha = alphas[roll(&seed, 0, MESH_COUNT(alphas) - 1)];
    what.beta = betas[roll(&seed, 0, MESH_COUNT(betas) - 1)];

    method how = roll(&seed, 0, 1) ? mirrored(s->how) : s->how;
    if (roll(&seed, 0, 1)) how.pause = roll(&seed, 0, what.k - 1) / 4 * 4; /* keeps alignment */
    run_trial(s->type, what, how);
}

static void gives_the_pinned_and_random_bits(void **state)
{
    const setup *s = *state;
    for (int i = 0; i < MESH_COUNT(pinned); i++) {
        digest got = run_trial(s->type, pinned[i].what, s->how);
        assert_string_equal(got.text, pinned[i].digests[s->type]);
    }
    for (uint64_t i = 0; i < RANDOM_SHAPES; i++)
        run_random_shape(s, s->seed << 32 | i << 16);
}

/* A whole tile and a ragged one, with enough slabs to refill a stage, and a ragged last one. */
static void gives_the_bits_of_two_tiles(void **state)
{
    const setup *s = *state;
    mesh_tile_shape tile = s->how.tile.m ? s->how.tile : (mesh_tile_shape){8, 8, 8};
    problem what = {tile.m, tile.n, 4 * tile.k + 1, -1.7, 0.3, WIDE, s->seed};
    if (tile.m > tile.n)
        what.m++;
    else
        what.n++;
    run_trial(s->type, what, s->how);
}

/* Compiling takes most of the time, so by default the tiles take the layouts in turn. */
static const struct extent {
    const char *name;
    int layouts_per_tile;
    CMUnitTestFunction test;
} extents[] = {
    {"turns", 1, gives_the_pinned_and_random_bits},
    {"all", LAYOUTS, gives_the_pinned_and_random_bits},
    {"small", 1, gives_the_bits_of_two_tiles}, /* for a simulator or a race checker */
    {"small-all", LAYOUTS, gives_the_bits_of_two_tiles},
};

/* The automatic choice, two shapes that a user might name, then every tuned shape. */
static bool tile_number(mesh_type type, int index, mesh_tile_shape *tile_out)
{
    static const mesh_tile_shape named[] = {{0}, {64, 64, 16}, {7, 5, 3}};
    if (index >= MESH_COUNT(named))
        return mesh_tile_variant(type, index - MESH_COUNT(named), tile_out);
    *tile_out = named[index];
    return true;
}

static setup setup_number(int number, mesh_type type, mesh_tile_shape tile)
{
    bool a = number & 1, b = number & 2, unaligned = number & 4;
    setup s = {"", type, {tile, a, b, .spacing = unaligned ? UNALIGNED : ALIGNED}, number};
    snprintf(s.name, sizeof s.name, "%d: %s, tile %dx%dx%d, A%s B%s, %saligned", number,
             mesh_type_name(type), tile.m, tile.n, tile.k, a ? "'" : "", b ? "'" : "",
             unaligned ? "un" : "");
    return s;
}

static int run_share(const char *device, const struct extent *extent, long share, long shares)
{
    static setup setups[MOST_TESTS];
    static struct CMUnitTest tests[MOST_TESTS];
    int number = 0, count = 0;
    mesh_tile_shape tile;
    for (mesh_type type = MESH_F32; type <= MESH_F64; type++)
        for (int index = 0; tile_number(type, index, &tile); index++)
            for (int turn = 0; turn < extent->layouts_per_tile; turn++, number++) {
                if (number % shares != share) continue;
                assert_in_range(count, 0, MOST_TESTS - 1);
                setup *s = &setups[count];
                *s = setup_number(number, type, tile);
                tests[count++] = (struct CMUnitTest){s->name, extent->test, .initial_state = s};
            }
    return run_on_device(device, tests, count);
}

int main(int argc, char **argv)
{
    char *slash = NULL;
    long share = strtol(argc > 3 ? argv[3] : "0/1", &slash, 10);
    long shares = *slash == '/' ? strtol(slash + 1, NULL, 10) : 0;
    for (int i = 0; i < MESH_COUNT(extents) && 0 <= share && share < shares; i++)
        if (argc < 3 || !strcmp(argv[2], extents[i].name))
            return run_share(argv[1], &extents[i], share, shares);
    fputs("usage: test_tiles DEVICE [turns|all|small|small-all [I/N]]\n", stderr);
    return 2;
}
