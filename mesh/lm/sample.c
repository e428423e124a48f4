/* Tokens are weighed in integers, whose sums have no order. So nothing needs to be sorted. */
#include "mesh/lm/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/lm/formulas.h"
#include "mesh/lm/model.h"
#include "rt/util.h"

enum {
    SAMPLING_STREAM = 2,
    ID_BITS = 20,
    DIGIT_BITS = 11,
    DIGITS = 5,
    BLOCK = MESH_RUN * MESH_RUN
};
_Static_assert(MESH_MAX_VOCABULARY <= 1 << ID_BITS, "an id fits its bits of a standing");

typedef unsigned __int128 uint128;

/* Gives the lowest id with the largest logit, or -1 if there is a NaN. */
MESH_FOR_WIDEST_VECTORS
static int find_best(const float *logits, int count)
{
    int32_t best = MESH_LOWEST_ORDER, has_nan = 0, best_block = 0;
    for (int first = 0; first < count; first += BLOCK) {
        int32_t largest = MESH_LOWEST_ORDER, end = (int)mesh_min(first + BLOCK, count);
#pragma omp simd reduction(max : largest) reduction(| : has_nan)
        for (int i = first; i < end; i++) {
            int32_t order = mesh_order_of(logits[i] + 0.0F); /* the two zeros tie */
            largest = order > largest ? order : largest;
            has_nan |= logits[i] != logits[i];
        }
        if (largest > best) best_block = first;
        if (largest > best) best = largest;
    }
    if (has_nan) return -1;
    while (logits[best_block] != mesh_float_in_order(best))
        best_block++;
    return best_block;
}

static mesh_status find_finite_best(const float *logits, int count, int32_t *id_out)
{
    if (count < 1 || count > MESH_MAX_VOCABULARY)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "a row has 1 to %d logits, not %d", MESH_MAX_VOCABULARY,
                         count);
    *id_out = find_best(logits, count);
    if (*id_out >= 0 && isfinite(logits[*id_out])) return MESH_OK;
    return MESH_FAIL(MESH_ERR_ARGUMENT, "a logit is %s", *id_out < 0 ? "NaN" : "infinite");
}

MESH_FOR_WIDEST_VECTORS
static void weigh(const float *logits, int count, float largest, float temperature, float *weights)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        weights[i] = mesh_exp((logits[i] - largest) / temperature);
}

typedef struct candidate {
    uint64_t standing; /* by logit, and then the lower id */
    uint64_t weight;
} candidate;

static int32_t id_of(candidate token)
{
    return (int32_t)(~token.standing % (1U << ID_BITS));
}

/* Returns the count of tokens whose weight is above 0. They are in order of id. */
static int list_candidates(const float *logits, int count, float largest, float temperature,
                           candidate *list)
{
    int listed = 0;
    for (int first = 0; first < count; first += BLOCK) {
        float weights[BLOCK];
        int size = (int)mesh_min(BLOCK, count - first);
        weigh(logits + first, size, largest, temperature, weights);
        for (int i = 0; i < size; i++) {
            uint64_t order = (uint32_t)mesh_order_of(logits[first + i] + 0.0F) ^ 0x80000000U;
            list[listed] = (candidate){order << ID_BITS | ~(uint32_t)(first + i) % (1U << ID_BITS),
                                       (int64_t)(weights[i] * 0x1p40F)};
            listed += list[listed].weight > 0;
        }
    }
    return listed;
}

/* NOLINTBEGIN(clang-analyzer-core.*): it loses count of lists that are filled without a branch. */

/* Keeps the fewest best candidates whose weight, or else count, reaches `need`. Counts them. */
static int keep_best(candidate *list, int count, bool by_weight, uint64_t need, candidate *scratch)
{
    /* Finds the last one's standing, digit by digit, among those that still tie with it. */
    const candidate *tied = list;
    int tied_count = count;
    for (int shift = (DIGITS - 1) * DIGIT_BITS; tied_count > 1; shift -= DIGIT_BITS) {
        uint64_t masses[1 << DIGIT_BITS] = {0}, digit = MESH_COUNT(masses) - 1;
        for (int i = 0; i < tied_count; i++)
            masses[(tied[i].standing >> shift) % MESH_COUNT(masses)] +=
                by_weight ? tied[i].weight : 1;
        while (masses[digit] < need)
            need -= masses[digit--];
        int kept = 0;
        for (int i = 0; i < tied_count; i++) {
            scratch[kept] = tied[i];
            kept += (tied[i].standing >> shift) % MESH_COUNT(masses) == digit;
        }
        tied = scratch;
        tied_count = kept;
    }

    uint64_t last = tied[0].standing;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        list[kept] = list[i];
        kept += list[i].standing >= last;
    }
    return kept;
}

