#include "tests/functions/sample.h"

#include <float.h>
#include <math.h>

#include "ref/functions.h"
#include "rt/util.h"

/* Each comes with its neighbours and both signs. Infinity's neighbours include signalling NaNs. */
static const float edges[] = {
    0,         FLT_MIN,   INFINITY,  NAN, /* of the format */
    0.625F,    0.75F,     1,         4,    10,
    104,       0x1p24F,                                   /* where a formula changes */
    87.33655F, 88.72284F, 103.9721F,                      /* of exp's range */
    M_SQRT1_2, M_PI_4,    M_PI_2,    M_PI, 0x1.f9cbe2p7F, /* of a reduction */
};

void make_sample(float x[SAMPLES])
{
    int count = 0;
    for (int i = 0; i < MESH_COUNT(edges); i++)
        for (int step = -2; step <= 2; step++) {
            uint32_t bits = mesh_to_bits(edges[i]) + step;
            x[count++] = mesh_from_bits(bits);
            x[count++] = mesh_from_bits(bits ^ MESH_SIGN_BIT);
        }

    /* A quarter have any bits. The rest lie from 2^-8 to 2^8, where the results vary most. */
    for (; count < SAMPLES; count++) {
        uint32_t bits = mesh_random_bits(1, 0, count);
        x[count] = mesh_from_bits(count % 4 ? (bits & 0x87FFFFFFU) + ((127U - 8) << 23) : bits);
    }
}
