#include "kernels/lm/specs.h"

#include "rt/util.h"

enum {
    DECODING_THREADS = 512,
    COPYING_WARPS = 3, /* the last ones, so that none shares a scheduler with the first */
    WIDEST_STRIP = (DECODING_THREADS - 32 * COPYING_WARPS) / MESH_GROUP_ROWS,
    LEAST_SLOTS = 3,
    MOST_SLOTS = 8,
    LARGE_SLOT = 28160, /* bytes: 128 terms of the widest strip, or 384 of 18 outputs */
    SMALL_SLOT = 4 * WIDEST_STRIP * (MESH_RUN + 4),
    ATTENDING_THREADS = 256,
    NORMALIZING_THREADS = 128,
    ELEMENT_THREADS = 256,
    RUN_BYTES = 4 * (MESH_RUN + 4),
};

static mesh_kernel_spec step_spec(const char *name, const char *source, int threads)
{
    mesh_kernel_spec spec = {name, source, threads};
    mesh_kernel_define(&spec, "MESH_PANEL", MESH_DEVICE_PANEL);
    mesh_kernel_define(&spec, "MESH_KEY_GROUP", MESH_DEVICE_KEY_GROUP);
    return spec;
}

/* Defines the constants of kernels/lm/rows.h, adds its own memory, and returns the rows' bytes. */
static int add_rows(mesh_kernel_spec *spec, int rows, int width, int longest, bool is_ragged)
{
    /* One run more than a multiple of 8 starts each row in other banks. */
    int row_bytes = (int)(mesh_round_up(mesh_ceil_div(longest, MESH_RUN), 8) + 1) * RUN_BYTES;
    int totals_bytes = (int)mesh_ceil_div(width, MESH_RUN * MESH_RUN) * RUN_BYTES;
    mesh_kernel_define(spec, "MESH_ROWS", rows);
    mesh_kernel_define(spec, "MESH_ROW_BYTES", row_bytes);
    mesh_kernel_define(spec, "MESH_WIDTH", width);
    mesh_kernel_define(spec, "MESH_HAS_RAGGED_INPUTS", is_ragged);
    spec->shared_bytes += 8 * mesh_aligned(width) + 2 * rows * totals_bytes;
    return rows * row_bytes;
}

/* Defines the constants of kernels/lm/attention.h, and returns the bytes of its scratch. */
static int add_attention(mesh_kernel_spec *spec, const mesh_engine_plan *plan, int queries)
{
    int pitch = mesh_aligned(plan->head_size),
        context = (int)mesh_round_up(plan->context, MESH_RUN);
    int runs_at_once = (int)mesh_min(16, spec->threads / (pitch / 2));
    mesh_kernel_define(spec, "MESH_QUERIES", queries);
    mesh_kernel_define(spec, "MESH_HEAD_SIZE", plan->head_size);
    mesh_kernel_define(spec, "MESH_CONTEXT", context);
    mesh_kernel_define(spec, "MESH_RUNS_AT_ONCE", runs_at_once);
    return 4 * queries * (pitch + 4 + context + runs_at_once * (pitch + 4));
}

static void add_scratch(mesh_kernel_spec *spec, int64_t bytes)
{
    mesh_kernel_define(spec, "MESH_SCRATCH_BYTES", bytes);
    spec->shared_bytes += (int)bytes;
}

static int slot_bytes(const mesh_device_info *device)
{
    return device->is_gpu && device->shared_bytes >= 5 * LARGE_SLOT ? LARGE_SLOT : SMALL_SLOT;
}

static bool has_weights(const mesh_stage *stage)
{
    return stage->operation == MESH_PROJECT || stage->operation == MESH_PREDICT;
}

void mesh_decode_deal(const mesh_device_info *device, mesh_stage *stage)
{
    if (!has_weights(stage) || stage->n == 0) return;
    stage->share = (int)mesh_ceil_div(stage->n, device->units);
    stage->strip = (int)mesh_ceil_div(stage->share, mesh_ceil_div(stage->share, WIDEST_STRIP));
    int most_runs = (slot_bytes(device) / stage->strip - 16) / (4 * MESH_RUN);
    int64_t runs = mesh_ceil_div(stage->k, MESH_RUN);
    stage->depth = MESH_RUN * (int)mesh_ceil_div(runs, mesh_ceil_div(runs, most_runs));
}

mesh_kernel_spec mesh_decode_spec(const mesh_device_info *device, const mesh_engine_plan *plan,
                                  int rows)
{
    mesh_kernel_spec spec =
        step_spec("decode", "#include \"kernels/lm/decode.kernel.c\"", DECODING_THREADS);
    spec.blocks_meet = true;
    int longest = plan->width, all_lengths = plan->width;
    for (const mesh_stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++)
        if (has_weights(stage)) {
            longest = (int)mesh_max(longest, stage->k);
            all_lengths |= stage->k;
        }
    int rows_bytes = add_rows(&spec, rows, plan->width, longest, all_lengths % 4);
    add_scratch(&spec, mesh_max(rows_bytes, add_attention(&spec, plan, 1)));

    int64_t room = ((int64_t)device->shared_bytes - spec.shared_bytes) / slot_bytes(device);
    int slots = (int)mesh_max(LEAST_SLOTS, mesh_min(room, MOST_SLOTS));
    mesh_kernel_define(&spec, "MESH_SLOTS", slots);
    mesh_kernel_define(&spec, "MESH_SLOT_BYTES", slot_bytes(device));
    mesh_kernel_define(&spec, "MESH_COPYING_WARPS", COPYING_WARPS);
    mesh_kernel_define(&spec, "MESH_WIDEST_STRIP", WIDEST_STRIP);
    spec.shared_bytes += slots * slot_bytes(device);
    return spec;
}

int mesh_decode_most_rows(const mesh_device_info *device, const mesh_engine_plan *plan)
{
    int rows = device->max_threads >= DECODING_THREADS ? MESH_GROUP_ROWS : 0;
    while (rows > 0 &&
           (size_t)mesh_decode_spec(device, plan, rows).shared_bytes > device->shared_bytes)
        rows /= 2;
    return rows;
}

mesh_kernel_spec mesh_attend_spec(const mesh_device_info *device, const mesh_engine_plan *plan)
{
    for (int queries = MESH_GROUP_ROWS;; queries /= 2) {
        mesh_kernel_spec spec = step_spec(
            "attend_groups", "#include \"kernels/lm/attend.kernel.c\"", ATTENDING_THREADS);
        spec.blocks_per_unit = 2;
        add_scratch(&spec, add_attention(&spec, plan, queries));
        if (queries == 1 || (size_t)spec.shared_bytes <= device->shared_bytes) return spec;
    }
}

mesh_kernel_spec mesh_normalize_spec(const mesh_engine_plan *plan)
{
    mesh_kernel_spec spec = step_spec(
        "normalize_rows", "#include \"kernels/lm/normalize.kernel.c\"", NORMALIZING_THREADS);
    add_scratch(&spec, add_rows(&spec, 1, plan->width, plan->width, plan->width % 4));
    return spec;
}

mesh_kernel_spec mesh_elements_spec(void)
{
    return step_spec("each_element", "#include \"kernels/lm/elements.kernel.c\"", ELEMENT_THREADS);
}
