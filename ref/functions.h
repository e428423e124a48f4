/*
 * The elementary functions, each within 2 ulp. Valid as host C and as device code.
 *
 * These texts define the bits, so no constant or grouping may change: see docs/functions.md.
 * Every case is computed and one is selected, so that a loop of calls can use vectors.
 */
#ifndef MESH_REF_FUNCTIONS_H
#define MESH_REF_FUNCTIONS_H

#include "ref/scalar.h"

#define MESH_SIGN_BIT 0x80000000U
#define MESH_INFINITY mesh_from_bits(0x7F800000U)
#define MESH_NAN mesh_from_bits(0x7FC00000U)

/* ln 2 in two parts. The first is short, so its product with any exponent is exact. */
#define MESH_LN2_HIGH 0x1.62e4p-1F
#define MESH_LN2_LOW 0x1.7f7d1cp-20F

MESH_FUNCTION uint32_t mesh_to_bits(float x)
{
    mesh_f32_bits stored;
    stored.value = x;
    return stored.bits;
}

MESH_FUNCTION float mesh_from_bits(uint32_t bits)
{
    mesh_f32_bits stored;
    stored.bits = bits;
    return stored.value;
}

/** Maps floats to integers in the same order. A NaN lies beyond the infinity of its sign. */
MESH_FUNCTION int32_t mesh_order_of(float x)
{
    return (int32_t)(mesh_to_bits(x) ^ (mesh_to_bits(x) >> 31) * 0x7FFFFFFFU);
}

MESH_FUNCTION float mesh_float_in_order(int32_t order)
{
    return mesh_from_bits((uint32_t)order ^ ((uint32_t)order >> 31) * 0x7FFFFFFFU);
}

#define MESH_LOWEST_ORDER (-0x7FFFFFFF - 1)

/* With ?:, GCC moves the arithmetic into branches, and then will not vectorize what might trap. */
MESH_FUNCTION float mesh_select(int condition, float if_true, float if_false)
{
#ifdef MESH_DEVICE
    return condition ? if_true : if_false;
#else
    uint32_t mask = 0U - (uint32_t)(condition != 0);
    return mesh_from_bits((mesh_to_bits(if_true) & mask) | (mesh_to_bits(if_false) & ~mask));
#endif
}

MESH_FUNCTION float mesh_magnitude(float x)
{
    return mesh_from_bits(mesh_to_bits(x) & ~MESH_SIGN_BIT);
}

/* Returns f(x) for an odd function f, given f(|x|). */
MESH_FUNCTION float mesh_extend_odd(float x, float of_magnitude)
{
    uint32_t sign = mesh_to_bits(x) & MESH_SIGN_BIT;
    return mesh_select(x != x, MESH_NAN, mesh_from_bits(mesh_to_bits(of_magnitude) ^ sign));
}

/* Right for k from -126 to 127, and harmless for any other. */
MESH_FUNCTION float mesh_power_of_two(int32_t k)
{
    return mesh_from_bits(((uint32_t)k + 127U) << 23);
}

/* Returns q, and gives k, such that e^x = 2^k (1 + q). Both are meaningless unless |x| < 350. */
MESH_FUNCTION float mesh_exp_parts(float x, int32_t *k_out)
{
    /* Floats near this one are integers, so adding it rounds, and leaves k in the low bits. */
    const float rounder = 0x1.8p23F;
    float shifted = x * 0x1.715476p0F + rounder, k = shifted - rounder;
    *k_out = (int32_t)(mesh_to_bits(shifted) - mesh_to_bits(rounder));

    float r = (x - k * MESH_LN2_HIGH) - k * MESH_LN2_LOW, r2 = r * r;
    float low = 0x1.fffffcp-2F + r * 0x1.555492p-3F;
    float high = (0x1.5558aep-5F + r * 0x1.123988p-7F) + r2 * 0x1.6a4f8ap-10F;
    return (r + r2 * low) + (r2 * r2) * high;
}

/** Returns e^x: exactly 1 at 0, and +0 at minus infinity. */
MESH_FUNCTION float mesh_exp(float x)
{
    int32_t k = 0;
    float q = mesh_exp_parts(x, &k);
    /* 2^k may not be a float. In two steps only the last can round, or overflow. */
    float y = ((1 + q) * mesh_power_of_two(k >> 1)) * mesh_power_of_two(k - (k >> 1));
    float far = mesh_select(x < 0, 0, mesh_select(x > 0, MESH_INFINITY, MESH_NAN));
    return mesh_select(mesh_magnitude(x) < 104, y, far);
}

