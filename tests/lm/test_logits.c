/* One digest for each seeded model: from mesh_ref, and on any ranks, split, chunk and batch. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mesh/lm/generate.h"
#include "tests/mesh/harness.h"

typedef struct model_case {
    const char *name;
    mesh_model_config config;
    const char *digest; /* of the logits of a text that fills the context */
} model_case;

/* Each digest is mesh_ref's. Users keep digests, so one that changes here breaks theirs. */
static const model_case cases[] = {
    {"plain",
     {211, 96, 192, 320, 3, 3, 1e-5F, MESH_GELU_TANH},
     "67147b91f6e85f99bfe52048493eeb3e701d4afc8f0f8d14071744e8ca81e5d5"},
    {"ragged",
     {67, 45, 35, 37, 2, 7, 1e-3F, MESH_GELU_ERF},
     "c67e4ed7629b2ef59008c80884b9739173d180074d2704699b38e6107696c10b"},
    {"wide",
     {19, 9, 1056, 2100, 1, 11, 1e-5F, MESH_GELU_TANH},
     "8e834d3b09054b1f93dc82e480de6e4e80921873f951c53fb6db1d6de3903567"},
    {"long",
     {23, 1100, 16, 16, 2, 2, 1e-5F, MESH_GELU_TANH},
     "56e8be3a992ff5e711451066878943a21f263e7097fc43f0e62ac9d80e1b1f35"},
};

enum { MOST_PROMPTS = 9, LONGEST = 1100 };

static const model_case *tested;
static mesh_model *model;
static int32_t text[3 * LONGEST];
static float *want; /* on rank 0: the logits of the text's first context */

/* PoCL takes seconds for each kernel, and milliseconds for each launch. */
static bool is_slow(void)
{
    for (int i = 0; i < ranks; i++) {
        const mesh_device_info *device = &mesh_describe(world, i)->device;
        if (device->backend == MESH_OPENCL && !device->is_gpu) return true;
    }
    return false;
}

static mesh_lm *load(mesh_lm_options options)
{
    mesh_lm *lm = NULL;
    require_ok(mesh_lm_load(world, model, &options, &lm));
    return lm;
}

static float *row_of(float *logits, int64_t row)
{
    return logits + row * tested->config.vocabulary;
}

static size_t bytes_of(int64_t rows)
{
    return rows * tested->config.vocabulary * sizeof(float);
}

static mesh_status keep(void *logits, mesh_prediction prediction)
{
    memcpy(row_of(logits, prediction.row), prediction.logits, bytes_of(1));
    return MESH_OK;
}

static void require_reference(mesh_prompt prompt, int64_t first_row, const float *logits)
{
    mesh_check check = {0};
    require_ok(rank == 0 ? mesh_model_check(model, prompt, first_row, logits, 2, &check) : MESH_OK);
    require(check.mismatches == 0, "row %ld, logit %ld differs", (long)check.first.row,
            (long)check.first.col);
    require_true(rank > 0 ||
                 check.checked == (prompt.count - first_row) * tested->config.vocabulary);
}

static void the_whole_context_has_the_pinned_digest(void **state UNUSED)
{
    mesh_prompt prompt = {text, tested->config.context};
    mesh_lm *lm = load((mesh_lm_options){0});
    require_ok(mesh_lm_score(lm, &prompt, 1, (mesh_listener){keep, want}));
    mesh_lm_free(lm);
    require_reference(prompt, 0, want);

    mesh_hash hash = {0};
    mesh_digest digest;
    mesh_hash_add(&hash, want, bytes_of(prompt.count));
    require_ok(mesh_hash_finish(&hash, &digest));
    require(rank > 0 || !strcmp(digest.text, tested->digest), "the digest is %s", digest.text);
}

/* Every prompt is a start of the one text, so every row is known. */
static mesh_status compare(void *rows, mesh_prediction prediction)
{
    ++*(int64_t *)rows;
    if (!memcmp((const void *)prediction.logits, row_of(want, prediction.row), bytes_of(1)))
        return MESH_OK;
    return MESH_FAIL(MESH_ERR_DEVICE, "row %ld of prompt %d differs", (long)prediction.row,
                     prediction.prompt);
}

static void no_split_chunk_or_batch_changes_a_bit(void **state UNUSED)
{
    static const struct {
        int chunk, prompts;
    } ways[] = {{7, 3}, {0, MOST_PROMPTS}, {1, 1}, {2, 2}, {4, 2}, {8, 8}, {9, 1}, {33, 2}};
    for (int i = 0; i < (is_slow() ? 2 : MESH_COUNT(ways)); i++)
        for (mesh_split split = 0; split <= (ranks > 1 ? MESH_SPLIT_TENSOR : MESH_SPLIT_LAYERS);
             split++) {
            now_testing("chunk %d, %d prompts, split %d", ways[i].chunk, ways[i].prompts, split);
            /* Ranks that share a device take turns at it, which makes many short steps slow. */
            int most =
                ranks > 1 || is_slow() ? (ways[i].chunk ? 3 * ways[i].chunk + 2 : 40) : LONGEST;
            mesh_prompt prompts[MOST_PROMPTS];
            int capacities[MOST_PROMPTS];
            int64_t rows = 0, all_rows = 0;
            for (int p = 0; p < ways[i].prompts; p++) {
                capacities[p] =
                    (int)mesh_max(1, mesh_min(most, tested->config.context) / (1 + p * p));
                prompts[p] = (mesh_prompt){text, capacities[p]};
                all_rows += capacities[p];
            }
            mesh_lm *lm =
                load((mesh_lm_options){split, ways[i].chunk, ways[i].prompts, capacities});
            require_ok(
                mesh_lm_score(lm, prompts, ways[i].prompts, (mesh_listener){compare, &rows}));
            require_true(rank > 0 || rows == all_rows);
            mesh_lm_free(lm);
        }
}

