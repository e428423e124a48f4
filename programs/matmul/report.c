#include <inttypes.h>

#include "programs/matmul/matmul.h"
#include "ref/ref.h"

typedef struct bits_text {
    char text[20];
} bits_text;

static bits_text bits_of(mesh_type type, uint64_t bits)
{
    bits_text out;
    snprintf(out.text, sizeof out.text, "0x%0*" PRIx64, type == MESH_F64 ? 16 : 8, bits);
    return out;
}

static json_t *describe_check(mesh_type type, mesh_check check)
{
    json_t *first = NULL;
    if (check.mismatches)
        first = json_pack("{s:I, s:I, s:i, s:s, s:s}", "row", (json_int_t)check.first.row, "col",
                          (json_int_t)check.first.col, "rank", check.first.rank, "got",
                          bits_of(type, check.first.got).text, "want",
                          bits_of(type, check.first.want).text);
    return json_pack("{s:s, s:I, s:I, s:I, s:o?}", "coverage",
                     check.checked == check.outputs ? "all" : "sample", "checked",
                     (json_int_t)check.checked, "outputs", (json_int_t)check.outputs, "mismatches",
                     (json_int_t)check.mismatches, "first_mismatch", first);
}

static void report_json(const mesh_ranks *mesh, const matmul_settings *settings,
                        const matmul_result *result)
{
    mesh_matrix_info c = result->c;
    json_t *report =
        json_pack("{s:s, s:i, s:s, s:s, s:[I,I,I], s:[i,i], s:f}", "digest", result->digest.text,
                  "arithmetic", MESH_ARITHMETIC, "mode", "exact", "type", mesh_type_name(c.type),
                  "size", (json_int_t)c.rows, (json_int_t)c.cols, (json_int_t)result->k, "grid",
                  c.grid.rows, c.grid.cols, "seconds", result->seconds);
    describe_ranks(mesh, report);
    json_object_set_new(report, "check",
                        settings->check ? describe_check(c.type, result->check) : json_null());
    json_object_set_new(report, "as_expected",
                        *settings->expected.text ? json_boolean(!result->is_unexpected)
                                                 : json_null());
    print_json(report);
}

static void print_check(const mesh_ranks *mesh, mesh_type type, mesh_check check)
{
    printf("check      %s %" PRId64 " outputs",
           check.checked == check.outputs ? "all" : "a sample of", check.checked);
    if (!check.mismatches) {
        puts(": equal to mesh_ref");
        return;
    }
    printf(": %" PRId64 " DIFFER from mesh_ref\n", check.mismatches);
    printf("           first at (%" PRId64 ", %" PRId64 "): %s, and not %s, from rank %d on %s\n",
           check.first.row, check.first.col, bits_of(type, check.first.got).text,
           bits_of(type, check.first.want).text, check.first.rank,
           mesh_describe(mesh, check.first.rank)->host);
}

static void report_text(const program_run *run, const matmul_settings *settings,
                        const matmul_result *result)
{
    mesh_matrix_info c = result->c;
    double flops = 2 * (double)c.rows * (double)c.cols * (double)result->k;
    printf("product    %" PRId64 "x%" PRId64 "x%" PRId64
           " %s, exact mode, arithmetic %d, grid %dx%d\n",
           c.rows, c.cols, result->k, mesh_type_name(c.type), MESH_ARITHMETIC, c.grid.rows,
           c.grid.cols);
    printf("digest     %s\n", result->digest.text);
    if (*settings->expected.text)
        printf("expected   %s: %s\n", settings->expected.text,
               result->is_unexpected ? "DIFFERS" : "equal");
    if (settings->check) print_check(run->mesh, c.type, result->check);
    printf("seconds    %.6f (%.1f GFLOP/s)\n", result->seconds,
           flops > 0 ? 1e-9 * flops / result->seconds : 0);
    print_ranks(run->mesh);
}

void matmul_report(const program_run *run, const matmul_settings *settings,
                   const matmul_result *result)
{
    if (run->json)
        report_json(run->mesh, settings, result);
    else
        report_text(run, settings, result);
}
