#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "programs/common/console.h"
#include "programs/gpt2x/gpt2x.h"
#include "rt/util.h"

enum { USUAL_TOKENS = 32, IDS_AT_ONCE = 1 << 20 };

static mesh_status require_same_command(const gpt2x_job *job)
{
    const gpt2x_settings *s = job->settings;
    uint64_t prompts = mesh_fingerprint(0, s->expected, s->expected_count * sizeof *s->expected);
    for (int i = 0; i < s->prompt_count; i++)
        prompts = mesh_fingerprint(prompts + s->prompts[i].form, s->prompts[i].value,
                                   strlen(s->prompts[i].value));
    char folder[PATH_MAX];
    return mesh_require_same(
        job->run->mesh, "%s --model %s --tokens %d%s%s%s, %d prompts (%016" PRIx64 ")",
        gpt2x_command_names[s->command], realpath(s->model, folder) ? folder : s->model,
        s->generation.tokens, s->check ? " --check" : "", s->logits ? " --logits " : "",
        s->logits ? s->logits : "", s->prompt_count, prompts);
}

/* Ids alone need no tokenizer, but one that can be read gives their text. */
static mesh_status open_tokenizer(gpt2x_job *job)
{
    const gpt2x_settings *settings = job->settings;
    bool is_needed = settings->command == TOKENIZE;
    for (int i = 0; i < settings->prompt_count; i++)
        is_needed |= settings->prompts[i].form != PROMPT_IDS;
    if (!is_needed && !mesh_tokenizer_exists(settings->model)) return MESH_OK;

    mesh_status status = mesh_tokenizer_open(settings->model, &job->tokenizer);
    if (status == MESH_OK || is_needed) return status;
    mesh_set_error("the result will have no text: %s", mesh_error());
    console_message(mesh_error());
    return MESH_OK;
}

static mesh_status check_prompt(const gpt2x_job *job, mesh_prompt prompt)
{
    gpt2x_command command = job->settings->command;
    if (command != TOKENIZE)
        return mesh_prompt_check(job->config, prompt,
                                 command == GENERATE ? job->config->context : INT64_MAX);
    mesh_model_config tokens = {.vocabulary = mesh_tokenizer_size(job->tokenizer)};
    return mesh_model_check_ids(&tokens, prompt.ids, prompt.count);
}

static mesh_status read_prompts(gpt2x_job *job)
{
    const gpt2x_settings *settings = job->settings;
    mesh_status status = open_tokenizer(job);
    for (int i = 0; i < settings->prompt_count && status == MESH_OK; i++) {
        mesh_prompt *prompt = &job->prompts[i];
        status = read_prompt(settings->prompts[i], job->tokenizer, prompt);
        if (status == MESH_OK) status = check_prompt(job, *prompt);
        if (status != MESH_OK) return MESH_FAIL(status, "prompt %d: %s", i + 1, mesh_error());
    }
    return status;
}

/* Rank 0 tokenizes for all: hosts' Unicode tables may differ, and it alone has standard input. */
static mesh_status share_prompt(mesh_ranks *mesh, mesh_prompt *prompt)
{
    mesh_status status = mesh_broadcast(mesh, 0, &prompt->count, sizeof prompt->count);
    if (status == MESH_OK && !prompt->ids) prompt->ids = calloc(prompt->count, sizeof *prompt->ids);
    status = mesh_agree(mesh, prompt->ids || status != MESH_OK ? status : mesh_out_of_memory());
    for (int64_t done = 0; done < prompt->count && status == MESH_OK; done += IDS_AT_ONCE)
        status = mesh_broadcast(mesh, 0, prompt->ids + done,
                                mesh_min(IDS_AT_ONCE, prompt->count - done) * sizeof *prompt->ids);
    return mesh_agree(mesh, status);
}

static mesh_status load(gpt2x_job *job, mesh_lm **lm_out)
{
    const gpt2x_settings *settings = job->settings;
    mesh_ranks *mesh = job->run->mesh;
    int count = settings->prompt_count, capacities[count];
    bool generates = settings->command == GENERATE;
    for (int i = 0; i < count; i++) {
        mesh_status status = share_prompt(mesh, &job->prompts[i]);
        if (status != MESH_OK) return status;
        int64_t length = job->prompts[i].count;
        capacities[i] =
            mesh_prompt_capacity(job->config, length, generates ? settings->generation.tokens : 0);
        job->results[i].most_rows = generates ? capacities[i] - length + 1 : length;
    }
    mesh_lm_options options = {settings->placement.split, settings->placement.chunk, count,
                               capacities};
    mesh_status status = mesh_agree(mesh, mesh_rank(mesh) == 0 ? results_begin(job) : MESH_OK);
    if (status == MESH_OK) status = logits_file_begin(job);
    return status == MESH_OK ? mesh_lm_load(mesh, job->model, &options, lm_out) : status;
}