/** Returns the natural logarithm: minus infinity at either zero, and NaN below. */
MESH_FUNCTION float mesh_log(float x)
{
    /* x = 2^k (1 + f), with 1 + f between the square roots of 1/2 and 2. */
    const uint32_t root_half = 0x3F3504F3U;
    int is_subnormal = x < 0x1p-126F;
    uint32_t above = mesh_to_bits(mesh_select(is_subnormal, x * 0x1p23F, x)) - root_half;
    float k = (float)((int32_t)above >> 23) - mesh_select(is_subnormal, 23, 0);
    float f = mesh_from_bits(root_half + (above & 0x7FFFFFU)) - 1;

    /* ln(1 + f) = 2 artanh s = s (2 + tail). As 2 s = f - s f, the leading term can be exact. */
    float s = f / (2 + f), z = s * s;
    float tail = z * (0x1.55557ap-1F + z * (0x1.995ed8p-2F + z * 0x1.31e03cp-2F));
    float y = k * MESH_LN2_HIGH + (f - (s * (f - tail) - k * MESH_LN2_LOW));
    y = mesh_select(x == MESH_INFINITY, x, y);
    return mesh_select(x > 0, y, mesh_select(x == 0, -MESH_INFINITY, MESH_NAN));
}

MESH_FUNCTION float mesh_tanh(float x)
{
    float a = mesh_magnitude(x), z = a * a;
    float high = -0x1.b835a4p-5F + z * (0x1.51f8cep-6F + z * -0x1.750ce2p-8F);
    float small = a + a * (z * (-0x1.555532p-2F + z * (0x1.1106f6p-3F + z * high)));

    /* 1 - 2 / (e^2a + 1), with both sides of the fraction scaled so that q needs only one sum. */
    int32_t k = 0;
    float q = mesh_exp_parts(mesh_select(a < 10, a + a, 20), &k), scale = mesh_power_of_two(-k);
    float large = 1 - (scale + scale) / (q + (1 + scale));
    return mesh_extend_odd(x, mesh_select(a < 0.625F, small, large));
}

MESH_FUNCTION float mesh_erf(float x)
{
    float a = mesh_magnitude(x), z = a * a;
    float p = 0x1.53f224p-8F + z * (-0x1.a3515ep-11F + z * 0x1.4771fcp-14F);
    p = -0x1.81273ep-2F + z * (0x1.ce2ce6p-4F + z * (-0x1.b7f71ap-6F + z * p));
    float small = a + a * (0x1.06eba8p-3F + z * p);

    /* The polynomial is ln(1 - erf a). From 4 on, the result rounds to 1. */
    float t = mesh_select(a < 4, a - 1, 3);
    p = -0x1.504162p-5F + t * (0x1.28693cp-7F + t * -0x1.2f3854p-10F);
    float large = 1 - mesh_exp(-0x1.d97fcp0F + t * (-0x1.51c97p1F + t * (-0x1.afba4ap-1F + t * p)));
    return mesh_extend_odd(x, mesh_select(a < 1, small, large));
}

/* Returns a / (pi/2) modulo 4, with 62 bits after the point, for a from 1/2 to 2^24. */
MESH_FUNCTION uint64_t mesh_quarter_turns(float a)
{
    /* Bits 1 to 64 of 2/pi, and bits 33 to 96. Whole turns overflow, which drops them. */
    const uint64_t leading = 0xA2F9836E4E441529UL, trailing = 0x4E441529FC2757D1UL;
    uint64_t significand = (mesh_to_bits(a) & 0x7FFFFFU) | 0x800000U;
    uint32_t shift = (152U - (mesh_to_bits(a) >> 23)) & 31U; /* a = significand 2^(2 - shift) */
    return significand * (leading >> shift) + (significand * (uint32_t)(trailing >> shift) >> 32);
}

/* Returns sin(a + quadrant pi/2), for a >= 0. */
MESH_FUNCTION float mesh_sin_from(uint32_t quadrant, float a)
{
    /* r is the angle from the nearest axis. Integers carry it, so that it is rounded only once. */
    const int64_t quarter_pi = 0xC90FDAA2L; /* times 2^32 */
    uint64_t turns = mesh_quarter_turns(a);
    int64_t angle = (int32_t)(uint32_t)(turns >> 30) * quarter_pi +
                    ((int64_t)(turns & 0x3FFFFFFFU) * quarter_pi >> 30);
    int is_reduced = a > 0.75F;
    float r = mesh_select(is_reduced, (float)angle * 0x1p-63F, a), z = r * r;
    quadrant += is_reduced ? (uint32_t)((turns + (1UL << 61)) >> 62) : 0;

    float sine = r + r * (z * (-0x1.555546p-3F + z * (0x1.110778p-7F + z * -0x1.995408p-13F)));
    float high = 0x1.55554ap-5F + z * (-0x1.6c0c28p-10F + z * 0x1.99e80cp-16F);
    float cosine = 1 + z * (-0.5F + z * high);
    float y = mesh_select((quadrant & 1U) != 0, cosine, sine);
    return mesh_select((quadrant & 2U) != 0, -y, y);
}

/** Returns the sine for |x| <= 2^24, and NaN beyond. */
MESH_FUNCTION float mesh_sin(float x)
{
    float a = mesh_magnitude(x);
    return mesh_select(a <= 0x1p24F, mesh_extend_odd(x, mesh_sin_from(0, a)), MESH_NAN);
}

/** Returns the cosine for |x| <= 2^24, and NaN beyond. */
MESH_FUNCTION float mesh_cos(float x)
{
    float a = mesh_magnitude(x);
    return mesh_select(a <= 0x1p24F, mesh_sin_from(1, a), MESH_NAN);
}

#endif
