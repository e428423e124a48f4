#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "programs/common/console.h"
#include "programs/gpt2x/gpt2x.h"
#include "ref/ref.h"
#include "rt/util.h"

typedef struct text {
    char *bytes;
    size_t size;
} text;

/* Decodes more ids of a stream. The caller frees the bytes. */
static mesh_status decode(const gpt2x_job *job, mesh_text_stream *stream, mesh_prompt part,
                          bool is_last, text *text_out)
{
    FILE *out = open_memstream(&text_out->bytes, &text_out->size);
    if (!out) return mesh_out_of_memory();
    mesh_status status = MESH_OK;
    for (int64_t i = 0; i < part.count && status == MESH_OK; i++)
        if (job->settings->command != GENERATE || !mesh_model_ends_at(job->config, part.ids[i]))
            status = mesh_text_append(job->tokenizer, stream, part.ids[i], out);
    if (status == MESH_OK && is_last) status = mesh_text_finish(stream, out);
    return fclose(out) != 0 && status == MESH_OK ? mesh_out_of_memory() : status;
}

static mesh_status print_text(gpt2x_job *job, mesh_prompt part, bool is_last)
{
    text made = {0};
    mesh_status status = decode(job, &job->stream, part, is_last, &made);
    if (status == MESH_OK) console_write(stdout, made.bytes, made.size, "\n\t");
    if (is_last) fputs("\n\n", stdout);
    free(made.bytes);
    if (fflush(stdout) == 0 || status != MESH_OK) return status;
    return MESH_FAIL(MESH_ERR_FILE, "cannot write to standard output: %s", strerror(errno));
}

bool streams_text(const gpt2x_job *job)
{
    return job->settings->command == GENERATE && job->settings->prompt_count == 1 &&
           job->tokenizer && !job->run->json;
}

mesh_status stream_token(gpt2x_job *job, int32_t id)
{
    progress_stop();
    return print_text(job, (mesh_prompt){&id, 1}, false);
}

static json_t *describe_ids(mesh_prompt prompt)
{
    json_t *ids = json_array();
    for (int64_t i = 0; i < prompt.count; i++)
        json_array_append_new(ids, json_integer(prompt.ids[i]));
    return ids;
}

static void print_ids(mesh_prompt prompt)
{
    for (int64_t i = 0; i < prompt.count; i++)
        printf("%s%" PRId32, i ? "," : "", prompt.ids[i]);
    putchar('\n');
}

/* Prints a report with the tokens' `ids` and `text`, and frees it. */
static mesh_status print_with_tokens(const gpt2x_job *job, mesh_prompt tokens, json_t *report)
{
    text whole = {0};
    mesh_status status =
        job->tokenizer ? decode(job, &(mesh_text_stream){0}, tokens, true, &whole) : MESH_OK;
    json_t *first = json_pack("{s:o, s:o?}", "ids", describe_ids(tokens), "text",
                              whole.bytes ? json_stringn(whole.bytes, whole.size) : NULL);
    free(whole.bytes);
    if (json_object_update_new(first, report) != 0 && status == MESH_OK)
        status = mesh_out_of_memory();
    if (status == MESH_OK)
        print_json(first);
    else
        json_decref(first);
    return status;
}

mesh_status report_ids(const gpt2x_job *job, mesh_prompt prompt)
{
    if (job->run->json) return print_with_tokens(job, prompt, json_object());
    print_ids(prompt);
    return MESH_OK;
}

/* A result as the user thinks of it: the new tokens, or the scored ones. */
typedef struct outcome {
    const gpt2x_result *result;
    int64_t prompt_tokens, scored;
    mesh_prompt tokens;
    mesh_digest expected;
    const char *stop; /* why generation ended, or NULL */
} outcome;

static outcome outcome_of(const gpt2x_job *job, int index)
{
    const gpt2x_settings *settings = job->settings;
    const gpt2x_result *result = &job->results[index];
    outcome out = {result, job->prompts[index].count, result->rows - 1, job->prompts[index]};
    if (settings->expected_count) out.expected = settings->expected[index];
    if (settings->command != GENERATE) return out;

    out.scored = result->rows;
    out.tokens = (mesh_prompt){result->ids + out.prompt_tokens, result->rows};
    out.stop = mesh_model_ends_at(job->config, out.tokens.ids[result->rows - 1]) ? "end"
               : result->rows == settings->generation.tokens                     ? "tokens"
                                                                                 : "context";
    return out;
}

static mesh_status report_json(const gpt2x_job *job, outcome out)
{
    const gpt2x_result *result = out.result;
    json_t *logprobs = json_array();
    for (int64_t i = out.scored - out.tokens.count; i < out.scored; i++) {
        json_t *logprob = i < 0 ? NULL : json_real(result->logprobs[i]); /* NULL if infinite */
        json_array_append_new(logprobs, logprob ? logprob : json_null());
    }

    json_t *report = json_pack(
        "{s:s, s:i, s:s, s:f, s:I, s:o, s:o?, s:s?, s:o?, s:o?}", "digest", result->digest.text,
        "arithmetic", MESH_ARITHMETIC, "mode", "exact", "seconds", job->seconds, "prompt_tokens",
        (json_int_t)out.prompt_tokens, "logprobs", logprobs, "perplexity",
        out.scored ? json_real(mesh_perplexity(result->logprobs, out.scored)) : NULL, "stop",
        out.stop, "check", job->settings->check ? describe_check(MESH_F32, result->check) : NULL,
        "as_expected",
        *out.expected.text ? json_boolean(!strcmp(out.expected.text, result->digest.text)) : NULL);
    describe_ranks(job->run->mesh, report);
    return print_with_tokens(job, out.tokens, report);
}

static mesh_status report_text(gpt2x_job *job, outcome out)
{
    const gpt2x_result *result = out.result;
    mesh_status status = MESH_OK;
    if (out.stop && job->tokenizer)
        status = print_text(job, streams_text(job) ? (mesh_prompt){0} : out.tokens, true);
    if (out.stop && !job->tokenizer) {
        printf("ids        ");
        print_ids(out.tokens);
    }
    printf("tokens     %" PRId64, out.prompt_tokens);
    if (out.stop)
        printf(" and %" PRId64 " new%s", result->rows,
               strcmp(out.stop, "context") ? "" : ", which fill the context");
    if (out.scored) printf("\nperplexity %.9g", mesh_perplexity(result->logprobs, out.scored));
    putchar('\n');
    print_digest(&result->digest, &out.expected);
    if (job->settings->check) print_check(job->run->mesh, MESH_F32, result->check);
    if (job->settings->prompt_count > 1) putchar('\n');
    return status;
}

mesh_status report_results(gpt2x_job *job)
{
    mesh_status status = MESH_OK;
    int64_t rows = 0;
    for (int i = 0; i < job->settings->prompt_count && status == MESH_OK; i++) {
        status = job->run->json ? report_json(job, outcome_of(job, i))
                                : report_text(job, outcome_of(job, i));
        rows += job->results[i].rows;
    }
    if (job->run->json || status != MESH_OK) return status;
    printf("seconds    %.6f (%.1f tokens a second)\n", job->seconds, (double)rows / job->seconds);
    print_ranks(job->run->mesh);
    return MESH_OK;
}
