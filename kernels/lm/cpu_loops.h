/* One thread's piece of a stage on the cpu back end. */
#ifndef MESH_KERNELS_LM_CPU_LOOPS_H
#define MESH_KERNELS_LM_CPU_LOOPS_H

#include "kernels/lm/stage.h"
#include "rt/cpu/variants.h"

enum { MESH_CPU_KEY_GROUP = 1 };

/** Some outputs of some rows. `output` is a multiple of the panel. */
typedef struct mesh_cpu_block {
    int row, rows, output, outputs;
} mesh_cpu_block;

/** The loops for one kind of vector. */
typedef struct mesh_lm_loops {
    int panel;
    int rows, outputs; /* of the sums that stay in registers */
    void (*normalize)(const mesh_step *step, const mesh_stage *stage, int row, float *out);
    /* The inputs' rows are the sheet's pitch apart. */
    void (*project)(const mesh_step *step, const mesh_stage *stage, const float *inputs,
                    mesh_cpu_block block);
    /* `weights` has room for the context, in whole runs. */
    void (*attend)(const mesh_step *step, const mesh_stage *stage, int row, int head,
                   float *weights);
} mesh_lm_loops;

MESH_DECLARE_CPU_VARIANTS(mesh_lm_loops, mesh_lm_loops);

#endif
