#include "kernels/lm/launch.h"

#include <stdlib.h>
#include <string.h>

#include "rt/handover.h"
#include "rt/util.h"

static bool is_cpu(const mesh_device *device)
{
    return mesh_device_describe(device)->backend == MESH_CPU;
}

int mesh_engine_panel(const mesh_device *device)
{
    return is_cpu(device) ? mesh_cpu_panel(mesh_device_describe(device)) : MESH_DEVICE_PANEL;
}

static mesh_status make_floats(const mesh_engine *engine, int64_t count, mesh_buffer **buffer_out)
{
    return mesh_buffer_create(engine->device, MESH_MEMORY_DEVICE, count * sizeof(float),
                              buffer_out);
}

static mesh_status make_relay(const mesh_engine *engine, mesh_sheet *relay)
{
    const mesh_engine_plan *plan = &engine->plan;
    relay->layer_pitch = plan->layer_cols;
    relay->pitch = (int64_t)(plan->layers + 1) * plan->layer_cols;
    int64_t slots = mesh_min(engine->decoded_rows, plan->most_rows) * relay->pitch;
    uint32_t *pending = malloc(slots * sizeof *pending);
    if (!pending) return mesh_out_of_memory();
    for (int64_t i = 0; i < slots; i++)
        pending[i] = MESH_PENDING;

    mesh_status status = make_floats(engine, slots, &relay->buffer);
    if (status == MESH_OK)
        status =
            mesh_buffer_write(relay->buffer, mesh_copy_run(0, slots * sizeof *pending), pending);
    free(pending);
    return status;
}

static mesh_status prepare_kernels(mesh_engine *engine)
{
    const mesh_device_info *info = mesh_device_describe(engine->device);
    const mesh_engine_plan *plan = &engine->plan;
    engine->decoded_rows = mesh_decode_most_rows(info, plan);

    size_t bytes = plan->stage_count * sizeof *plan->stages;
    mesh_status status = mesh_buffer_create(engine->device, MESH_MEMORY_DEVICE,
                                            MESH_DECODERS * bytes, &engine->stages);
    for (int decoder = 0; decoder < MESH_DECODERS && status == MESH_OK; decoder++) {
        mesh_decode_deal(info, plan, 1 << decoder);
        status =
            mesh_buffer_write(engine->stages, mesh_copy_run(decoder * bytes, bytes), plan->stages);
    }
    bool relays = info->blocks_can_meet && engine->decoded_rows > 0 && !plan->pauses;
    for (int i = 0; relays && i < MESH_COUNT(engine->relays) && status == MESH_OK; i++)
        status = make_relay(engine, &engine->relays[i]);
    return status;
}

mesh_status mesh_engine_open(mesh_device *device, mesh_engine_plan plan, mesh_engine **engine_out)
{
    /* There attend.kernel.c gives wrong values for heads of 96 in a context of 9, cause unknown. */
    const mesh_device_info *info = mesh_device_describe(device);
    if (info->is_nvidia_opencl)
        return MESH_FAIL(MESH_ERR_DEVICE,
                         "%s: language models are refused on NVIDIA's OpenCL, where attention can "
                         "give wrong values; use the cuda or cpu device",
                         info->name);

    size_t stage_bytes = plan.stage_count * sizeof *plan.stages;
    mesh_engine *engine = malloc(sizeof *engine + stage_bytes);
    if (!engine) return mesh_out_of_memory();
    *engine = (mesh_engine){device, plan, .plain.pitch = plan.layer_cols, .sheet = &engine->plain};
    engine->plan.stages = memcpy(engine->own_stages, plan.stages, stage_bytes);

    mesh_status status = make_floats(engine, plan.parameter_floats, &engine->parameters);
    if (status == MESH_OK) status = make_floats(engine, plan.cache_floats, &engine->cache);
    if (status == MESH_OK)
        status = make_floats(engine, plan.most_rows * engine->plain.pitch, &engine->plain.buffer);
    if (status == MESH_OK)
        status = mesh_buffer_create(device, MESH_MEMORY_DEVICE,
                                    plan.most_rows * sizeof(mesh_step_entry), &engine->entries);
    if (status == MESH_OK && !is_cpu(device)) status = prepare_kernels(engine);
    if (status == MESH_OK)
        *engine_out = engine;
    else
        mesh_engine_close(engine);
    return status;
}

void mesh_engine_close(mesh_engine *engine)
{
    if (!engine) return;
    mesh_buffer *buffers[] = {
        engine->stages, engine->entries,      engine->parameters,       engine->cache,
        engine->logits, engine->plain.buffer, engine->relays[0].buffer, engine->relays[1].buffer};
    for (int i = 0; i < MESH_COUNT(buffers); i++)
        mesh_buffer_free(buffers[i]);
    free(engine);
}

mesh_buffer *mesh_engine_parameters(const mesh_engine *engine)
{
    return engine->parameters;
}

mesh_buffer *mesh_engine_logits(const mesh_engine *engine)
{
    return engine->logits;
}

mesh_status mesh_engine_begin(mesh_engine *engine, const mesh_step_entry *entries,
                              mesh_step_size size)
{
    const mesh_engine_plan *plan = &engine->plan;
    engine->size = size;
    engine->sheet = &engine->plain;
    if (engine->relays[0].buffer && size.rows <= engine->decoded_rows) {
        engine->sheet = &engine->relays[engine->steps_relayed++ % 2];
        engine->sheet->used_rows = size.rows;
    }

    const mesh_stage *last = plan->stage_count ? &plan->stages[plan->stage_count - 1] : NULL;
    size_t logits = last && last->operation == MESH_PREDICT ? (size_t)size.picks * last->n : 0;
    mesh_status status = mesh_buffer_reserve(engine->device, MESH_MEMORY_DEVICE,
                                             logits * sizeof(float), &engine->logits);
    if (status != MESH_OK) return status;
    mesh_copy copy = mesh_copy_run(0, size.rows * sizeof *entries);
    copy.is_queued = true;
    return mesh_buffer_write(engine->entries, copy, entries);
}

mesh_status mesh_engine_run(mesh_engine *engine, int first, int end)
{
    if (first < end && engine->plan.stages[end - 1].operation == MESH_PREDICT &&
        engine->size.picks == 0)
        end--;
    if (first == end) return MESH_OK;
    return is_cpu(engine->device) ? mesh_stages_on_cpu(engine, first, end)
                                  : mesh_stages_launch(engine, first, end);
}

mesh_view mesh_engine_sheet(const mesh_engine *engine, int layer, int col)
{
    const mesh_sheet *sheet = engine->sheet;
    return (mesh_view){sheet->buffer, (int64_t)layer * sheet->layer_pitch + col, sheet->pitch};
}
