/* Deals the prompts' tokens out to steps. Prompts that are being read and continued share them. */
#include "mesh/lm/generate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "mesh/lm/shard.h"
#include "rt/util.h"

typedef struct progress {
    const int32_t *ids; /* the tokens that are next to run */
    int left, silent;   /* how many, and how many of the first of them give no logits */
    int64_t rows;       /* given so far */
    int32_t latest;     /* that was generated */
} progress;

typedef struct job {
    mesh_lm *lm;
    const mesh_prompt *prompts;
    int count;
    const mesh_generation *generation; /* or NULL, to score */
    mesh_listener listener;
    progress *progress;
    mesh_span *spans;
    int32_t *chosen; /* for each span */
} job;

int mesh_prompt_capacity(const mesh_model_config *config, int64_t prompt_count, int tokens)
{
    return (int)mesh_max(1, mesh_min(prompt_count + mesh_max(tokens - 1, 0), config->context));
}

mesh_text_window mesh_window_for_row(int context, int64_t count, int64_t row)
{
    int64_t stride = mesh_max(context / 2, 1),
            index = row < context ? 0 : (row - context) / stride + 1;
    int64_t first = index * stride;
    return (mesh_text_window){first, index ? first + context - stride : 0,
                              mesh_min(first + context, count)};
}

mesh_status mesh_prompt_check(const mesh_model_config *config, mesh_prompt prompt, int64_t most)
{
    if (prompt.count < 1) return MESH_FAIL(MESH_ERR_ARGUMENT, "it is empty");
    if (prompt.count > most)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "it has %" PRId64 " tokens, and the context holds %" PRId64, prompt.count,
                         most);
    return mesh_model_check_ids(config, prompt.ids, prompt.count);
}

static mesh_status check_prompt(const job *self, int index)
{
    const mesh_lm *lm = self->lm;
    int capacity = lm->sequences[index].capacity;
    bool has_windows = !self->generation && capacity == lm->config.context;
    return mesh_prompt_check(&lm->config, self->prompts[index], has_windows ? INT64_MAX : capacity);
}

static mesh_status begin(job *self)
{
    if (self->count < 1 || self->count > self->lm->sequence_count)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "%d prompts cannot run in %d sequences", self->count,
                         self->lm->sequence_count);
    if (self->generation && self->generation->tokens < 1)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "cannot generate %d tokens", self->generation->tokens);
    for (int i = 0; i < self->count; i++)
        if (check_prompt(self, i) != MESH_OK)
            return MESH_FAIL(MESH_ERR_ARGUMENT, "prompt %d: %s", i + 1, mesh_error());

    self->progress = calloc(self->count, sizeof *self->progress);
    self->spans = calloc(self->count, sizeof *self->spans);
    self->chosen = calloc(self->count, sizeof *self->chosen);
    return self->progress && self->spans && self->chosen ? MESH_OK : mesh_out_of_memory();
}

static mesh_status require_same_job(const job *self)
{
    uint64_t prompts = 0;
    for (int i = 0; i < self->count; i++) {
        prompts = mesh_fingerprint(prompts, &self->prompts[i].count, sizeof self->prompts[i].count);
        prompts = mesh_fingerprint(prompts, self->prompts[i].ids,
                                   self->prompts[i].count * sizeof(int32_t));
    }
    mesh_generation g = self->generation ? *self->generation : (mesh_generation){0};
    return mesh_require_same(
        self->lm->mesh,
        "%d prompts (%016" PRIx64
        "), %d tokens%s, temperature %.9g, top-k %d, top-p %.9g, seed %" PRIu64,
        self->count, prompts, g.tokens, g.ignores_end ? " in any case" : "", g.sampling.temperature,
        g.sampling.top_k, g.sampling.top_p, g.sampling.seed);
}

static bool is_finished(const job *self, int index)
{
    const progress *own = &self->progress[index];
    if (!self->generation) return own->rows == self->prompts[index].count;
    const mesh_sequence *sequence = &self->lm->sequences[index];
    bool has_ended =
        !self->generation->ignores_end && mesh_model_ends_at(&self->lm->config, own->latest);
    return own->rows > 0 && (has_ended || own->rows == self->generation->tokens ||
                             sequence->length == sequence->capacity);
}

