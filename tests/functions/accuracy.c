#include "tests/functions/accuracy.h"

#include <float.h>
#include <math.h>

#include "ref/functions.h"

#define DEFINE_LOOP(name)                                         \
    static void apply_##name(int count, const float *x, float *y) \
    {                                                             \
        for (int i = 0; i < count; i++)                           \
            y[i] = mesh_##name(x[i]);                             \
    }

DEFINE_LOOP(exp)
DEFINE_LOOP(log)
DEFINE_LOOP(tanh)
DEFINE_LOOP(erf)
DEFINE_LOOP(sin)
DEFINE_LOOP(cos)

const function functions[FUNCTIONS] = {
    {"exp", apply_exp, exp, mpfr_exp, INFINITY},     {"log", apply_log, log, mpfr_log, INFINITY},
    {"tanh", apply_tanh, tanh, mpfr_tanh, INFINITY}, {"erf", apply_erf, erf, mpfr_erf, INFINITY},
    {"sin", apply_sin, sin, mpfr_sin, 0x1p24F},      {"cos", apply_cos, cos, mpfr_cos, 0x1p24F},
};

static double ulps_from(double want, float got)
{
    float rounded = mesh_canonical_f32((float)want);
    if (want == 0 || !isfinite(rounded))
        return mesh_to_bits(got) == mesh_to_bits(rounded) ? 0 : INFINITY;
    if (isnan(got) || !signbit(got) != !signbit(want)) return INFINITY;

    mesh_f64_bits binade = {.value = fabs(want) < FLT_MIN ? FLT_MIN : want};
    binade.bits &= 0x7FF0000000000000U;
    return fabs(got - want) / (binade.value * FLT_EPSILON);
}

double true_error(const function *f, float x, float y)
{
    if (fabsf(x) > f->reach) return ulps_from(NAN, y);
    /* Rounding toward zero never reaches the next power of two, where an ulp is twice as large. */
    MPFR_DECL_INIT(value, DBL_MANT_DIG);
    mpfr_set_flt(value, x, MPFR_RNDZ);
    f->in_mpfr(value, value, MPFR_RNDZ);
    return ulps_from(mpfr_get_d(value, MPFR_RNDZ), y);
}

/* This trusts the C library to 40 bits of its 53. Moving toward zero has the same reason. */
double error_bound(const function *f, float x, float y)
{
    double want = fabsf(x) > f->reach ? NAN : f->in_libm(x);
    return ulps_from(want * (1 - 0x1p-40), y) + 0x1p-14;
}
