/* The activation functions, for mesh_ref and every back end. Valid as host C and as device code. */
#ifndef MESH_REF_ACTIVATION_H
#define MESH_REF_ACTIVATION_H

#include "ref/functions.h"

enum mesh_activation { MESH_IDENTITY, MESH_GELU_TANH, MESH_GELU_ERF };

MESH_FUNCTION float mesh_activate(int activation, float x)
{
    if (activation == MESH_GELU_TANH)
        return 0.5F * x * (1 + mesh_tanh(0.7978845608F * x * (1 + 0.044715F * x * x)));
    if (activation == MESH_GELU_ERF) return 0.5F * x * (1 + mesh_erf(x * 0.7071067812F));
    return x;
}

#endif