/* Finds what a prompt runs next: its latest token, or its next window. */
static void advance(job *self, int index)
{
    progress *own = &self->progress[index];
    mesh_prompt prompt = self->prompts[index];
    if (own->left > 0 || is_finished(self, index)) return;
    if (self->generation && own->rows > 0) {
        own->ids = &own->latest;
        own->left = 1;
        return;
    }
    mesh_text_window window =
        mesh_window_for_row(self->lm->config.context, prompt.count, own->rows);
    own->ids = prompt.ids + window.first;
    own->left = (int)(window.end - window.first);
    own->silent = self->generation ? own->left - 1 : (int)(window.first_row - window.first);
    self->lm->sequences[index].length = 0;
}

static int deal_spans(job *self)
{
    int span_count = 0, room = self->lm->chunk;
    for (int index = 0; index < self->count && room > 0; index++) {
        progress *own = &self->progress[index];
        advance(self, index);
        int count = (int)mesh_min(own->left, room), silent = (int)mesh_min(own->silent, count);
        if (count == 0) continue;
        self->spans[span_count++] = (mesh_span){index, own->ids, count, count - silent};
        own->ids += count;
        own->left -= count;
        own->silent -= silent;
        room -= count;
    }
    return span_count;
}

static mesh_status predict(const job *self, mesh_prediction prediction, int32_t *chosen)
{
    mesh_prompt prompt = self->prompts[prediction.prompt];
    mesh_status status = MESH_OK;
    if (self->generation)
        status = mesh_sample(prediction.logits, self->lm->config.vocabulary,
                             self->generation->sampling, prompt.count + prediction.row, chosen);
    else
        *chosen = prediction.row + 1 < prompt.count ? prompt.ids[prediction.row + 1] : -1;
    if (status != MESH_OK)
        return MESH_FAIL(status, "prompt %d, new token %" PRId64 ": %s", prediction.prompt + 1,
                         prediction.row + 1, mesh_error());
    prediction.next = *chosen;
    return self->listener.hear ? self->listener.hear(self->listener.context, prediction) : MESH_OK;
}

static mesh_status take_logits(job *self, int span_count)
{
    mesh_ranks *mesh = self->lm->mesh;
    const float *logits = mesh_lm_logits(self->lm);
    mesh_status status = MESH_OK;
    for (int i = 0; logits && i < span_count; i++) {
        mesh_span span = self->spans[i];
        for (int row = 0; row < span.logits && status == MESH_OK;
             row++, logits += self->lm->config.vocabulary)
            status = predict(
                self,
                (mesh_prediction){span.sequence, self->progress[span.sequence].rows + row, logits},
                &self->chosen[i]);
    }
    status = mesh_first_failure(
        status, mesh_broadcast(mesh, 0, self->chosen, span_count * sizeof *self->chosen));
    for (int i = 0; i < span_count; i++) {
        progress *own = &self->progress[self->spans[i].sequence];
        own->rows += self->spans[i].logits;
        own->latest = self->chosen[i];
    }
    return mesh_agree(mesh, status);
}

static mesh_status run(job self)
{
    mesh_status begun = begin(&self), status = mesh_agree(self.lm->mesh, begun);
    if (status == MESH_OK) status = require_same_job(&self);
    for (int spans = 0; begun == MESH_OK && status == MESH_OK && (spans = deal_spans(&self)) > 0;) {
        status = mesh_lm_run(self.lm, self.spans, spans);
        if (status == MESH_OK) status = take_logits(&self, spans);
    }
    free(self.progress);
    free(self.spans);
    free(self.chosen);
    return status;
}

mesh_status mesh_lm_generate(mesh_lm *lm, const mesh_prompt *prompts, int count,
                             mesh_generation generation, mesh_listener listener)
{
    return run((job){lm, prompts, count, &generation, listener});
}

mesh_status mesh_lm_score(mesh_lm *lm, const mesh_prompt *prompts, int count,
                          mesh_listener listener)
{
    return run((job){lm, prompts, count, NULL, listener});
}
