/* Scalar definitions that mesh_ref and every back end share. Valid as host C and as device code. */
#ifndef MESH_REF_SCALAR_H
#define MESH_REF_SCALAR_H

#ifndef MESH_DEVICE
#include <stdint.h>
#define MESH_FUNCTION static inline __attribute__((always_inline))
#define MESH_GLOBAL
#define MESH_HAS_F64 1
#endif

typedef union mesh_f32_bits {
    uint32_t bits;
    float value;
} mesh_f32_bits;

/** Returns x, or the one NaN that results may hold. Hardware differs in sign and payload. */
MESH_FUNCTION float mesh_canonical_f32(float x)
{
    mesh_f32_bits stored;
    stored.value = x;
    if (x != x) stored.bits = 0x7FC00000U;
    return stored.value;
}

/** Returns the larger of x and y: NaN if either is, and +0 before -0. */
MESH_FUNCTION float mesh_max_f32(float x, float y)
{
    if (x != x || y != y) return mesh_canonical_f32(x + y);
    return x > y ? x : x < y ? y : x == 0 ? x + y : x;
}

/** Widens an IEEE binary16 value. Exact in any floating-point mode. */
MESH_FUNCTION float mesh_widen_f16(uint16_t narrow)
{
    uint32_t magnitude = narrow & 0x7FFFU;
    mesh_f32_bits wide;
    wide.bits = (magnitude << 13) + ((magnitude >= 0x7C00U ? 255U - 31U : 127U - 15U) << 23);
    if (magnitude < 0x0400U) wide.value = (float)magnitude * 0x1p-24F;
    wide.bits |= (uint32_t)(narrow & 0x8000U) << 16;
    return wide.value;
}

#if MESH_HAS_F64
typedef union mesh_f64_bits {
    uint64_t bits;
    double value;
} mesh_f64_bits;

MESH_FUNCTION double mesh_canonical_f64(double x)
{
    mesh_f64_bits stored;
    stored.value = x;
    if (x != x) stored.bits = 0x7FF8000000000000UL;
    return stored.value;
}

MESH_FUNCTION double mesh_max_f64(double x, double y)
{
    if (x != x || y != y) return mesh_canonical_f64(x + y);
    return x > y ? x : x < y ? y : x == 0 ? x + y : x;
}
#endif

/** Returns the first word of Philox4x32-10 with key `seed` and counter (index, stream, 0). */
MESH_FUNCTION uint32_t mesh_random_bits(uint64_t seed, uint32_t stream, uint64_t index)
{
    uint32_t key0 = (uint32_t)seed, key1 = (uint32_t)(seed >> 32);
    uint32_t word0 = (uint32_t)index, word1 = (uint32_t)(index >> 32), word2 = stream, word3 = 0;
#ifndef MESH_DEVICE
#pragma GCC unroll 10 /* so that a loop of calls can use vectors */
#endif
    for (int pass = 0; pass < 10; pass++) {
        uint64_t product0 = (uint64_t)word0 * 0xD2511F53U, product2 = (uint64_t)word2 * 0xCD9E8D57U;
        word0 = (uint32_t)(product2 >> 32) ^ word1 ^ key0;
        word1 = (uint32_t)product2;
        word2 = (uint32_t)(product0 >> 32) ^ word3 ^ key1;
        word3 = (uint32_t)product0;
        key0 += 0x9E3779B9U;
        key1 += 0xBB67AE85U;
    }
    return word0;
}

/** Returns generated element `index`: a multiple of 2^-23 in [-1, 1). No step rounds. */
MESH_FUNCTION float mesh_random_value(uint64_t seed, uint32_t stream, uint64_t index)
{
    return (float)((int32_t)(mesh_random_bits(seed, stream, index) >> 8) - 0x800000) * 0x1p-23F;
}

#endif
