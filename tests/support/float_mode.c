#include "tests/support/float_mode.h"

#include <fenv.h>
#include <float.h>

static const int roundings[FLOAT_MODES] = {FE_TONEAREST, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD,
                                           FE_TOWARDZERO};

static void set_mode(float_mode mode)
{
    fenv_t settings;
    fesetenv(FE_DFL_ENV);
    fesetround(roundings[mode]);
    fegetenv(&settings);
#ifdef __x86_64__
    if (mode == FLUSH_TO_ZERO) settings.__mxcsr |= 0x8040;
#else
    if (mode == FLUSH_TO_ZERO) settings.__fpcr |= 1U << 24;
#endif
    fesetenv(&settings);
}

static bool is_in(float_mode mode)
{
    volatile float smallest_normal = FLT_MIN;
    bool flushes = smallest_normal / 2 == 0;
    return flushes == (mode == FLUSH_TO_ZERO) && fegetround() == roundings[mode];
}

void float_mode_enter(float_mode mode)
{
#pragma omp parallel if (mode != IEEE_DEFAULT)
    set_mode(mode);
}

bool float_mode_leave(float_mode mode)
{
    bool kept = true;
#pragma omp parallel if (mode != IEEE_DEFAULT) reduction(&& : kept)
    {
        kept = is_in(mode);
        set_mode(IEEE_DEFAULT);
    }
    return kept;
}
