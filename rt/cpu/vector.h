/* The widest vector of mesh_real that the file being compiled may use. */
#ifndef MESH_RT_CPU_VECTOR_H
#define MESH_RT_CPU_VECTOR_H

#include <string.h>

#include "rt/real.h"

#if defined(__AVX512F__)
#define MESH_LANES (64 / MESH_REAL_BYTES)
#elif defined(__AVX2__)
#define MESH_LANES (32 / MESH_REAL_BYTES)
#else
#define MESH_LANES (16 / MESH_REAL_BYTES)
#endif

typedef mesh_real mesh_lanes __attribute__((vector_size(MESH_LANES * MESH_REAL_BYTES)));

#define MESH_UNROLL _Pragma("GCC unroll 16")

MESH_FUNCTION mesh_lanes mesh_lanes_load(const mesh_real *from)
{
    mesh_lanes lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

MESH_FUNCTION void mesh_lanes_store(mesh_real *to, mesh_lanes lanes)
{
    memcpy(to, &lanes, sizeof lanes);
}

/* The indices that take lanes from two vectors in turn, from lane i of each. */
#define MESH_ZIP_2(i) (i), (i) + MESH_LANES
#define MESH_ZIP_4(i) MESH_ZIP_2(i), MESH_ZIP_2((i) + 1)
#define MESH_ZIP_8(i) MESH_ZIP_4(i), MESH_ZIP_4((i) + 2)
#define MESH_ZIP_16(i) MESH_ZIP_8(i), MESH_ZIP_8((i) + 4)
#if MESH_LANES == 16
#define MESH_ZIP MESH_ZIP_16
#elif MESH_LANES == 8
#define MESH_ZIP MESH_ZIP_8
#elif MESH_LANES == 4
#define MESH_ZIP MESH_ZIP_4
#else
#define MESH_ZIP MESH_ZIP_2
#endif

/** Transposes a square in registers: each round shuffles the two halves like a deck of cards. */
MESH_FUNCTION void mesh_lanes_transpose(mesh_lanes square[MESH_LANES])
{
    MESH_UNROLL
    for (int round = 0; round < __builtin_ctz(MESH_LANES); round++) {
        mesh_lanes zipped[MESH_LANES];
        MESH_UNROLL
        for (int i = 0; i < MESH_LANES; i += 2) {
            mesh_lanes x = square[i / 2], y = square[(i + MESH_LANES) / 2];
            zipped[i] = __builtin_shufflevector(x, y, MESH_ZIP(0));
            zipped[i + 1] = __builtin_shufflevector(x, y, MESH_ZIP(MESH_LANES / 2));
        }
        MESH_UNROLL
        for (int i = 0; i < MESH_LANES; i++)
            square[i] = zipped[i];
    }
}

#endif
