/* Who holds what of a model. Every rank must reach the same answers. */
#include <math.h>

#include "mesh/lm/shard.h"
#include "rt/util.h"

static double weight_before(const mesh_ranks *mesh, int end)
{
    double weight = 0;
    for (int rank = 0; rank < end; rank++)
        weight += mesh_describe(mesh, rank)->weight;
    return weight;
}

/* Cuts `count` things by weight, in whole units, when rank 0 already has the worth of `head_start`.
 */
static void cut(mesh_lm *lm, mesh_axis axis, int count, int unit, double head_start)
{
    int ranks = mesh_size(lm->mesh), first = 0;
    double total = weight_before(lm->mesh, ranks), so_far = 0;
    for (int rank = 0; rank < ranks; rank++) {
        so_far += mesh_describe(lm->mesh, rank)->weight;
        double even = fmax(0, (count + head_start) * (so_far / total) - head_start);
        int end =
            rank == ranks - 1 ? count : (int)mesh_min(count, unit * (int64_t)(even / unit + 0.5));
        lm->shares[rank][axis] = (mesh_range){first, end - first};
        first = end;
    }
}

void mesh_lm_cut(mesh_lm *lm)
{
    const mesh_model_config *config = &lm->config;
    for (int rank = 0; rank < mesh_size(lm->mesh); rank++) {
        mesh_range *shares = lm->shares[rank];
        shares[MESH_AXIS_LAYERS] = (mesh_range){0, config->layers};
        shares[MESH_AXIS_VOCABULARY] = (mesh_range){0, rank == 0 ? config->vocabulary : 0};
        shares[MESH_AXIS_WIDTH] = shares[MESH_AXIS_HEADS] = (mesh_range){0, config->width};
        shares[MESH_AXIS_HIDDEN] = (mesh_range){0, config->hidden};
    }

    fenv_t callers = mesh_enter_ieee();
    if (lm->split == MESH_SPLIT_LAYERS) {
        double vocabulary_in_layers =
            config->vocabulary / (4.0 * config->width + 2.0 * config->hidden);
        cut(lm, MESH_AXIS_LAYERS, config->layers, 1, vocabulary_in_layers);
    } else {
        cut(lm, MESH_AXIS_VOCABULARY, config->vocabulary, MESH_ALIGNMENT, 0);
        cut(lm, MESH_AXIS_WIDTH, config->width, MESH_ALIGNMENT, 0);
        cut(lm, MESH_AXIS_HIDDEN, config->hidden, MESH_ALIGNMENT, 0);
        cut(lm, MESH_AXIS_HEADS, config->width, config->width / config->heads, 0);
    }
    fesetenv(&callers);
}
