/* The sampler against a plain statement of its definition, which sorts. */
#include <math.h>
#include <stdlib.h>

#include "mesh/lm/model.h"
#include "mesh/lm/sample.h"
#include "ref/functions.h"
#include "ref/scalar.h"
#include "tests/support/float_mode.h"
#include "tests/support/harness.h"

enum { GPT2_VOCABULARY = 50257, SAMPLING_STREAM = 2 };

static float logits[MESH_MAX_VOCABULARY];

/* Fills the logits with values up to `scale`. Few `levels` make ties. */
static void fill(int count, uint64_t seed, float scale, float levels)
{
    for (int i = 0; i < count; i++)
        logits[i] = truncf(mesh_random_value(seed, 0, i) * levels) / levels * scale;
}

static int32_t sample(const float *row, int count, mesh_sampling sampling, int64_t position)
{
    int32_t id = -1;
    assert_ok(mesh_sample(row, count, sampling, position, &id));
    return id;
}

static int by_standing(const void *a, const void *b)
{
    int i = *(const int *)a, j = *(const int *)b;
    return logits[i] == logits[j] ? i - j : logits[i] > logits[j] ? -1 : 1;
}

static int32_t sample_plainly(int count, mesh_sampling sampling, int64_t position)
{
    static int order[GPT2_VOCABULARY];
    static unsigned __int128 weights[GPT2_VOCABULARY];
    for (int i = 0; i < count; i++)
        order[i] = i;
    qsort(order, count, sizeof *order, by_standing);
    if (sampling.temperature == 0) return order[0];

    unsigned __int128 total = 0, kept = 0, sum = 0;
    for (int i = 0; i < count; i++) {
        float weight = mesh_exp((logits[order[i]] - logits[order[0]]) / sampling.temperature);
        weights[order[i]] = sampling.top_k && i >= sampling.top_k ? 0 : (uint64_t)ldexp(weight, 40);
        total += weights[order[i]];
    }
    uint64_t part = (uint64_t)ldexp(sampling.top_p ? sampling.top_p : 1, 32);
    for (int i = 0; i < count; i++) {
        if (i > 0 && kept << 32 >= total * part) weights[order[i]] = 0;
        kept += weights[order[i]];
    }
    unsigned __int128 target = kept * mesh_random_bits(sampling.seed, SAMPLING_STREAM, position);
    for (int id = 0; id < count; id++) {
        sum += weights[id];
        if (sum > target >> 32) return id;
    }
    return -1;
}

TEST(greedy_takes_the_lowest_id_among_equals)
{
    static const struct {
        float row[3];
        int32_t id;
    } cases[] = {{{1, 2, 2}, 1},
                 {{-1, -0.0F, 0.0F}, 1},
                 {{0.0F, -0.0F, -1}, 0},
                 {{0, 0x1p-149F, 0}, 1},
                 {{-INFINITY, -INFINITY, -3e38F}, 2}};
    for (int i = 0; i < MESH_COUNT(cases); i++) {
        assert_int_equal(sample(cases[i].row, 3, (mesh_sampling){0}, 0), cases[i].id);
        assert_int_equal(sample(cases[i].row, 3, (mesh_sampling){1, .top_k = 1}, i), cases[i].id);
    }
    fill(MESH_MAX_VOCABULARY, 0, 1, 8);
    logits[MESH_MAX_VOCABULARY - 1] = 2;
    assert_int_equal(sample(logits, MESH_MAX_VOCABULARY, (mesh_sampling){1, .top_k = 1}, 0),
                     MESH_MAX_VOCABULARY - 1);
}

TEST(unsound_rows_and_settings_are_refused)
{
    static const struct {
        float row[2];
        const char *cause;
    } rows[] = {{{1, NAN}, "NaN"},
                {{-NAN, 1}, "NaN"},
                {{1, INFINITY}, "infinite"},
                {{-INFINITY, -INFINITY}, "infinite"}};
    static const mesh_sampling settings[] = {{-1},    {NAN},        {INFINITY},
                                             {1, -1}, {1, 0, 1.5F}, {1, 0, NAN}};
    int32_t id = 0;
    float logprob = 0, sound[] = {1, 2};
    for (int i = 0; i < MESH_COUNT(rows); i++) {
        assert_refused(mesh_sample(rows[i].row, 2, (mesh_sampling){0}, 0, &id), MESH_ERR_ARGUMENT,
                       rows[i].cause);
        assert_refused(mesh_logprob(rows[i].row, 2, 0, &logprob), MESH_ERR_ARGUMENT, rows[i].cause);
    }
    for (int i = 0; i < MESH_COUNT(settings); i++)
        assert_refused(mesh_sample(sound, 2, settings[i], 0, &id), MESH_ERR_ARGUMENT, "top-p");
    assert_refused(mesh_sample(sound, 0, (mesh_sampling){0}, 0, &id), MESH_ERR_ARGUMENT, "not 0");
    assert_refused(mesh_logprob(sound, 2, 2, &logprob), MESH_ERR_ARGUMENT, "id 2");
}

#define PICK(...) \
    ((const float[]){__VA_ARGS__})[lrand48() % MESH_COUNT(((const float[]){__VA_ARGS__}))]

