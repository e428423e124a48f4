#include <limits.h>
#include <string.h>

#include "programs/matmul/matmul.h"

enum { MOST_REPEATS = 1000000 };

static mesh_status take_output(void *settings, const char *value)
{
    ((matmul_settings *)settings)->output = value;
    return *value ? MESH_OK : expected("a file's name");
}

static mesh_status take_size(void *context, const char *value)
{
    matmul_settings *settings = context;
    settings->has_size = true;
    return parse_sizes(value, 3, MESH_MAX_ELEMENTS, settings->size)
               ? MESH_OK
               : expected("MxNxK, each from 0 to 2^56");
}

static mesh_status take_seed(void *context, const char *value)
{
    matmul_settings *settings = context;
    settings->has_seed_or_type = true;
    return parse_seed(value, &settings->seed);
}

static mesh_status take_type(void *context, const char *value)
{
    matmul_settings *settings = context;
    settings->has_seed_or_type = true;
    settings->type = strcmp(value, "f64") ? MESH_F32 : MESH_F64;
    return strcmp(value, mesh_type_name(settings->type)) ? expected("f32 or f64") : MESH_OK;
}

static mesh_status take_tile(void *context, const char *value)
{
    matmul_settings *settings = context;
    uint64_t sizes[3];
    if (!parse_sizes(value, 3, INT_MAX, sizes) || !sizes[0] || !sizes[1] || !sizes[2])
        return expected("MxNxK, each above 0, such as 64x64x16");
    settings->tile = (mesh_tile_shape){(int)sizes[0], (int)sizes[1], (int)sizes[2]};
    return mesh_tile_check(settings->tile);
}

static mesh_status take_grid(void *settings, const char *value)
{
    uint64_t sizes[2];
    if (!parse_sizes(value, 2, INT_MAX, sizes) || !sizes[0] || !sizes[1])
        return expected("PxQ, each above 0, such as 2x2");
    ((matmul_settings *)settings)->grid = (mesh_grid){(int)sizes[0], (int)sizes[1]};
    return MESH_OK;
}

static mesh_status take_repeat(void *settings, const char *value)
{
    uint64_t count = 0;
    if (!parse_sizes(value, 1, MOST_REPEATS, &count) || count == 0) return expected("1 to 1000000");
    ((matmul_settings *)settings)->repeat = (int)count;
    return MESH_OK;
}

static mesh_status take_expect(void *settings, const char *value)
{
    return parse_digest(value, &((matmul_settings *)settings)->expected);
}

const program_option matmul_options[] = {
    {"output", 'o', "C.npy", "save the result, unless its bits are found to differ", take_output},
    {"check", 0, NULL, "recompute with mesh_ref: everything, or a sample if that is slow",
     .flag = offsetof(matmul_settings, check)},
    {"expect", 0, "DIGEST", "compare the result's SHA-256 with this", take_expect},
    {"size", 0, "MxNxK", "generate A (M x K) and B (K x N)", take_size},
    {"seed", 0, "S", "for --size (default 0)", take_seed},
    {"type", 0, "f32|f64", "for --size (default f32)", take_type},
    {"mode", 0, "exact", "the arithmetic", take_mode},
    {"tile", 0, "MxNxK", "one block's outputs and slab depth (default: by the shape)", take_tile},
    {"grid", 0, "PxQ", "the ranks' rows and columns (default: by the shape)", take_grid},
    {"repeat", 0, "N", "multiply N times and report the median time", take_repeat},
    {0},
};

mesh_status matmul_take_operands(void *context, int count, char **operands)
{
    matmul_settings *settings = context;
    if (settings->has_size)
        return count ? MESH_FAIL(MESH_ERR_ARGUMENT, "give two files or --size, and not both")
                     : MESH_OK;
    if (count != 2)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "give two .npy files (there are %d), or --size: see --help", count);
    if (settings->has_seed_or_type)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "--seed and --type go with --size: files bring their own type");
    settings->paths[0] = operands[0];
    settings->paths[1] = operands[1];
    return MESH_OK;
}
