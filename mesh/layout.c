/* Who holds what. Every rank must reach the same answers, so they depend on no local setting. */
#include "mesh/layout.h"

#include <math.h>

#include "rt/util.h"

enum { ALIGNMENT = 4 /* elements */, LONG_ROW = 32 };

int64_t mesh_padded_ld(int64_t cols)
{
    return cols < LONG_ROW ? mesh_max(cols, 1) : mesh_round_up(cols, ALIGNMENT);
}

/* Returns the weight of the first `count` rows, or columns, of a grid. */
static double weight_before(const mesh_ranks *mesh, mesh_grid grid, bool is_row, int count)
{
    double weight = 0;
    for (int rank = 0; rank < mesh->size; rank++)
        if ((is_row ? rank / grid.cols : rank % grid.cols) < count)
            weight += mesh->info[rank].weight;
    return weight;
}

static void cut_side(const mesh_ranks *mesh, mesh_matrix_info info, bool is_row, int64_t *cuts)
{
    int parts = is_row ? info.grid.rows : info.grid.cols;
    int64_t length = is_row ? info.rows : info.cols;
    int64_t unit = length >= (int64_t)parts * 8 * LONG_ROW ? ALIGNMENT : 1;
    double total = weight_before(mesh, info.grid, is_row, parts);
    for (int i = 0; i < parts; i++) {
        double cut = (double)length * (weight_before(mesh, info.grid, is_row, i) / total);
        cuts[i] = mesh_min(length, unit * (int64_t)(cut / (double)unit + 0.5));
    }
    cuts[parts] = length;
}

void mesh_cut_shares(const mesh_ranks *mesh, mesh_matrix_info info, int64_t *cuts)
{
    fenv_t callers = mesh_enter_ieee();
    cut_side(mesh, info, true, cuts);
    cut_side(mesh, info, false, cuts + info.grid.rows + 1);
    fesetenv(&callers);
}

/* Returns the longest that a rank needs for its share, counting each edge as `edge` elements. */
static double slowest(const mesh_ranks *mesh, mesh_matrix_info info, double edge)
{
    int64_t cuts[mesh->size + 3], *col_cuts = cuts + info.grid.rows + 1;
    mesh_cut_shares(mesh, info, cuts);
    double longest = 0;
    for (int p = 0; p < info.grid.rows; p++)
        for (int q = 0; q < info.grid.cols; q++) {
            double rows = (double)(cuts[p + 1] - cuts[p]);
            double cols = (double)(col_cuts[q + 1] - col_cuts[q]);
            /* A's rows come from the grid's other columns, and B's columns from its other rows. */
            double moved = rows - rows / info.grid.cols + cols - cols / info.grid.rows;
            double weight = mesh->info[p * info.grid.cols + q].weight;
            if (rows * cols > 0) longest = fmax(longest, (rows * cols + edge * moved) / weight);
        }
    return longest;
}

static mesh_grid pick(const mesh_ranks *mesh, int64_t rows, int64_t cols, mesh_grid preferred)
{
    const double terms_per_element_moved = 256, tolerance = 1.1;
    mesh_matrix_info best = {.rows = rows, .cols = cols}, trial = best;
    double least = INFINITY;
    for (int across = 1; across <= mesh->size; across++) {
        if (mesh->size % across) continue;
        trial.grid = (mesh_grid){mesh->size / across, across};
        double cost = slowest(mesh, trial, terms_per_element_moved);
        if (cost < least) {
            least = cost;
            best = trial;
        }
    }
    trial.grid = preferred;
    bool is_grid = preferred.rows > 0 && (int64_t)preferred.rows * preferred.cols == mesh->size;
    return is_grid && slowest(mesh, trial, 0) <= tolerance * slowest(mesh, best, 0) ? preferred
                                                                                    : best.grid;
}

mesh_grid mesh_pick_grid(const mesh_ranks *mesh, int64_t rows, int64_t cols, mesh_grid preferred)
{
    fenv_t callers = mesh_enter_ieee();
    mesh_grid grid =
        pick(mesh, mesh_min(rows, MESH_MAX_ELEMENTS), mesh_min(cols, MESH_MAX_ELEMENTS), preferred);
    fesetenv(&callers);
    return grid;
}

mesh_window mesh_matrix_share(const mesh_matrix *matrix, int rank)
{
    mesh_grid grid = matrix->info.grid;
    const int64_t *rows = matrix->cuts + rank / grid.cols;
    const int64_t *cols = matrix->cuts + grid.rows + 1 + rank % grid.cols;
    return (mesh_window){rows[0], cols[0], rows[1] - rows[0], cols[1] - cols[0]};
}

mesh_copy mesh_window_copy(mesh_type type, mesh_window stored, int64_t ld, mesh_window window,
                           int64_t host_ld)
{
    size_t size = mesh_type_size(type);
    return (mesh_copy){.offset = mesh_window_offset(stored, ld, window) * size,
                       .bytes = window.cols * size,
                       .rows = window.rows,
                       .pitch = ld * size,
                       .host_pitch = host_ld * size};
}
