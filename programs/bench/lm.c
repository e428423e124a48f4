/* The lm suite: whole calls of mesh_lm_generate(), greedy sampling included, for each token. */
#include <stdlib.h>
#include <string.h>

#include "mesh/lm/generate.h"
#include "programs/bench/bench.h"
#include "programs/bench/peers.h"
#include "programs/common/timing.h"
#include "rt/util.h"

enum { VOCABULARY = 50257, CONTEXT = 1024, MOST_PROMPTS = 8, GPU_RUNS = 5, CPU_RUNS = 3 };

static const mesh_model_config small = {VOCABULARY, CONTEXT, 768,   3072,
                                        12,         12,      1e-5F, MESH_GELU_TANH};
static const mesh_model_config xl = {VOCABULARY, CONTEXT, 1600,  6400,
                                     48,         25,      1e-5F, MESH_GELU_TANH};

typedef struct lm_case {
    const char *name;
    const mesh_model_config *config;
    int prompts, length; /* of each */
    int tokens;          /* decoded after the first; with 0, the prompt itself is timed */
} lm_case;

/* A batch is compared with the first case. */
static const lm_case gpu_cases[] = {
    {"GPT-2 decode", &small, 1, 1, 128},
    {"GPT-2 decode from position 896", &small, 1, 896, 128},
    {"GPT-2 prompt of 512", &small, 1, 512},
    {"GPT-2 decode, 8 prompts", &small, MOST_PROMPTS, 1, 128},
    {"GPT-2 XL decode", &xl, 1, 1, 128},
};
static const lm_case cpu_cases[] = {{"GPT-2 decode", &small, 1, 1, 128},
                                    {"GPT-2 prompt of 512", &small, 1, 512}};
static const lm_case sharded_case = {"GPT-2 XL decode, split by tensor", &xl, 1, 1, 16};

/* What rank 0 sees of a run. The text and the logits are those of the last prompt. */
typedef struct trial {
    lm_case what;
    double first_row_at;
    int32_t text[CONTEXT + 1];
    float last_logits[VOCABULARY];
} trial;

static mesh_status hear(void *context, mesh_prediction prediction)
{
    trial *seen = context;
    if (prediction.prompt < seen->what.prompts - 1) return MESH_OK;
    if (prediction.row == 0) seen->first_row_at = mesh_seconds();
    seen->text[seen->what.length + prediction.row] = prediction.next;
    if (prediction.row == seen->what.tokens)
        memcpy(seen->last_logits, prediction.logits, sizeof seen->last_logits);
    return MESH_OK;
}

static mesh_status run_once(mesh_lm *lm, trial *seen, double *seconds_out)
{
    lm_case what = seen->what;
    mesh_prompt prompts[MOST_PROMPTS];
    int32_t others[MOST_PROMPTS];
    for (int i = 0; i < what.prompts; i++) {
        others[i] = i;
        prompts[i] = i < what.prompts - 1 ? (mesh_prompt){&others[i], 1}
                                          : (mesh_prompt){seen->text, what.length};
    }
    double start = mesh_seconds();
    mesh_status status = mesh_lm_generate(
        lm, prompts, what.prompts, (mesh_generation){what.tokens + 1}, (mesh_listener){hear, seen});
    double end = mesh_seconds();
    *seconds_out = what.tokens ? (end - seen->first_row_at) / (what.tokens * what.prompts)
                               : (end - start) / what.length;
    return status;
}

/* The first run compiles. With no more runs, it is the only one. */
static mesh_status run_case(mesh_ranks *mesh, const mesh_model *model, trial *seen, int runs,
                            double *seconds_out)
{
    mesh_lm *lm = NULL;
    double seconds[1 + GPU_RUNS];
    mesh_status status = mesh_lm_load(
        mesh, model, &(mesh_lm_options){MESH_SPLIT_TENSOR, .sequences = seen->what.prompts}, &lm);
    for (int run = 0; run <= runs && status == MESH_OK; run++)
        status = run_once(lm, seen, &seconds[run]);
    if (status == MESH_OK && runs > 0) *seconds_out = median(seconds + 1, runs);
    mesh_lm_free(lm);
    return status;
}