static mesh_status compute(gpt2x_job *job)
{
    const gpt2x_settings *settings = job->settings;
    mesh_listener listener = {results_hear, job};
    mesh_lm *lm = NULL;
    mesh_status status = load(job, &lm);
    if (status != MESH_OK) return status;

    progress_stage(settings->command == GENERATE ? "generating" : "scoring");
    double start = mesh_seconds();
    status = settings->command == GENERATE
                 ? mesh_lm_generate(lm, job->prompts, settings->prompt_count, settings->generation,
                                    listener)
                 : mesh_lm_score(lm, job->prompts, settings->prompt_count, listener);
    job->seconds = mesh_seconds() - start - job->listening_seconds;
    mesh_lm_free(lm);
    return status;
}

static mesh_status conclude(gpt2x_job *job)
{
    program_run *run = job->run;
    bool is_first = mesh_rank(run->mesh) == 0;
    mesh_status status = is_first ? results_finish(job) : MESH_OK;
    status = mesh_agree(run->mesh,
                        mesh_first_failure(status, mesh_broadcast(run->mesh, 0, &run->bits_differ,
                                                                  sizeof run->bits_differ)));
    if (status == MESH_OK && !run->bits_differ) status = logits_file_commit(job);
    if (status == MESH_OK) status = mesh_refresh_info(run->mesh);
    progress_stop();
    if (status != MESH_OK) return status;

    if (is_first) status = report_results(job);
    if (is_first && run->bits_differ && status == MESH_OK)
        console_message(job->settings->logits ? "the bits differ, so the logits were not saved"
                                              : "the bits differ");
    return mesh_agree(run->mesh, status);
}

static mesh_status perform(gpt2x_job *job)
{
    const gpt2x_settings *settings = job->settings;
    mesh_ranks *mesh = job->run->mesh;
    bool is_first = mesh_rank(mesh) == 0, runs_model = settings->command != TOKENIZE;
    if (is_first && runs_model) progress_start();
    progress_stage("loading");
    mesh_status status = require_same_command(job);
    if (status == MESH_OK && runs_model)
        status = mesh_agree(mesh, mesh_model_open(settings->model, &job->model));
    if (job->model) job->config = mesh_model_describe(job->model);
    if (status == MESH_OK) status = mesh_agree(mesh, is_first ? read_prompts(job) : MESH_OK);
    if (status != MESH_OK) return status;

    if (!runs_model) {
        for (int i = 0; is_first && i < settings->prompt_count && status == MESH_OK; i++)
            status = report_ids(job, job->prompts[i]);
        return mesh_agree(mesh, status);
    }
    status = compute(job);
    return status == MESH_OK ? conclude(job) : status;
}

static mesh_status run_gpt2x(void *context, program_run *run)
{
    const gpt2x_settings *settings = context;
    gpt2x_job job = {settings, run, .prompts = calloc(settings->prompt_count, sizeof *job.prompts),
                     .results = calloc(settings->prompt_count, sizeof *job.results)};
    bool has_room = job.prompts && job.results;
    mesh_status status = mesh_agree(run->mesh, has_room ? MESH_OK : mesh_out_of_memory());
    if (has_room && status == MESH_OK) status = perform(&job);

    for (int i = 0; has_room && i < settings->prompt_count; i++) {
        free(job.prompts[i].ids);
        result_free(&job.results[i]);
    }
    free(job.prompts);
    free(job.results);
    mesh_draft_close(job.draft);
    mesh_tokenizer_close(job.tokenizer);
    mesh_model_close(job.model);
    return status;
}

int main(int argc, char **argv)
{
    static const char usage[] =
        "Usage: gpt2x generate --model FOLDER PROMPT... [OPTION...]\n"
        "       gpt2x score    --model FOLDER PROMPT... [OPTION...]\n"
        "       gpt2x tokenize --model FOLDER PROMPT...\n"
        "Runs GPT-2, with the same logits on any device, split, batch and number of ranks.\n"
        "A PROMPT is --prompt TEXT, --prompt-file FILE or --ids 1,2,3.\n";
    gpt2x_settings settings = {.prompts = calloc(argc, sizeof *settings.prompts),
                               .expected = calloc(argc, sizeof *settings.expected),
                               .generation = {USUAL_TOKENS, .sampling.temperature = -1}};
    program self = {"gpt2x",
                    usage,
                    gpt2x_options,
                    &settings,
                    gpt2x_take_operands,
                    run_gpt2x,
                    &settings.needs_no_device};
    int exit_status = settings.prompts && settings.expected ? program_main(&self, argc, argv) : 2;
    free(settings.prompts);
    free(settings.expected);
    return exit_status;
}
