/* mesh_ref against answers worked out from the definitions. All other tests rest on these. */
#include <float.h>
#include <math.h>

#include "ref/ref.h"
#include "ref/scalar.h"
#include "tests/support/float_mode.h"
#include "tests/support/harness.h"
#include "tests/support/numbers.h"

/* Half the gap above 1, so 1 + U is a tie that rounds to 1; and the ends of the type's range. */
#define U (type == MESH_F32 ? 0x1p-24 : 0x1p-53)
#define LEAST (type == MESH_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN)
#define NORMAL (type == MESH_F32 ? FLT_MIN : DBL_MIN)
#define MOST (type == MESH_F32 ? FLT_MAX : DBL_MAX)

enum { MOST_TERMS = 4 };

/* A product with one output. NAN has the canonical bits and -NAN has not. */
typedef struct known_product {
    const char *rule;
    int k;
    double a[MOST_TERMS], b[MOST_TERMS], alpha, beta, c, want;
} known_product;

static void check_product(mesh_type type, const known_product *known)
{
    double a[MOST_TERMS], b[MOST_TERMS], c, want; /* room for either type */
    for (int i = 0; i < MOST_TERMS; i++) {
        put(type, a, i, known->a[i]);
        put(type, b, i, known->b[i]);
    }
    put(type, &want, 0, known->want);
    for (float_mode mode = 0; mode < FLOAT_MODES; mode++) {
        put(type, &c, 0, known->c);
        float_mode_enter(mode);
        mesh_ref_gemm(type, 1, 1, known->k, known->alpha, (mesh_ref_matrix){a, 0, 1},
                      (mesh_ref_matrix){b, 1, 0}, known->beta, (mesh_ref_matrix){&c});
        assert_true(float_mode_leave(mode));
        assert_same_bits(known->rule, type, &c, &want, 1);
    }
}

TEST(sums_follow_the_definition)
{
    for (mesh_type type = MESH_F32; type <= MESH_F64; type++) {
        const known_product sums[] = {
            {"small terms after a large one are lost", 3, {1, U, U}, {1, 1, 1}, .want = 1},
            {"small terms before it count", 3, {U, U, 1}, {1, 1, 1}, .want = 1 + 2 * U},
            {"there are no subtotals", 4, {1, U, 0, U}, {1, 1, 1, 1}, .want = 1},
            {"terms are not paired", 4, {1, 0, U, U}, {1, 1, 1, 1}, .want = 1},
            {"nothing is fused", 2, {-1, 1 + 2 * U}, {1 + 4 * U, 1 + 2 * U}, .want = 0},
            {"past half rounds up", 2, {1, U}, {1, 1.5}, .want = 1 + 2 * U},
            {"short of half rounds down", 2, {1, U}, {1, 0.5}, .want = 1},
            {"a sum starts at +0", 2, {-0.0, 0.0}, {1, -1}, .want = 0.0},
            {"terms cancel to +0", 2, {1, -1}, {1, 1}, .want = 0.0},
            {"a subnormal result is kept", 1, {NORMAL}, {0.5}, .want = NORMAL / 2},
            {"a subnormal input is kept", 1, {LEAST}, {1 / U}, .want = 2 * NORMAL},
            {"a subnormal tie goes to even", 1, {3 * LEAST}, {0.5}, .want = 2 * LEAST},
            {"an overflow stays", 3, {MOST, MOST, MOST}, {1, 1, -1}, .want = INFINITY},
            {"infinities cancel to the one NaN", 2, {INFINITY, INFINITY}, {1, -1}, .want = NAN},
            {"a zero term is not skipped", 1, {0}, {INFINITY}, .want = NAN},
            {"an input's NaN becomes the one NaN", 1, {-NAN}, {1}, .want = NAN},
        };
        for (int i = 0; i < MESH_COUNT(sums); i++) {
            known_product known = sums[i];
            known.alpha = 1;
            check_product(type, &known);
        }
    }
}

