/* The functions against MPFR, over a sample. tools/check_functions.c covers every input. */
#include <math.h>

#include "ref/functions.h"
#include "tests/functions/accuracy.h"
#include "tests/functions/sample.h"
#include "tests/support/harness.h"
#include "tests/support/numbers.h"

TEST(sample_is_within_the_limit)
{
    static float x[SAMPLES], y[SAMPLES];
    make_sample(x);
    for (const function *f = functions; f < functions + FUNCTIONS; f++) {
        f->apply(SAMPLES, x, y);
        for (int i = 0; i < SAMPLES; i++) {
            double ulps = true_error(f, x[i], y[i]), bound = error_bound(f, x[i], y[i]);
            if (ulps > MOST_ULPS || ulps > bound)
                fail_msg("%s(%a) = %a errs by %g ulp, bounded by %g", f->name, x[i], y[i], ulps,
                         bound);
        }
    }
}

TEST(special_values_are_exact)
{
    enum { CASES = 5 };
    const float x[CASES] = {0.0F, -0.0F, INFINITY, -INFINITY, mesh_from_bits(0xFF812345U)};
    const float want[FUNCTIONS][CASES] = {
        {1, 1, INFINITY, 0.0F, NAN},                /* exp */
        {-INFINITY, -INFINITY, INFINITY, NAN, NAN}, /* log */
        {0.0F, -0.0F, 1, -1, NAN},                  /* tanh */
        {0.0F, -0.0F, 1, -1, NAN},                  /* erf */
        {0.0F, -0.0F, NAN, NAN, NAN},               /* sin */
        {1, 1, NAN, NAN, NAN},                      /* cos */
    };
    for (int i = 0; i < FUNCTIONS; i++) {
        float y[CASES];
        functions[i].apply(CASES, x, y);
        assert_same_bits(functions[i].name, MESH_F32, y, want[i], CASES);
    }
}

TEST(wrong_results_are_measured_as_wrong)
{
    const function *exponential = &functions[0];
    assert_true(true_error(exponential, 0, 1 + 0x3p-23F) == 3);
    assert_true(true_error(exponential, -0x1p-80F, 1 - 0x4p-24F) > 3.9); /* the smaller ulp */
    assert_true(true_error(exponential, -200, 0x3p-149F) == 3);
    assert_true(isinf(true_error(exponential, -200, -0.0F)));
    assert_true(isinf(true_error(exponential, 88, INFINITY)));
    assert_true(isinf(true_error(exponential, 1, NAN)));
    assert_true(isinf(true_error(exponential, NAN, -NAN)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sample_is_within_the_limit),
        cmocka_unit_test(special_values_are_exact),
        cmocka_unit_test(wrong_results_are_measured_as_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
