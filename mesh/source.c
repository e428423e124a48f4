#include "mesh/source.h"

#include "ref/scalar.h"
#include "rt/util.h"

enum { BATCH = 512, WORTH_THREADS = 1 << 15 };

MESH_FOR_WIDEST_VECTORS
static void generate(const mesh_random_source *random, const uint64_t *indices, int64_t count,
                     float *values)
{
    uint64_t seed = random->seed;
    uint32_t stream = random->stream;
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        values[i] = mesh_random_value(seed, stream, indices[i]);
}

static void read_batch(const mesh_random_source *random, mesh_window window, int64_t first,
                       mesh_type type, void *out)
{
    int64_t count = mesh_min(BATCH, window.rows * window.cols - first);
    uint64_t indices[BATCH] = {0};
    int64_t row = window.row + first / window.cols, col = first % window.cols;
    for (int64_t i = 0; i < count; i++) {
        indices[i] = row * random->source.cols + window.col + col;
        if (++col == window.cols) {
            col = 0;
            row++;
        }
    }

    float narrow[BATCH];
    generate(random, indices, count, type == MESH_F32 ? (float *)out + first : narrow);
    for (int64_t i = 0; i < count && type == MESH_F64; i++)
        ((double *)out)[first + i] = narrow[i];
}

static mesh_status read_random(const mesh_source *source, mesh_window window, mesh_type type,
                               void *out)
{
    const mesh_random_source *random = (const mesh_random_source *)source;
    int64_t count = window.rows * window.cols;
#pragma omp parallel for num_threads(random->threads) if (count >= WORTH_THREADS)
    for (int64_t first = 0; first < count; first += BATCH)
        read_batch(random, window, first, type, out);
    return MESH_OK;
}

mesh_random_source mesh_random(int64_t rows, int64_t cols, uint64_t seed, uint32_t stream)
{
    return (mesh_random_source){{rows, cols, false, read_random}, seed, stream, .threads = 1};
}