TEST(alpha_and_beta_follow_the_definition)
{
    for (mesh_type type = MESH_F32; type <= MESH_F64; type++) {
        double x = 1 + 2 * U, square = 1 + 4 * U; /* once rounded */
        const known_product products[] = {
            /* rule, k, a, b, alpha, beta, c, want */
            {"both scale", 1, {2}, {3}, 5, 7, 11, 107},
            {"alpha scales the finished sum", 2, {MOST, MOST}, {1, 1}, 0.5, 0, 0, INFINITY},
            {"C is added last", 2, {U, U}, {1, 1}, 1, 1, 1, x},
            {"alpha s is rounded", 1, {x}, {1}, x, -1, square, 0},
            {"beta C is rounded", 1, {-square}, {1}, 1, x, x, 0},
            {"alpha is rounded to the type", 1, {3}, {1}, 1 + 0.75 * U, 0, 0, 3},
            {"a subnormal alpha is not 0", 1, {2}, {1}, LEAST, 0, 0, 2 * LEAST},
            {"beta = 0 does not read C", 1, {2}, {3}, 1, 0, NAN, 6},
            {"beta = 0 adds no +0", 1, {0}, {1}, -1, 0, 1, -0.0},
            {"alpha = 0 does not read A", 1, {NAN}, {1}, 0, 2, 3, 6},
            {"nor does an alpha that rounds to 0", 1, {NAN}, {1}, LEAST / 4, 2, 3, 6},
            {"k = 0 ignores alpha", 0, {0}, {0}, INFINITY, 2, 3, 6},
            {"k = 0 adds no +0", 0, {0}, {0}, 1, 2, -0.0, -0.0},
            {"k = 0 and beta = 0 give +0", 0, {0}, {0}, -1, 0, -NAN, 0.0},
            {"k = 0 and beta = 1 leave C untouched", 0, {0}, {0}, 1, 1, -NAN, -NAN},
            {"k = 0 and another beta give the one NaN", 0, {0}, {0}, 1, 2, -NAN, NAN},
        };
        for (int i = 0; i < MESH_COUNT(products); i++)
            check_product(type, &products[i]);
    }
}

TEST(strides_place_the_elements)
{
    float a_by_rows[] = {1, 2, 3, 4, 5, 6}, b_by_columns[] = {7, 9, 11, NAN, 8, 10, 12};
    float c[] = {0, 0, -1, 0, 0}, want[] = {58, 64, -1, 139, 154};
    mesh_ref_gemm(MESH_F32, 2, 2, 3, 1, (mesh_ref_matrix){a_by_rows, 3, 1},
                  (mesh_ref_matrix){b_by_columns, 1, 4}, 0, (mesh_ref_matrix){c, 3, 1});
    assert_same_bits("C", MESH_F32, c, want, MESH_COUNT(c));
}

TEST(a_continued_sum_takes_one_term_at_a_time)
{
    for (mesh_type type = MESH_F32; type <= MESH_F64; type++)
        for (float_mode mode = 0; mode < FLOAT_MODES; mode++) {
            /* Each gains U twice. A subtotal of 2 U would move the first. */
            const double before[] = {1, U, -NAN}, after[] = {1, 3 * U, NAN};
            double term, one, sums[3], want[3];
            put(type, &term, 0, U);
            put(type, &one, 0, 1);
            for (int i = 0; i < 3; i++) {
                put(type, sums, i, before[i]);
                put(type, want, i, after[i]);
            }
            float_mode_enter(mode);
            mesh_ref_continue(type, 1, 3, 2, (mesh_ref_matrix){&term}, (mesh_ref_matrix){&one},
                              (mesh_ref_matrix){sums, 0, 1});
            assert_true(float_mode_leave(mode));
            assert_same_bits("sums", type, sums, want, 3);
        }
}