/* The last logits depend on all before. They must equal those of one prompt pass on the cpu. */
static mesh_status check_bits(const mesh_model *model, const trial *timed, int threads,
                              bool *bits_ok_out)
{
    static trial again;
    again = *timed;
    again.what = (lm_case){.prompts = 1, .length = timed->what.length + timed->what.tokens};
    memset(again.last_logits, 0, sizeof again.last_logits);
    mesh_ranks *cpu = NULL;
    mesh_status status = bench_open_alone("cpu", threads, &cpu);
    if (status == MESH_OK) status = run_case(cpu, model, &again, 0, NULL);
    mesh_close(cpu);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are what is compared. */
    *bits_ok_out = !memcmp(again.last_logits, timed->last_logits, sizeof again.last_logits);
    return status;
}

static int threads_on_first_host(const mesh_ranks *mesh)
{
    int threads = 0;
    for (int rank = 0; rank < mesh_size(mesh); rank++)
        if (!strcmp(mesh_describe(mesh, rank)->host, mesh_describe(mesh, 0)->host))
            threads += mesh_describe(mesh, rank)->threads;
    return threads;
}

static mesh_status add_peer(const mesh_ranks *mesh, const mesh_model *model, trial *seen,
                            bench_line *line)
{
    const mesh_device_info *device = &mesh_describe(mesh, 0)->device;
    lm_case what = seen->what;
    int threads = threads_on_first_host(mesh);
    if (mesh_size(mesh) > 1) {
        mesh_ranks *lone = NULL;
        line->peer = "one rank";
        mesh_status status = bench_open_alone(device->name, threads, &lone);
        if (status == MESH_OK) status = run_case(lone, model, seen, CPU_RUNS, &line->peer_seconds);
        mesh_close(lone);
        return status;
    }
    llama_job job = {what.tokens ? 0 : what.length,
                     what.tokens && what.length > 1 ? what.length : 0, what.tokens, device->is_gpu,
                     threads};
    if (llama_time(what.config, job, &line->peer_seconds) == MESH_OK)
        line->peer = "llama.cpp";
    else
        bench_lacks_peer();
    return MESH_OK;
}

static mesh_status time_case(bench *session, lm_case what, double one_stream, double *seconds_out)
{
    static trial seen;
    mesh_ranks *mesh = session->run->mesh;
    seen.what = what;
    for (int i = 0; i < what.length; i++)
        seen.text[i] = (int32_t)(mesh_random_bits(0, 0, i) % VOCABULARY);
    bench_line line = {"lm", .bits_ok = true};
    snprintf(line.name, sizeof line.name, "%s", what.name);

    mesh_model *model = NULL;
    mesh_status status = mesh_agree(mesh, mesh_model_generate(*what.config, 0, &model));
    if (status == MESH_OK)
        status =
            run_case(mesh, model, &seen,
                     mesh_describe(mesh, 0)->device.is_gpu ? GPU_RUNS : CPU_RUNS, &line.seconds);
    if (status == MESH_OK && mesh_rank(mesh) == 0) {
        status = check_bits(model, &seen, threads_on_first_host(mesh), &line.bits_ok);
        if (status == MESH_OK && what.prompts == 1) status = add_peer(mesh, model, &seen, &line);
    }
    if (what.prompts > 1) {
        line.peer = "one stream";
        line.peer_seconds = one_stream;
    }
    mesh_model_close(model);
    status = mesh_agree(mesh, status);
    if (status == MESH_OK) bench_print(session, line);
    *seconds_out = line.seconds;
    return status;
}

mesh_status bench_lm(bench *session)
{
    const mesh_ranks *mesh = session->run->mesh;
    bool is_gpu = mesh_describe(mesh, 0)->device.is_gpu, is_sharded = mesh_size(mesh) > 1;
    const lm_case *cases = is_sharded ? &sharded_case : is_gpu ? gpu_cases : cpu_cases;
    int count = is_sharded ? 1 : is_gpu ? MESH_COUNT(gpu_cases) : MESH_COUNT(cpu_cases);
    double seconds[MESH_COUNT(gpu_cases)] = {0};
    mesh_status status = MESH_OK;
    for (int i = 0; i < count && status == MESH_OK; i++)
        status = time_case(session, cases[i], seconds[0], &seconds[i]);
    return status;
}
