/* The last step of every product. Valid as host C and as device code. */
#ifndef MESH_KERNELS_GEMM_SCALE_H
#define MESH_KERNELS_GEMM_SCALE_H

#include "rt/real.h"

/** Returns alpha sum + beta c. With beta = 0, c is not read. */
MESH_FUNCTION mesh_real mesh_scale(mesh_real alpha, mesh_real sum, mesh_real beta,
                                   MESH_GLOBAL const mesh_real *c)
{
    return mesh_canonical(beta == 0 ? alpha * sum : alpha * sum + beta * *c);
}

#endif
