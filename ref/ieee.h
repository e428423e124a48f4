/* The floating-point mode that every result is computed in. */
#ifndef MESH_REF_IEEE_H
#define MESH_REF_IEEE_H

#include <fenv.h>

/** Makes this thread round to nearest and keep subnormals. fesetenv() on the result undoes it. */
static inline fenv_t mesh_enter_ieee(void)
{
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

#endif
