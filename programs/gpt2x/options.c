#include <float.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "programs/gpt2x/gpt2x.h"
#include "rt/util.h"

const char *const gpt2x_command_names[] = {
    [GENERATE] = "generate", [SCORE] = "score", [TOKENIZE] = "tokenize"};

static mesh_status take_model(void *settings, const char *value)
{
    ((gpt2x_settings *)settings)->model = value;
    return *value ? MESH_OK : expected("a folder's name");
}

static mesh_status add_prompt(gpt2x_settings *settings, prompt_option option)
{
    settings->prompts[settings->prompt_count++] = option;
    return MESH_OK;
}

static mesh_status take_text(void *settings, const char *value)
{
    return add_prompt(settings, (prompt_option){PROMPT_TEXT, value});
}

static mesh_status take_file(void *settings, const char *value)
{
    return add_prompt(settings, (prompt_option){PROMPT_FILE, value});
}

static mesh_status take_ids(void *settings, const char *value)
{
    return add_prompt(settings, (prompt_option){PROMPT_IDS, value});
}

static mesh_generation *generation_of(gpt2x_settings *settings, const char *option)
{
    settings->generating_option = option;
    return &settings->generation;
}

static mesh_sampling *sampling_of(gpt2x_settings *settings, const char *option)
{
    settings->asks_to_sample = true;
    return &generation_of(settings, option)->sampling;
}

static mesh_status parse_count(const char *text, int least, int most, int *count_out)
{
    uint64_t count = 0;
    if (!parse_sizes(text, 1, most, &count) || count < (uint64_t)least)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "expected a whole number from %d to %d", least, most);
    *count_out = (int)count;
    return MESH_OK;
}

static bool parse_float(const char *text, float most, float *number_out)
{
    char *end = NULL;
    *number_out = strtof(text, &end);
    return end != text && !*end && *number_out >= 0 && *number_out <= most;
}

static mesh_status take_tokens(void *settings, const char *value)
{
    return parse_count(value, 1, INT_MAX, &generation_of(settings, "--tokens")->tokens);
}

static mesh_status take_temperature(void *settings, const char *value)
{
    float *temperature = &sampling_of(settings, "--temperature")->temperature;
    return parse_float(value, FLT_MAX, temperature) ? MESH_OK : expected("a number, 0 or more");
}

static mesh_status take_top_k(void *settings, const char *value)
{
    return parse_count(value, 0, INT_MAX, &sampling_of(settings, "--top-k")->top_k);
}

static mesh_status take_top_p(void *settings, const char *value)
{
    float *top_p = &sampling_of(settings, "--top-p")->top_p;
    return parse_float(value, 1, top_p) && *top_p > 0 ? MESH_OK
                                                      : expected("a number above 0, up to 1");
}

static mesh_status take_seed(void *settings, const char *value)
{
    return parse_seed(value, &sampling_of(settings, "--seed")->seed);
}

static mesh_status take_split(void *context, const char *value)
{
    gpt2x_settings *settings = context;
    settings->running_option = "--split";
    settings->placement.split = strcmp(value, "tensor") ? MESH_SPLIT_LAYERS : MESH_SPLIT_TENSOR;
    return settings->placement.split == MESH_SPLIT_TENSOR || !strcmp(value, "layers")
               ? MESH_OK
               : expected("layers or tensor");
}

static mesh_status take_chunk(void *context, const char *value)
{
    gpt2x_settings *settings = context;
    settings->running_option = "--chunk";
    return parse_count(value, 1, MESH_MAX_CHUNK, &settings->placement.chunk);
}

static mesh_status take_logits(void *context, const char *value)
{
    gpt2x_settings *settings = context;
    settings->running_option = "--logits";
    settings->logits = value;
    return *value ? MESH_OK : expected("a file's name");
}

static mesh_status take_expect(void *context, const char *value)
{
    gpt2x_settings *settings = context;
    settings->running_option = "--expect";
    return parse_digest(value, &settings->expected[settings->expected_count++]);
}

const program_option gpt2x_options[] = {
    {"model", 0, "FOLDER", "a Hugging Face folder", take_model},
    {"prompt", 0, "TEXT", "a prompt; several run as one batch", take_text},
    {"prompt-file", 0, "FILE", "a prompt, taken byte for byte", take_file},
    {"ids", 0, "1,2,3", "a prompt of token ids", take_ids},
    {"tokens", 0, "N", "generate at most N tokens (default 32)", take_tokens},
    {"temperature", 0, "T", "sample (default 0, or 1 with --top-k, --top-p or --seed)",
     take_temperature},
    {"top-k", 0, "K", "sample among the K likeliest tokens", take_top_k},
    {"top-p", 0, "P", "sample among the fewest tokens whose probability reaches P", take_top_p},
    {"seed", 0, "S", "for sampling (default 0)", take_seed},
    {"logits", 0, "L.npy", "save a row for each generated or scored token", take_logits},
    {"check", 0, NULL, "recompute with mesh_ref: everything, or the first rows if that is slow",
     .flag = offsetof(gpt2x_settings, check)},
    {"expect", 0, "DIGEST", "compare the logits' SHA-256 with this; once for each prompt",
     take_expect},
    {"split", 0, "layers|tensor", "how ranks share the model (default layers)", take_split},
    {"chunk", 0, "N", "tokens in one step (default 512)", take_chunk},
    {"mode", 0, "exact", "the arithmetic", take_mode},
    {0},
};

static mesh_status take_command(gpt2x_settings *settings, int count, char **operands)
{
    if (count > 1)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "unexpected '%s': a prompt follows --prompt",
                         operands[1]);
    for (int i = 0; count == 1 && i < MESH_COUNT(gpt2x_command_names); i++)
        if (!strcmp(operands[0], gpt2x_command_names[i])) {
            settings->command = i;
            return MESH_OK;
        }
    return MESH_FAIL(MESH_ERR_ARGUMENT, "give a command: generate, score or tokenize. See --help");
}

mesh_status gpt2x_take_operands(void *context, int count, char **operands)
{
    gpt2x_settings *settings = context;
    mesh_status status = take_command(settings, count, operands);
    if (status != MESH_OK) return status;
    settings->needs_no_device = settings->command == TOKENIZE;
    mesh_sampling *sampling = &settings->generation.sampling;
    if (sampling->temperature < 0) sampling->temperature = settings->asks_to_sample;

    if (!settings->model) return MESH_FAIL(MESH_ERR_ARGUMENT, "give --model FOLDER");
    if (settings->prompt_count == 0)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "give a prompt: --prompt, --prompt-file or --ids");
    if (settings->command != GENERATE && settings->generating_option)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "%s goes with generate", settings->generating_option);
    if (settings->command == TOKENIZE && (settings->running_option || settings->check))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "%s goes with generate and score",
                         settings->check ? "--check" : settings->running_option);
    if (settings->expected_count && settings->expected_count != settings->prompt_count)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "give --expect once for each of the %d prompts",
                         settings->prompt_count);
    return MESH_OK;
}
