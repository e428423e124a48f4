#include <inttypes.h>

#include "programs/matmul/matmul.h"
#include "ref/ref.h"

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

static void report_text(const program_run *run, const matmul_settings *settings,
                        const matmul_result *result)
{
    mesh_matrix_info c = result->c;
    double flops = 2 * (double)c.rows * (double)c.cols * (double)result->k;
    printf("product    %" PRId64 "x%" PRId64 "x%" PRId64
           " %s, exact mode, arithmetic %d, grid %dx%d\n",
           c.rows, c.cols, result->k, mesh_type_name(c.type), MESH_ARITHMETIC, c.grid.rows,
           c.grid.cols);
    print_digest(&result->digest, &settings->expected);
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
