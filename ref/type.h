/* The element types of a matrix. */
#ifndef MESH_REF_TYPE_H
#define MESH_REF_TYPE_H

#include <stddef.h>

typedef enum mesh_type { MESH_F32, MESH_F64 } mesh_type;

static inline size_t mesh_type_size(mesh_type type)
{
    return type == MESH_F64 ? sizeof(double) : sizeof(float);
}

static inline const char *mesh_type_name(mesh_type type)
{
    return type == MESH_F64 ? "f64" : "f32";
}

/** Rounds a scalar to the type, in this thread's floating-point mode. */
static inline double mesh_round_to(mesh_type type, double value)
{
    volatile double late = value; /* or the compiler may round before the mode is set */
    return type == MESH_F64 ? late : (float)late;
}

#endif
