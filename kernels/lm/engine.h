/* Runs one rank's stages of a transformer on its device. */
#ifndef MESH_KERNELS_LM_ENGINE_H
#define MESH_KERNELS_LM_ENGINE_H

#include "kernels/gemm/gemm.h"
#include "kernels/lm/stage.h"

typedef struct mesh_engine mesh_engine;

typedef struct mesh_engine_plan {
    mesh_stage *stages;
    int stage_count;
    int width, head_size;   /* of the model */
    int context;            /* that no sequence passes */
    int layers, layer_cols; /* of the sheet; one more layer's columns take the last output */
    int spare_col;          /* `width` columns of each layer that no stage uses */
    int most_rows;          /* in a step */
    int64_t parameter_floats, cache_floats, cache_positions;
    bool pauses; /* other ranks add their columns after each stage */
} mesh_engine_plan;

/** Returns the panel that mesh_weight_index() takes on a device. It divides MESH_ALIGNMENT. */
int mesh_engine_panel(const mesh_device *device);

/** Allocates for a plan, which it copies. The parameters start as zeros. */
mesh_status mesh_engine_open(mesh_device *device, mesh_engine_plan plan, mesh_engine **engine_out);

/** Accepts NULL. */
void mesh_engine_close(mesh_engine *engine);

mesh_buffer *mesh_engine_parameters(const mesh_engine *engine);

typedef struct mesh_step_size {
    int rows, picks, groups;
} mesh_step_size;

/** Starts a step, which has an entry for each row. They must last until the device is waited for.
 */
mesh_status mesh_engine_begin(mesh_engine *engine, const mesh_step_entry *entries,
                              mesh_step_size size);

/** Queues the step's stages from `first` up to `end`. */
mesh_status mesh_engine_run(mesh_engine *engine, int first, int end);

/** Returns where this step keeps a column of a layer, and those after it. */
mesh_view mesh_engine_sheet(const mesh_engine *engine, int layer, int col);

/** Returns this rank's columns of the step's logits, which lie row after row without gaps. */
mesh_buffer *mesh_engine_logits(const mesh_engine *engine);

#endif
