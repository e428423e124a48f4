/* What rank 0 does with each row of logits: hashes it, scores it, and keeps or saves it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "programs/common/console.h"
#include "programs/gpt2x/gpt2x.h"
#include "rt/util.h"

static const double multiplications_a_thread = 1e10, most_checked_logits = 1 << 27;

static bool is_generating(const gpt2x_job *job)
{
    return job->settings->command == GENERATE;
}

/* Returns the token that gives a prompt's first row. */
static int64_t first_token(const gpt2x_job *job, int prompt)
{
    return is_generating(job) ? job->prompts[prompt].count - 1 : 0;
}

static int own_threads(const gpt2x_job *job)
{
    return mesh_describe(job->run->mesh, 0)->threads;
}

static double check_cost(const gpt2x_job *job, int prompt, int64_t rows)
{
    int64_t first = first_token(job, prompt);
    return rows ? mesh_model_check_cost(job->config, first + rows, first) : 0;
}

/* A row needs all tokens before it, so the cheapest sample is the first rows. Prompts take turns.
 */
static void plan_check(gpt2x_job *job)
{
    double budget = multiplications_a_thread * own_threads(job), logits = 0;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int i = 0; i < job->settings->prompt_count; i++) {
            int64_t rows = job->results[i].checked_rows;
            double cost = check_cost(job, i, rows + 1) - check_cost(job, i, rows);
            bool fits = cost <= budget && logits + job->config->vocabulary <= most_checked_logits;
            if (rows == job->results[i].most_rows || (!fits && logits > 0)) continue;
            job->results[i].checked_rows++;
            budget -= cost;
            logits += job->config->vocabulary;
            has_grown = true;
        }
    }
}

mesh_status results_begin(gpt2x_job *job)
{
    const gpt2x_settings *settings = job->settings;
    if (settings->check) plan_check(job);
    for (int i = 0; i < settings->prompt_count; i++) {
        gpt2x_result *result = &job->results[i];
        mesh_prompt prompt = job->prompts[i];
        /* Where generated rows go in the file is known only when all have ended. */
        result->kept_rows =
            is_generating(job) && settings->logits ? result->most_rows : result->checked_rows;
        result->ids = calloc(prompt.count + result->most_rows, sizeof *result->ids);
        result->logprobs = calloc(result->most_rows, sizeof *result->logprobs);
        result->logits =
            calloc(result->kept_rows * job->config->vocabulary + 1, sizeof *result->logits);
        if (!result->ids || !result->logprobs || !result->logits) return mesh_out_of_memory();
        memcpy(result->ids, prompt.ids, prompt.count * sizeof *prompt.ids);
    }
    return MESH_OK;
}

static mesh_status note(gpt2x_job *job, mesh_prediction prediction)
{
    gpt2x_result *result = &job->results[prediction.prompt];
    int vocabulary = job->config->vocabulary;
    int64_t row = result->rows++;
    mesh_hash_add(&result->hash, prediction.logits, vocabulary * sizeof(float));
    if (row < result->kept_rows)
        memcpy(result->logits + row * vocabulary, prediction.logits, vocabulary * sizeof(float));

    /* The last row of a score has no token to score, and must be sound all the same. */
    mesh_status status =
        mesh_logprob(prediction.logits, vocabulary, prediction.next < 0 ? 0 : prediction.next,
                     &result->logprobs[row]);
    if (status != MESH_OK)
        return MESH_FAIL(status, "prompt %d, token %" PRId64 ": %s", prediction.prompt + 1, row + 1,
                         mesh_error());
    if (!is_generating(job))
        return logits_file_write(job, result->first_saved_row + row, 1, prediction.logits);

    result->ids[job->prompts[prediction.prompt].count + row] = prediction.next;
    return streams_text(job) ? stream_token(job, prediction.next) : MESH_OK;
}

mesh_status results_hear(void *context, mesh_prediction prediction)
{
    gpt2x_job *job = context;
    double start = mesh_seconds();
    mesh_status status = note(job, prediction);
    job->listening_seconds += mesh_seconds() - start;
    return status;
}

mesh_status results_finish(gpt2x_job *job)
{
    const gpt2x_settings *settings = job->settings;
    mesh_status status = MESH_OK;
    progress_stage("checking");
    for (int i = 0; i < settings->prompt_count && status == MESH_OK; i++) {
        gpt2x_result *result = &job->results[i];
        int64_t first = first_token(job, i), rows = mesh_min(result->checked_rows, result->rows);
        result->check.outputs = result->rows * job->config->vocabulary;
        status = mesh_hash_finish(&result->hash, &result->digest);
        if (status == MESH_OK && rows > 0)
            status = mesh_model_check(job->model, (mesh_prompt){result->ids, first + rows}, first,
                                      result->logits, own_threads(job), &result->check);
        if (mesh_size(job->run->mesh) > 1) result->check.first.rank = -1; /* all took part */
        job->run->bits_differ |= result->check.mismatches ||
                                 (settings->expected_count &&
                                  strcmp(settings->expected[i].text, result->digest.text) != 0);
    }
    return status;
}

void result_free(gpt2x_result *result)
{
    if (result->hash.state) mesh_hash_finish(&result->hash, &result->digest);
    free(result->ids);
    free(result->logprobs);
    free(result->logits);
}
