/* check_functions [NAME...]: finds each function's worst error over all 2^32 inputs. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "ref/functions.h"
#include "tests/functions/accuracy.h"

enum { BATCH = 4096 };

typedef struct finding {
    double ulps;
    uint32_t input; /* its bits */
} finding;

/* The lower input wins a tie, so the answer does not depend on the threads. */
static finding worse(finding a, finding b)
{
    return a.ulps > b.ulps || (a.ulps == b.ulps && a.input < b.input) ? a : b;
}

#pragma omp declare reduction(worse:finding \
                              : omp_out = worse(omp_out, omp_in)) initializer(omp_priv = omp_orig)

/* MPFR would take hours over every input, so it sees only those that may be the worst so far. */
static finding search_batch(const function *f, uint32_t first, finding worst)
{
    float x[BATCH], y[BATCH];
    for (uint32_t i = 0; i < BATCH; i++)
        x[i] = mesh_from_bits(first + i);
    f->apply(BATCH, x, y);
    for (uint32_t i = 0; i < BATCH; i++)
        if (error_bound(f, x[i], y[i]) > worst.ulps)
            worst = worse(worst, (finding){true_error(f, x[i], y[i]), first + i});
    return worst;
}

static bool check(const function *f)
{
    finding worst = {.ulps = 0.5}; /* even correct rounding errs by this much */
#pragma omp parallel for schedule(dynamic, 64) reduction(worse : worst)
    for (int64_t first = 0; first <= UINT32_MAX; first += BATCH)
        worst = search_batch(f, (uint32_t)first, worst);

    bool passes = worst.ulps <= MOST_ULPS;
    printf("%-4s %.4f ulp at %a%s\n", f->name, worst.ulps, mesh_from_bits(worst.input),
           passes ? "" : ": over the limit");
    fflush(stdout);
    return passes;
}

static const function *named(const char *name)
{
    for (const function *f = functions; f < functions + FUNCTIONS; f++)
        if (!strcmp(f->name, name)) return f;
    return NULL;
}

int main(int argc, char **argv)
{
    bool all_pass = true;
    for (int i = 0; i < (argc > 1 ? argc - 1 : FUNCTIONS); i++) {
        const function *f = argc > 1 ? named(argv[i + 1]) : &functions[i];
        if (!f) {
            fputs("usage: check_functions [exp|log|tanh|erf|sin|cos]...\n", stderr);
            return 2;
        }
        all_pass &= check(f);
    }
    return all_pass ? 0 : 1;
}
