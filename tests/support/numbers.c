#include "tests/support/numbers.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#include "ref/scalar.h"
#include "tests/support/harness.h"

/* The pinned digests depend on every detail of this function. */
double draw(mesh_type type, value_kind kind, uint64_t seed, int64_t index)
{
    uint32_t dice = mesh_random_bits(seed, 0, index), pick = dice >> 24;
    double fraction = mesh_random_value(seed, 1, index) + 0x1p-55 * dice;
    double wide = ldexp(fraction, (int)(dice % 25) - 12);

    mesh_f64_bits odd_nan = {0xFFFD555555555555U};
    double largest = type == MESH_F32 ? FLT_MAX : DBL_MAX;
    double zeros[] = {0.0, -0.0, 0.0, -0.0, -0.0, -0.0, 1, -1};
    double specials[] = {INFINITY, -INFINITY, odd_nan.value, largest, -largest, 0.0, -0.0};
    switch (kind) {
    case NEGATIVE:
        return -fabs(wide);
    case SUBNORMAL:
        return wide * (type == MESH_F32 ? 0x1p-143 : 0x1p-1039);
    case ZEROS:
        return zeros[pick % MESH_COUNT(zeros)];
    case SPECIAL:
        return pick < MESH_COUNT(specials) ? specials[pick] : wide;
    default:
        return wide;
    }
}

void put(mesh_type type, void *array, int64_t index, double value)
{
    if (type == MESH_F32)
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
}

double get(mesh_type type, const void *array, int64_t index)
{
    return type == MESH_F32 ? ((const float *)array)[index] : ((const double *)array)[index];
}

static uint64_t bits_at(mesh_type type, const void *array, int64_t index)
{
    uint64_t bits = 0;
    memcpy(&bits, (const char *)array + index * mesh_type_size(type), mesh_type_size(type));
    return bits;
}

void assert_same_bits(const char *what, mesh_type type, const void *got, const void *want,
                      int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (bits_at(type, got, i) != bits_at(type, want, i))
            fail_msg("%s: %s element %" PRId64 " is %a (%" PRIx64 "), not %a (%" PRIx64 ")", what,
                     mesh_type_name(type), i, get(type, got, i), bits_at(type, got, i),
                     get(type, want, i), bits_at(type, want, i));
}

digest digest_of(const void *data, size_t bytes)
{
    unsigned char hash[SHA256_DIGEST_LENGTH];
    SHA256(data, bytes, hash);
    digest hex;
    for (int i = 0; i < MESH_COUNT(hash); i++)
        snprintf(hex.text + 2 * i, 3, "%02x", hash[i]);
    return hex;
}
