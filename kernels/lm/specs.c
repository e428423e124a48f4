#include "kernels/lm/specs.h"

#include "rt/util.h"

enum {
    DECODING_THREADS = 512,
    COPYING_WARPS = 3, /* the last ones, so that none shares a scheduler with the first */
    WIDEST_STRIP = (DECODING_THREADS - 32 * COPYING_WARPS) / MESH_GROUP_ROWS,
    SLOTS = 3,       /* few and large, as each piece costs a barrier */
    SLOT_SLACK = 64, /* bytes that a sum reads past its end */
    LEAST_SLOT = 4 * WIDEST_STRIP * (MESH_RUN + 4) + SLOT_SLACK,
    DRIVER_BYTES = 64, /* of shared memory, which an OpenCL driver may keep */
    RUNS_IN_COPY = 4,  /* of one warp */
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

static bool has_weights(const mesh_stage *stage)
{
    return stage->operation == MESH_PROJECT || stage->operation == MESH_PREDICT;
}

/* The ring takes the shared memory that is left. */
static mesh_kernel_spec decode_spec(const mesh_device_info *device, const mesh_engine_plan *plan,
                                    int rows, int *slot_bytes_out)
{
    /* Fewer threads have more registers, but the most rows need them all. */
    int threads = rows == MESH_GROUP_ROWS ? DECODING_THREADS : DECODING_THREADS * 3 / 4;
    mesh_kernel_spec spec = step_spec("decode", "#include \"kernels/lm/decode.kernel.c\"", threads);
    spec.blocks_meet = true;
    int longest = plan->width, all_lengths = plan->width;
    for (const mesh_stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++)
        if (has_weights(stage)) {
            longest = (int)mesh_max(longest, stage->k);
            all_lengths |= stage->k;
        }
    int rows_bytes = add_rows(&spec, rows, plan->width, longest, all_lengths % 4);
    add_scratch(&spec, mesh_max(rows_bytes, add_attention(&spec, plan, 1)));
    int stages = device->blocks_can_meet && !plan->pauses ? plan->stage_count : 1;
    mesh_kernel_define(&spec, "MESH_MOST_STAGES", stages);
    spec.shared_bytes +=
        (int)(stages * sizeof(mesh_stage) + MESH_GROUP_ROWS * sizeof(mesh_step_entry));

    int64_t room = device->is_gpu ? (int64_t)device->shared_bytes - spec.shared_bytes : 0;
    *slot_bytes_out = (int)mesh_max(LEAST_SLOT, (room - DRIVER_BYTES) / SLOTS / 16 * 16);
    mesh_kernel_define(&spec, "MESH_SLOTS", SLOTS);
    mesh_kernel_define(&spec, "MESH_SLOT_BYTES", *slot_bytes_out);
    mesh_kernel_define(&spec, "MESH_COPYING_WARPS", COPYING_WARPS);
    mesh_kernel_define(&spec, "MESH_WIDEST_STRIP", WIDEST_STRIP);
    spec.shared_bytes += SLOTS * *slot_bytes_out;
    return spec;
}

mesh_kernel_spec mesh_decode_spec(const mesh_device_info *device, const mesh_engine_plan *plan,
                                  int rows)
{
    return decode_spec(device, plan, rows, &(int){0});
}

void mesh_decode_deal(const mesh_device_info *device, const mesh_engine_plan *plan, int rows)
{
    int slot_bytes = 0;
    decode_spec(device, plan, rows, &slot_bytes);
    for (mesh_stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
        if (!has_weights(stage) || stage->n == 0) continue;
        stage->share = (int)mesh_ceil_div(stage->n, device->units);
        stage->strip = (int)mesh_ceil_div(stage->share, mesh_ceil_div(stage->share, WIDEST_STRIP));
        int most_runs = ((slot_bytes - SLOT_SLACK) / stage->strip - 16) / (4 * MESH_RUN);
        if (most_runs > RUNS_IN_COPY) most_runs -= most_runs % RUNS_IN_COPY;
        int64_t runs = mesh_ceil_div(stage->k, MESH_RUN),
                even = mesh_ceil_div(runs, mesh_ceil_div(runs, most_runs));
        stage->depth = MESH_RUN * (int)mesh_min(mesh_round_up(even, RUNS_IN_COPY), most_runs);
    }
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
