/*
 * llama.cpp, through its own llama-bench. It gets a GGUF file whose weights are a hole, which reads
 * as zeros: quick to make, and no slower to multiply.
 */
#include "programs/bench/peers.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rt/util.h"

enum { GGUF_U32 = 4, GGUF_F32 = 6, GGUF_STRING = 8, GGUF_ALIGNMENT = 32 };

typedef struct gguf {
    FILE *file;
    uint64_t tensors, keys, data_bytes;
} gguf;

#define PUT(out, type, value) fwrite(&(type){value}, sizeof(type), 1, (out)->file)

static void put_string(gguf *out, const char *text)
{
    PUT(out, uint64_t, strlen(text));
    fputs(text, out->file);
}

static void put_key(gguf *out, const char *name, uint32_t type)
{
    put_string(out, name);
    PUT(out, uint32_t, type);
    out->keys++;
}

static void put_keys(gguf *out, const mesh_model_config *config)
{
    const struct {
        const char *name;
        uint32_t value;
    } sizes[] = {
        {"gpt2.context_length", config->context},     {"gpt2.embedding_length", config->width},
        {"gpt2.feed_forward_length", config->hidden}, {"gpt2.block_count", config->layers},
        {"gpt2.attention.head_count", config->heads}, {"gpt2.vocab_size", config->vocabulary}};
    for (int i = 0; i < MESH_COUNT(sizes); i++) {
        put_key(out, sizes[i].name, GGUF_U32);
        PUT(out, uint32_t, sizes[i].value);
    }
    put_key(out, "gpt2.attention.layer_norm_epsilon", GGUF_F32);
    PUT(out, float, config->epsilon);
    put_key(out, "general.architecture", GGUF_STRING);
    put_string(out, "gpt2");
    put_key(out, "tokenizer.ggml.model", GGUF_STRING);
    put_string(out, "no_vocab");
}

/* `layer` is -1 outside the layers, and `rows` 0 for a vector. */
static void put_tensor(gguf *out, int layer, const char *name, const char *suffix, uint64_t rows,
                       uint64_t cols)
{
    char prefix[32] = "", whole[96];
    if (layer >= 0) snprintf(prefix, sizeof prefix, "blk.%d.", layer);
    snprintf(whole, sizeof whole, "%s%s.%s", prefix, name, suffix);
    put_string(out, whole);
    PUT(out, uint32_t, rows ? 2 : 1);
    PUT(out, uint64_t, cols);
    if (rows) PUT(out, uint64_t, rows);
    PUT(out, uint32_t, 0); /* F32 */
    PUT(out, uint64_t, out->data_bytes);
    out->data_bytes +=
        mesh_round_up((int64_t)(sizeof(float) * (rows ? rows : 1) * cols), GGUF_ALIGNMENT);
    out->tensors++;
}

static void put_with_bias(gguf *out, int layer, const char *name, int rows, int cols)
{
    put_tensor(out, layer, name, "weight", rows, cols);
    put_tensor(out, layer, name, "bias", 0, rows ? rows : cols);
}

static mesh_status write_model(FILE *file, const mesh_model_config *config)
{
    gguf out = {file};
    int width = config->width;
    fseek(file, 2 * sizeof(uint32_t) + 2 * sizeof(uint64_t), SEEK_SET);
    put_keys(&out, config);
    put_tensor(&out, -1, "token_embd", "weight", config->vocabulary, width);
    put_tensor(&out, -1, "position_embd", "weight", config->context, width);
    put_with_bias(&out, -1, "output_norm", 0, width);
    for (int layer = 0; layer < config->layers; layer++) {
        put_with_bias(&out, layer, "attn_norm", 0, width);
        put_with_bias(&out, layer, "attn_qkv", 3 * width, width);
        put_with_bias(&out, layer, "attn_output", width, width);
        put_with_bias(&out, layer, "ffn_norm", 0, width);
        put_with_bias(&out, layer, "ffn_up", config->hidden, width);
        put_with_bias(&out, layer, "ffn_down", width, config->hidden);
    }
    off_t size = mesh_round_up(ftell(file), GGUF_ALIGNMENT) + (off_t)out.data_bytes;

    rewind(file);
    fputs("GGUF", file);
    PUT(&out, uint32_t, 3);
    PUT(&out, uint64_t, out.tensors);
    PUT(&out, uint64_t, out.keys);
    if (fflush(file) == 0 && ftruncate(fileno(file), size) == 0) return MESH_OK;
    return MESH_FAIL(MESH_ERR_FILE, "cannot write a model for llama.cpp: %s", strerror(errno));
}

static mesh_status run_llama_bench(FILE *model, llama_job job, FILE *output)
{
    char words[256], *argv[32] = {NULL}, *rest = NULL;
    snprintf(words, sizeof words,
             "llama-bench -o json -r 3 -fa 0,1 -m /dev/fd/%d -p %d -d %d -n %d -t %d %s",
             fileno(model), job.prompt, job.depth, job.tokens, job.threads,
             job.on_gpu ? "-ngl 99" : "-ngl 0 -dev none");
    for (int i = 0; (argv[i] = strtok_r(i ? NULL : words, " ", &rest));)
        i++;

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    pid_t child = 0;
    int error = posix_spawnp(&child, words, &actions, NULL, argv, environ), status = 0;
    posix_spawn_file_actions_destroy(&actions);
    if (error) return MESH_FAIL(MESH_ERR_FILE, "cannot run llama-bench: %s", strerror(error));
    return waitpid(child, &status, 0) == child && status == 0
               ? MESH_OK
               : MESH_FAIL(MESH_ERR_DEVICE, "llama-bench failed");
}

/* Takes the best single run, with flash attention on or off. */
static mesh_status read_best(FILE *output, llama_job job, double *seconds_out)
{
    rewind(output);
    json_t *results = json_loadf(output, 0, NULL), *result = NULL, *sample = NULL;
    size_t i = 0, j = 0;
    double best = 0;
    json_array_foreach (results, i, result) {
        const char *gpus = json_string_value(json_object_get(result, "gpu_info"));
        if (job.on_gpu && !(gpus && *gpus)) continue;
        json_array_foreach (json_object_get(result, "samples_ts"), j, sample)
            best = fmax(best, json_number_value(sample));
    }
    json_decref(results);
    if (best > 0) *seconds_out = 1 / best;
    return best > 0
               ? MESH_OK
               : MESH_FAIL(MESH_ERR_DEVICE, "llama-bench gave no speed on this kind of device");
}

mesh_status llama_time(const mesh_model_config *config, llama_job job, double *seconds_out)
{
    FILE *model = tmpfile(), *output = tmpfile();
    mesh_status status =
        model && output
            ? write_model(model, config)
            : MESH_FAIL(MESH_ERR_FILE, "cannot make a temporary file: %s", strerror(errno));
    if (status == MESH_OK) status = run_llama_bench(model, job, output);
    if (status == MESH_OK) status = read_best(output, job, seconds_out);
    if (model) fclose(model);
    if (output) fclose(output);
    return status;
}