TEST(tokens_follow_the_definition_in_every_float_mode)
{
    srand48(1);
    for (int trial = 0; trial < 6000; trial++) {
        int count = trial % 200 ? (int)PICK(1, 2, 4, 8, 33, 100, 1025) : GPT2_VOCABULARY;
        float scale = PICK(0, 1e-40F, 1, 1, 10, 100, 3e38F);
        fill(count, trial, scale, PICK(2, 5, 0x1p23F));
        if (count > 1 && trial % 7 == 0) logits[trial % count] = -INFINITY;
        mesh_sampling sampling = {.seed = (uint64_t)trial << 30};
        sampling.temperature = PICK(0, 1e-40F, 0.1F, 0.7F, 1, 1, 5, 3e38F);
        sampling.top_k = (int)PICK(0, 0, 1, 2, 4, 40, 2000);
        sampling.top_p = PICK(0, 1e-40F, 0.25F, 0.5F, 0.9F, 0x1.fffffep-1F, 1);
        int32_t want = sample_plainly(count, sampling, trial);

        float_mode mode = trial % 11 ? IEEE_DEFAULT : trial % FLOAT_MODES;
        if (mode != IEEE_DEFAULT) float_mode_enter(mode);
        int32_t got = sample(logits, count, sampling, trial);
        if (mode != IEEE_DEFAULT) assert_true(float_mode_leave(mode));
        if (got != want) fail_msg("trial %d gave %d, and not %d", trial, got, want);
    }
}

TEST(frequencies_are_near_the_softmax)
{
    enum { DRAWS = 40000, COUNT = 6 };
    static const float row[COUNT] = {0, 2, -1, 1, -INFINITY, 2};
    double seen[COUNT] = {0}, total = 0;
    for (int i = 0; i < DRAWS; i++)
        seen[sample(row, COUNT, (mesh_sampling){2, .seed = 5}, i)]++;
    for (int id = 0; id < COUNT; id++)
        total += exp(row[id] / 2.0);
    for (int id = 0; id < COUNT; id++) {
        double want = DRAWS * exp(row[id] / 2.0) / total;
        assert_true(fabs(seen[id] - want) <= 4 * sqrt(want));
    }
}

TEST(tokens_are_pinned)
{
    static const struct {
        mesh_sampling sampling;
        int64_t position;
        int32_t id;
    } cases[] = {{{1}, 0, 1267},
                 {{0.7F, 40, 0, 1}, 9, 35722},
                 {{1.5F, 0, 0.9F, UINT64_MAX}, 1023, 24254},
                 {{1, 500, 0.5F, 2}, 1LL << 32, 46121}};
    fill(GPT2_VOCABULARY, 1, 8, 0x1p23F);
    for (int i = 0; i < MESH_COUNT(cases); i++)
        assert_int_equal(sample(logits, GPT2_VOCABULARY, cases[i].sampling, cases[i].position),
                         cases[i].id);
}

/* Destroys the terms. */
static float nested_sum(float *terms, int count)
{
    do {
        for (int first = 0; first < count; first += 32) {
            float sum = 0;
            for (int i = first; i < mesh_min(first + 32, count); i++)
                sum += terms[i];
            terms[first / 32] = sum;
        }
        count = (count + 31) / 32;
    } while (count > 1);
    return terms[0];
}

TEST(logprobs_and_perplexity_are_nested_sums_in_every_float_mode)
{
    static const int counts[] = {1, 32, 33, 1025, 32768, GPT2_VOCABULARY, MESH_MAX_VOCABULARY};
    static float terms[MESH_MAX_VOCABULARY];
    for (int c = 0; c < MESH_COUNT(counts); c++) {
        int count = counts[c], id = count / 3;
        fill(count, c, 8, 0x1p23F);
        float best = logits[sample(logits, count, (mesh_sampling){0}, 0)], logprob = 0;
        for (int i = 0; i < count; i++)
            terms[i] = mesh_exp(logits[i] - best);
        float want_logprob = logits[id] - best - mesh_log(nested_sum(terms, count));
        for (int i = 0; i < count; i++)
            terms[i] = logits[i];
        float want_perplexity = mesh_exp(-nested_sum(terms, count) / (float)count);

        for (float_mode mode = 0; mode < FLOAT_MODES; mode++) {
            float_mode_enter(mode);
            assert_ok(mesh_logprob(logits, count, id, &logprob));
            float perplexity = mesh_perplexity(logits, count);
            assert_true(float_mode_leave(mode));
            assert_int_equal(mesh_to_bits(logprob), mesh_to_bits(want_logprob));
            assert_int_equal(mesh_to_bits(perplexity), mesh_to_bits(want_perplexity));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(greedy_takes_the_lowest_id_among_equals),
        cmocka_unit_test(unsound_rows_and_settings_are_refused),
        cmocka_unit_test(tokens_follow_the_definition_in_every_float_mode),
        cmocka_unit_test(frequencies_are_near_the_softmax),
        cmocka_unit_test(tokens_are_pinned),
        cmocka_unit_test(logprobs_and_perplexity_are_nested_sums_in_every_float_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
