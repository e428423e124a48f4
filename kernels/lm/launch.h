/* The inside of an engine, and the two ways to run its stages. */
#ifndef MESH_KERNELS_LM_LAUNCH_H
#define MESH_KERNELS_LM_LAUNCH_H

#include "kernels/lm/engine.h"
#include "kernels/lm/specs.h"

/** There is a decoding kernel for 1, 2, 4 and 8 rows, and each has its copy of the stages. */
enum { MESH_DECODERS = 4 };

/** A sheet. A relay is one with columns for every layer, in which blocks wait for each other. */
typedef struct mesh_sheet {
    mesh_buffer *buffer;
    int64_t pitch;
    int layer_pitch;
    int used_rows; /* of a relay, since its slots were last made pending */
} mesh_sheet;

struct mesh_engine {
    mesh_device *device;
    mesh_engine_plan plan;
    mesh_buffer *stages, *entries, *parameters, *cache, *logits;
    mesh_sheet plain, relays[2]; /* the relays take turns */
    mesh_sheet *sheet;           /* this step's */
    mesh_step_size size;
    int steps_relayed;
    int decoded_rows;        /* the most that the decoding kernel takes; 0 on the cpu */
    mesh_stage own_stages[]; /* the plan's, dealt to this device's blocks */
};

mesh_status mesh_stages_launch(mesh_engine *engine, int first, int end);
mesh_status mesh_stages_on_cpu(mesh_engine *engine, int first, int end);

int mesh_cpu_panel(const mesh_device_info *device);

#endif