static uint64_t total_weight(const candidate *list, int count)
{
    uint64_t total = 0;
    for (int i = 0; i < count; i++)
        total += list[i].weight;
    return total;
}

/* NOLINTEND(clang-analyzer-core.*) */

static mesh_status draw(const float *logits, int count, mesh_sampling sampling, int64_t position,
                        int32_t *id)
{
    candidate *list = malloc(2 * sizeof *list * count), *scratch = list + count;
    if (!list) return mesh_out_of_memory();
    count = list_candidates(logits, count, logits[*id], sampling.temperature, list);
    if (sampling.top_k > 0 && sampling.top_k < count)
        count = keep_best(list, count, false, sampling.top_k, scratch);
    if (sampling.top_p > 0 && sampling.top_p < 1) {
        uint128 scaled = (uint128)total_weight(list, count) * (uint64_t)(sampling.top_p * 0x1p32F);
        count = keep_best(list, count, true, mesh_max(1, (int64_t)((scaled + UINT32_MAX) >> 32)),
                          scratch);
    }

    uint64_t target = (uint128)total_weight(list, count) *
                          mesh_random_bits(sampling.seed, SAMPLING_STREAM, position) >>
                      32;
    for (int i = 0; i < count; target -= list[i++].weight)
        if (target < list[i].weight) {
            *id = id_of(list[i]);
            break;
        }
    free(list);
    return MESH_OK;
}

mesh_status mesh_sample(const float *logits, int count, mesh_sampling sampling, int64_t position,
                        int32_t *id_out)
{
    fenv_t callers = mesh_enter_ieee();
    mesh_status status = find_finite_best(logits, count, id_out);
    if (!(sampling.temperature >= 0 && isfinite(sampling.temperature) && sampling.top_p >= 0 &&
          sampling.top_p <= 1 && sampling.top_k >= 0))
        status = MESH_FAIL(MESH_ERR_ARGUMENT,
                           "temperature and top-k must be 0 or more, and top-p from 0 to 1");
    if (status == MESH_OK && sampling.temperature > 0)
        status = draw(logits, count, sampling, position, id_out);
    fesetenv(&callers);
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level has a 32nd of the terms. */
static float nested_sum(const float *terms, int64_t count)
{
    int64_t span = 1;
    while (span * MESH_RUN < count)
        span *= MESH_RUN;
    float sum = 0;
    for (int64_t i = 0; i < count; i += span)
        sum = sum + (span == 1 ? terms[i] : nested_sum(terms + i, mesh_min(span, count - i)));
    return sum;
}

mesh_status mesh_logprob(const float *logits, int count, int32_t id, float *logprob_out)
{
    if (id < 0 || id >= count)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "id %d is not among %d logits", id, count);
    fenv_t callers = mesh_enter_ieee();
    int32_t best = 0;
    mesh_status status = find_finite_best(logits, count, &best);
    mesh_nest total = {0};
    for (int first = 0; status == MESH_OK && first < count; first += BLOCK) {
        float weights[BLOCK];
        int size = (int)mesh_min(BLOCK, count - first);
        weigh(logits + first, size, logits[best], 1, weights);
        mesh_nest_add(&total, first / BLOCK, nested_sum(weights, size));
    }
    if (status == MESH_OK)
        *logprob_out = logits[id] - logits[best] - mesh_log(mesh_nest_total(total));
    fesetenv(&callers);
    return status;
}

float mesh_perplexity(const float *logprobs, int64_t count)
{
    fenv_t callers = mesh_enter_ieee();
    volatile float perplexity = mesh_exp(-nested_sum(logprobs, count) / (float)count);
    fesetenv(&callers);
    return perplexity;
}