typedef struct story {
    int32_t ids[16];
    float *logits;
    int length, rows;
} story;

static mesh_status continue_story(void *stories, mesh_prediction prediction)
{
    story *own = (story *)stories + prediction.prompt;
    own->ids[own->length + own->rows++] = prediction.next;
    return keep(own->logits, prediction);
}

static void a_batch_decodes_what_mesh_ref_predicts(void **state UNUSED)
{
    enum { PROMPTS = 5, TOKENS = 5 };
    story stories[PROMPTS];
    mesh_prompt prompts[PROMPTS];
    for (int p = 0; p < PROMPTS; p++) {
        stories[p] = (story){.logits = malloc(bytes_of(TOKENS)), .length = 1 + p};
        memcpy(stories[p].ids, text + 7 * p, stories[p].length * sizeof *text);
        prompts[p] = (mesh_prompt){stories[p].ids, stories[p].length};
    }
    mesh_lm *lm = load((mesh_lm_options){.sequences = PROMPTS});
    mesh_generation generation = {TOKENS, {.temperature = 1, .seed = 3}};
    require_ok(mesh_lm_generate(lm, prompts, PROMPTS, generation,
                                (mesh_listener){continue_story, stories}));
    mesh_lm_free(lm);

    for (int p = 0; p < PROMPTS; p++) {
        require_true(rank > 0 || stories[p].rows == TOKENS);
        require_reference((mesh_prompt){stories[p].ids, stories[p].length + TOKENS - 1},
                          stories[p].length - 1, stories[p].logits);
        free(stories[p].logits);
    }
}

static void a_long_text_is_scored_in_windows(void **state UNUSED)
{
    mesh_prompt prompt = {text, 2 * tested->config.context + 3};
    float *logits = malloc(bytes_of(prompt.count));
    mesh_lm *lm = load((mesh_lm_options){MESH_SPLIT_TENSOR});
    require_ok(mesh_lm_score(lm, &prompt, 1, (mesh_listener){keep, logits}));
    mesh_lm_free(lm);
    require_reference(prompt, 0, logits);
    free(logits);
}

static void a_refused_step_changes_nothing(void **state UNUSED)
{
    int32_t far = tested->config.vocabulary, own = rank;
    mesh_lm *lm = load((mesh_lm_options){.chunk = 7, .sequences = 2, .capacities = (int[]){9, 2}});
    require_ok(mesh_lm_run(lm, &(mesh_span){0, text, 5}, 1));
    require_error(mesh_lm_run(lm, &(mesh_span){0, &far, 1}, 1), MESH_ERR_ARGUMENT, "out of range");
    require_error(mesh_lm_run(lm, &(mesh_span){2, text, 1}, 1), MESH_ERR_ARGUMENT, "no sequence 2");
    require_error(mesh_lm_run(lm, &(mesh_span){1, text, 3}, 1), MESH_ERR_ARGUMENT, "no room");
    require_error(mesh_lm_run(lm, &(mesh_span){0, text, 1, 2}, 1), MESH_ERR_ARGUMENT,
                  "logits for 2");
    require_error(mesh_lm_run(lm, (mesh_span[]){{0, text, 1}, {0, text, 1}}, 2), MESH_ERR_ARGUMENT,
                  "two spans");
    if (ranks > 1)
        require_error(mesh_lm_run(lm, &(mesh_span){0, &own, 1}, 1), MESH_ERR_ARGUMENT,
                      "ranks differ");
    require_error(mesh_lm_rewind(lm, 0, 6), MESH_ERR_ARGUMENT, "cannot go back");

    require_ok(mesh_lm_rewind(lm, 0, 2));
    require_error(mesh_lm_run(lm, (mesh_span[]){{0, text, 6}, {1, text, 2}}, 2), MESH_ERR_ARGUMENT,
                  "chunk");
    require_ok(mesh_lm_run(lm, &(mesh_span){0, text + 2, 6, 2}, 1));
    require_true(rank > 0
                     ? !mesh_lm_logits(lm)
                     : !memcmp((const void *)mesh_lm_logits(lm), row_of(want, 6), bytes_of(2)));
    mesh_lm_free(lm);
}

int main(int argc, char **argv)
{
    for (int i = 0; argc == 2 && i < MESH_COUNT(cases); i++)
        if (!strcmp(argv[1], cases[i].name)) tested = &cases[i];
    if (!tested || mesh_model_generate(tested->config, 1, &model) != MESH_OK) {
        fputs("usage: test_logits plain|ragged|wide|long\n", stderr);
        return 2;
    }
    for (int i = 0; i < MESH_COUNT(text); i++)
        text[i] = (int32_t)(mesh_random_bits(2, 0, i) % tested->config.vocabulary);
    want = calloc(1, bytes_of(tested->config.context));

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whole_context_has_the_pinned_digest), /* first: it fills `want` */
        cmocka_unit_test(no_split_chunk_or_batch_changes_a_bit),
        cmocka_unit_test(a_batch_decodes_what_mesh_ref_predicts),
        cmocka_unit_test(a_long_text_is_scored_in_windows),
        cmocka_unit_test(a_refused_step_changes_nothing),
    };
    int exit_status = run_on_every_rank(tests, MESH_COUNT(tests));
    free(want);
    mesh_model_close(model);
    return exit_status;
}
