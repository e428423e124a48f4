/* Seeded inputs of either element type, and comparison by bits. */
#ifndef MESH_TESTS_SUPPORT_NUMBERS_H
#define MESH_TESTS_SUPPORT_NUMBERS_H

#include <stdint.h>

#include "ref/type.h"

typedef enum value_kind {
    WIDE,      /* full significands and mixed exponents, so a sum in another order differs */
    NEGATIVE,  /* the same, all below zero */
    SUBNORMAL, /* a short sum of these times WIDE ones lies near the smallest normal number */
    ZEROS,     /* of both signs, and a few ones that cancel */
    SPECIAL,   /* WIDE, with a few infinities, NaNs, zeros and largest numbers */
    VALUE_KINDS
} value_kind;

/** Returns number `index` of a seed's sequence, for put() to round to the type. */
double draw(mesh_type type, value_kind kind, uint64_t seed, int64_t index);

void put(mesh_type type, void *array, int64_t index, double value);
double get(mesh_type type, const void *array, int64_t index);

/** Fails at the first element whose bits differ. == would pass -0 for +0, and never a NaN. */
void assert_same_bits(const char *what, mesh_type type, const void *got, const void *want,
                      int64_t count);

/** A SHA-256 in hexadecimal. */
typedef struct digest {
    char text[65];
} digest;

digest digest_of(const void *data, size_t bytes);

#endif
