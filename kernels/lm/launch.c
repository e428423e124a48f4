/*
 * Runs stages on a CUDA or OpenCL device. A few rows go through the decoding kernel. More go stage
 * by stage through the GEMM tile, and small kernels around it.
 */
#include "kernels/lm/launch.h"

#include <string.h>

#include "ref/activation.h"
#include "rt/util.h"

/* `own` are the arguments after MESH_STEP_PARAMETERS. */
static mesh_status launch(const mesh_engine *engine, mesh_kernel_spec spec, int stage,
                          int64_t blocks, const mesh_arg *own, int own_count)
{
    const mesh_sheet *sheet = engine->sheet;
    const mesh_arg shared[] = {
        mesh_arg_buffer(engine->stages),
        mesh_arg_i32(stage),
        mesh_arg_buffer(engine->entries),
        mesh_arg_buffer(engine->parameters),
        mesh_arg_buffer(engine->cache),
        mesh_arg_buffer(sheet->buffer),
        mesh_arg_buffer(engine->logits),
        mesh_arg_i64(sheet->pitch),
        mesh_arg_i64(engine->plan.cache_positions),
        mesh_arg_i32(sheet->layer_pitch),
        mesh_arg_i32(engine->size.rows),
        mesh_arg_i32(engine->size.picks),
        mesh_arg_i32(engine->size.groups),
    };
    mesh_arg args[MESH_MAX_ARGS];
    memcpy(args, shared, sizeof shared);
    for (int i = 0; i < own_count; i++)
        args[MESH_COUNT(shared) + i] = own[i];

    mesh_kernel *kernel = NULL;
    mesh_status status = mesh_kernel_get(engine->device, &spec, &kernel);
    return status == MESH_OK
               ? mesh_kernel_launch(kernel, blocks, args, MESH_COUNT(shared) + own_count)
               : status;
}

static mesh_status launch_rows(const mesh_engine *engine, mesh_kernel_spec spec, int stage,
                               int rows, int argument)
{
    mesh_arg own = mesh_arg_i32(argument);
    return launch(engine, spec, stage, rows, &own, 1);
}

static mesh_status decode(mesh_engine *engine, int first, int end, int rows)
{
    const mesh_device_info *info = mesh_device_describe(engine->device);
    int decoder = 0;
    while (1 << decoder < rows)
        decoder++;
    int table = decoder * engine->plan.stage_count;

    mesh_sheet none = {0}, *stale = engine->sheet == &engine->plain
                                        ? &none
                                        : &engine->relays[engine->steps_relayed % 2];
    mesh_arg own[] = {mesh_arg_i32(end - first), mesh_arg_buffer(stale->buffer),
                      mesh_arg_i32((int)(stale->used_rows * stale->pitch))};
    stale->used_rows = 0;
    return launch(engine, mesh_decode_spec(info, &engine->plan, 1 << decoder), table + first,
                  info->units, own, MESH_COUNT(own));
}

static mesh_status project(mesh_engine *engine, int index, int rows)
{
    const mesh_engine_plan *plan = &engine->plan;
    const mesh_stage *stage = &plan->stages[index];
    bool has_norm = stage->norm != MESH_NONE;
    mesh_product product = {
        MESH_F32,
        rows,
        stage->n,
        stage->k,
        .alpha = 1,
        .a = mesh_engine_sheet(engine, 0, has_norm ? plan->spare_col : stage->in),
        .b = {engine->parameters, stage->weights, mesh_aligned(stage->k), true},
        .c = stage->operation == MESH_PREDICT ? (mesh_view){engine->logits, 0, stage->n}
                                              : mesh_engine_sheet(engine, 0, stage->out)};
    mesh_status status =
        has_norm ? launch_rows(engine, mesh_normalize_spec(plan), index, rows, plan->spare_col)
                 : MESH_OK;
    if (status == MESH_OK) status = mesh_device_gemm(engine->device, &product);
    bool is_plain = stage->bias == MESH_NONE && stage->residual == MESH_NONE &&
                    stage->activation == MESH_IDENTITY;
    return status != MESH_OK || is_plain
               ? status
               : launch_rows(engine, mesh_elements_spec(), index, rows, stage->n);
}

static mesh_status run_stage(mesh_engine *engine, int index)
{
    const mesh_stage *stage = &engine->plan.stages[index];
    int rows = stage->operation == MESH_PREDICT ? engine->size.picks : engine->size.rows;
    if (stage->operation == MESH_EMBED)
        return launch_rows(engine, mesh_elements_spec(), index, rows, stage->k);
    if (stage->n == 0) return MESH_OK;
    if (rows <= engine->decoded_rows) return decode(engine, index, index + 1, rows);
    if (stage->operation != MESH_ATTEND) return project(engine, index, rows);

    mesh_status status =
        launch_rows(engine, mesh_elements_spec(), index, rows, stage->n * stage->k);
    if (status != MESH_OK) return status;
    return launch(engine, mesh_attend_spec(mesh_device_describe(engine->device), &engine->plan),
                  index, (int64_t)engine->size.groups * stage->n, NULL, 0);
}

mesh_status mesh_stages_launch(mesh_engine *engine, int first, int end)
{
    if (engine->sheet != &engine->plain) return decode(engine, first, end, engine->size.rows);
    mesh_status status = MESH_OK;
    for (int index = first; index < end && status == MESH_OK; index++)
        status = run_stage(engine, index);
    return status;
}
