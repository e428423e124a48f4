/* The functions of ref/functions.h, and how far their results lie from the true values. */
#ifndef MESH_TESTS_FUNCTIONS_ACCURACY_H
#define MESH_TESTS_FUNCTIONS_ACCURACY_H

#include <mpfr.h>

enum { FUNCTIONS = 6, MOST_ULPS = 2 };

typedef struct function {
    const char *name;
    void (*apply)(int count, const float *x, float *y);
    double (*in_libm)(double x);
    int (*in_mpfr)(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding);
    float reach; /* the result is NaN for a larger |x| */
} function;

extern const function functions[FUNCTIONS];

/** Returns the error of y as f(x) in ulps: infinite for a wrong sign, zero, infinity or NaN. */
double true_error(const function *f, float x, float y);

/** Returns a number no less than true_error(), and mostly very near it, far more quickly. */
double error_bound(const function *f, float x, float y);

#endif