TEST(nested_sums_follow_the_definition)
{
    for (mesh_type type = MESH_F32; type <= MESH_F64; type++) {
        /* All terms are -0 but the first and two more. Two U count only if they meet first. */
        const struct {
            const char *rule;
            int count, at[2];
            double first, other, want;
        } sums[] = {
            {"no terms give +0", 0, {1, 1}, 1, 1, 0.0},
            {"one term still takes a pass", 1, {1, 1}, -0.0, 1, 0.0},
            {"a run is added in order", 32, {30, 31}, 1, U, 1},
            {"a run has 32 terms", 33, {31, 32}, 1, U, 1},
            {"the next run has its own total", 34, {32, 33}, 1, U, 1 + 2 * U},
            {"totals are added in order", 1024, {991, 992}, 1, U, 1},
            {"32 totals make a run", 1057, {1024, 1056}, 1, U, 1 + 2 * U},
            {"and so on", 33793, {32768, 33792}, 1, U, 1 + 2 * U},
            {"subnormals are kept", 40, {1, 39}, LEAST, LEAST, 3 * LEAST},
            {"there is one NaN", 40, {1, 39}, INFINITY, -INFINITY, NAN},
        };
        static double terms[33793];
        for (int i = 0; i < MESH_COUNT(sums); i++) {
            for (int t = 0; t < sums[i].count; t++)
                put(type, terms, t,
                    t == sums[i].at[0] || t == sums[i].at[1] ? sums[i].other : -0.0);
            put(type, terms, 0, sums[i].first);
            for (float_mode mode = 0; mode < FLOAT_MODES; mode++) {
                float_mode_enter(mode);
                double got = mesh_ref_nested_sum(type, sums[i].count, terms);
                assert_true(float_mode_leave(mode));
                assert_same_bits(sums[i].rule, MESH_F64, &got, &sums[i].want, 1);
            }
        }
    }
}

TEST(a_maximum_keeps_nan_and_orders_zeros)
{
    static const struct {
        float x, y, want;
    } pairs[] = {{1, 2, 2},        {-1, -INFINITY, -1},   {3, 3, 3},
                 {-0.0F, 0.0F, 0}, {-0.0F, -0.0F, -0.0F}, {-NAN, INFINITY, NAN}};
    for (int i = 0; i < MESH_COUNT(pairs); i++) {
        float x = pairs[i].x, y = pairs[i].y, want = pairs[i].want;
        assert_same_bits("max", MESH_F32, (float[]){mesh_max_f32(x, y), mesh_max_f32(y, x)},
                         (float[]){want, want}, 2);
        assert_same_bits("max", MESH_F64, (double[]){mesh_max_f64(x, y), mesh_max_f64(y, x)},
                         (double[]){want, want}, 2);
    }
}

TEST(the_one_nan_has_the_stated_bits)
{
    assert_int_equal((mesh_f32_bits){.value = mesh_canonical_f32(-NAN)}.bits, 0x7FC00000);
    assert_int_equal((mesh_f64_bits){.value = mesh_canonical_f64(-NAN)}.bits, 0x7FF8000000000000);
}

TEST(every_f16_widens_exactly)
{
    for (int bits = 0; bits <= UINT16_MAX; bits++) {
        int exponent = bits >> 10 & 31, fraction = bits & 1023;
        float size = exponent == 0   ? ldexpf((float)fraction, -24)
                     : exponent < 31 ? ldexpf((float)(1024 + fraction), exponent - 25)
                                     : (fraction ? NAN : INFINITY);
        float want = mesh_canonical_f32(bits >> 15 ? -size : size);
        float got = mesh_canonical_f32(mesh_widen_f16(bits));
        assert_same_bits("widened", MESH_F32, &got, &want, 1);
    }
}

TEST(random_numbers_are_philox)
{
    /* Philox4x32-10's published answer for a key and counter of zeros. */
    assert_int_equal(mesh_random_bits(0, 0, 0), 0x6627E8D5);
    assert_true(mesh_random_value(0, 0, 0) == (0x6627E8 - 0x800000) * 0x1p-23);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_follow_the_definition),
        cmocka_unit_test(alpha_and_beta_follow_the_definition),
        cmocka_unit_test(strides_place_the_elements),
        cmocka_unit_test(a_continued_sum_takes_one_term_at_a_time),
        cmocka_unit_test(nested_sums_follow_the_definition),
        cmocka_unit_test(a_maximum_keeps_nan_and_orders_zeros),
        cmocka_unit_test(the_one_nan_has_the_stated_bits),
        cmocka_unit_test(every_f16_widens_exactly),
        cmocka_unit_test(random_numbers_are_philox),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
