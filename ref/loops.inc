/* The definitions for one element type. ref.c sets REAL and TYPED() and includes this twice. */

static REAL *TYPED(at)(mesh_ref_matrix x, int64_t i, int64_t j)
{
    return (REAL *)x.data + i * x.row_stride + j * x.col_stride;
}

static REAL TYPED(sum)(REAL s, int64_t k, mesh_ref_matrix a, int64_t i, mesh_ref_matrix b,
                       int64_t j)
{
    for (int64_t p = 0; p < k; p++)
        s = s + *TYPED(at)(a, i, p) * *TYPED(at)(b, p, j);
    return s;
}

static void TYPED(gemm)(int64_t m, int64_t n, int64_t k, REAL alpha, mesh_ref_matrix a,
                        mesh_ref_matrix b, REAL beta, mesh_ref_matrix c)
{
    bool no_product = alpha == 0 || k == 0;
    if (no_product && beta == 1) return;

    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j < n; j++) {
            REAL *out = TYPED(at)(c, i, j);
            if (no_product)
                *out = beta == 0 ? 0 : beta * *out;
            else if (beta == 0)
                *out = alpha * TYPED(sum)(0, k, a, i, b, j);
            else
                *out = alpha * TYPED(sum)(0, k, a, i, b, j) + beta * *out;
            *out = TYPED(mesh_canonical)(*out);
        }
}

static void TYPED(continue_sums)(int64_t m, int64_t n, int64_t k, mesh_ref_matrix a,
                                 mesh_ref_matrix b, mesh_ref_matrix sums)
{
    for (int64_t i = 0; i < m; i++)
        for (int64_t j = 0; j < n; j++) {
            REAL *s = TYPED(at)(sums, i, j);
            *s = TYPED(mesh_canonical)(TYPED(sum)(*s, k, a, i, b, j));
        }
}

/* The last pass adds at most 32 totals, each the nested sum of `span` terms. */
static REAL TYPED(nested_sum)(int64_t count, const REAL *terms) /* NOLINT(misc-no-recursion) */
{
    int64_t span = 1;
    while (span * 32 < count)
        span *= 32;

    REAL s = 0;
    for (int64_t i = 0; i < count; i += span)
        s = s + (span == 1 ? terms[i]
                           : TYPED(nested_sum)(count - i < span ? count - i : span, terms + i));
    return TYPED(mesh_canonical)(s);
}

#undef REAL
#undef TYPED
