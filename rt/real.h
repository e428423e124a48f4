/*
 * Code that is compiled once for each element type, on a device or the host, computes in mesh_real.
 * MESH_REAL_BITS chooses it: 64, or 32 by default.
 */
#ifndef MESH_RT_REAL_H
#define MESH_RT_REAL_H

#include "ref/scalar.h"

#ifndef MESH_REAL_BITS
#define MESH_REAL_BITS 32
#endif
#define MESH_REAL_BYTES (MESH_REAL_BITS / 8)

#if MESH_REAL_BITS == 64
typedef double mesh_real;
#define mesh_canonical mesh_canonical_f64
#else
typedef float mesh_real;
#define mesh_canonical mesh_canonical_f32
#endif

#endif
