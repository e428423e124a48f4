/* Runs stages on the cpu back end: one team of threads goes through them all, with barriers. */
#include <omp.h>

#include "kernels/lm/cpu_loops.h"
#include "kernels/lm/formulas.h"
#include "kernels/lm/launch.h"
#include "rt/host.h"
#include "rt/util.h"

enum { PATCHES_IN_TASK = 16 }; /* down the rows, which reuse the weights from the cache */

static const mesh_lm_loops *const all_loops[] = {MESH_CPU_F32_VARIANTS(mesh_lm_loops)};

typedef struct worker {
    const mesh_lm_loops *loops;
    const mesh_step *step;
    float *normalized, *scratch;
} worker;

int mesh_cpu_panel(const mesh_device_info *device)
{
    return all_loops[device->isa]->panel;
}

static void embed(const mesh_step *step, const mesh_stage *stage)
{
#pragma omp for collapse(2)
    for (int row = 0; row < step->rows; row++)
        for (int term = 0; term < stage->k; term++)
            mesh_stage_output(step, stage, row)[term] = mesh_embedded(step, stage, row, term);
}

/* With few rows memory sets the pace, and each thread streams an equal stretch of it. */
static void project_few(const worker *self, const mesh_stage *stage, const float *inputs, int rows)
{
    int panel = self->loops->panel, threads = omp_get_num_threads(), thread = omp_get_thread_num();
    int64_t panels = mesh_ceil_div(stage->n, panel);
    int first = panel * (int)mesh_cut(panels, threads, thread);
    int end = (int)mesh_min(stage->n, panel * mesh_cut(panels, threads, thread + 1));
    self->loops->project(self->step, stage, inputs, (mesh_cpu_block){0, rows, first, end - first});
#pragma omp barrier
}

static void project(const worker *self, const mesh_stage *stage)
{
    const mesh_lm_loops *loops = self->loops;
    const mesh_step *step = self->step;
    const float *inputs =
        stage->norm == MESH_NONE ? mesh_stage_input(step, stage, 0) : self->normalized;
    int rows = mesh_stage_rows(step, stage), task_rows = PATCHES_IN_TASK * loops->rows;
    if (stage->norm != MESH_NONE) {
#pragma omp for
        for (int row = 0; row < rows; row++)
            loops->normalize(step, stage, row, self->normalized + row * step->pitch);
    }
    if (rows <= 2 * loops->rows) {
        project_few(self, stage, inputs, rows);
        return;
    }
#pragma omp for collapse(2) schedule(dynamic)
    for (int output = 0; output < stage->n; output += loops->outputs)
        for (int row = 0; row < rows; row += task_rows)
            loops->project(step, stage, inputs,
                           (mesh_cpu_block){row, (int)mesh_min(task_rows, rows - row), output,
                                            (int)mesh_min(loops->outputs, stage->n - output)});
}

static void attend(const worker *self, const mesh_stage *stage)
{
    const mesh_step *step = self->step;
#pragma omp for collapse(2)
    for (int head = 0; head < stage->n; head++)
        for (int row = 0; row < step->rows; row++) {
            const float *key = mesh_head_input(step, stage, row, head, MESH_KEY);
            const float *value = mesh_head_input(step, stage, row, head, MESH_VALUE);
            for (int term = 0; term < stage->k; term++)
                mesh_remember(step, stage, row, head, term, key[term], value[term]);
        }
#pragma omp for collapse(2) schedule(dynamic, 1 + step->rows / 16)
    for (int head = 0; head < stage->n; head++)
        for (int row = 0; row < step->rows; row++)
            self->loops->attend(step, stage, row, head, self->scratch);
}

mesh_status mesh_stages_on_cpu(mesh_engine *engine, int first, int end)
{
    const mesh_device_info *info = mesh_device_describe(engine->device);
    const mesh_engine_plan *plan = &engine->plan;
    const mesh_lm_loops *loops = all_loops[info->isa];
    const mesh_step step = {mesh_buffer_host(engine->entries),
                            mesh_buffer_host(engine->parameters),
                            mesh_buffer_host(engine->cache),
                            mesh_buffer_host(engine->sheet->buffer),
                            mesh_buffer_host(engine->logits),
                            engine->sheet->pitch,
                            plan->cache_positions,
                            .rows = engine->size.rows,
                            .picks = engine->size.picks,
                            .panel = loops->panel,
                            .key_group = MESH_CPU_KEY_GROUP};
    int64_t scratch_floats = mesh_round_up(plan->context, MESH_RUN);
    void *scratch = NULL;
    mesh_status status =
        mesh_host_workspace(engine->device, info->units * scratch_floats * sizeof(float), &scratch);
    if (status != MESH_OK) return status;

#pragma omp parallel num_threads(info->units)
    {
        fenv_t callers = mesh_enter_ieee();
        worker self = {loops, &step, step.sheet + plan->spare_col,
                       (float *)scratch + omp_get_thread_num() * scratch_floats};
        for (const mesh_stage *stage = plan->stages + first; stage < plan->stages + end; stage++)
            if (stage->operation == MESH_EMBED)
                embed(&step, stage);
            else if (stage->operation == MESH_ATTEND)
                attend(&self, stage);
            else
                project(&self, stage);
        fesetenv(&callers);
    }
    return MESH_OK;
}
