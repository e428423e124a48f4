/* The parts of a report that all programs share. */
#include "programs/common/program.h"

#include <inttypes.h>
#include <string.h>

typedef struct bits_text {
    char text[20];
} bits_text;

static bits_text bits_of(mesh_type type, uint64_t bits)
{
    bits_text out;
    snprintf(out.text, sizeof out.text, "0x%0*" PRIx64, type == MESH_F64 ? 16 : 8, bits);
    return out;
}

json_t *describe_check(mesh_type type, mesh_check check)
{
    json_t *first = NULL;
    if (check.mismatches)
        first = json_pack("{s:I, s:I, s:o?, s:s, s:s}", "row", (json_int_t)check.first.row, "col",
                          (json_int_t)check.first.col, "rank",
                          check.first.rank < 0 ? NULL : json_integer(check.first.rank), "got",
                          bits_of(type, check.first.got).text, "want",
                          bits_of(type, check.first.want).text);
    return json_pack("{s:s, s:I, s:I, s:I, s:o?}", "coverage",
                     check.checked == check.outputs ? "all"
                     : check.checked                ? "sample"
                                                    : "none",
                     "checked", (json_int_t)check.checked, "outputs", (json_int_t)check.outputs,
                     "mismatches", (json_int_t)check.mismatches, "first_mismatch", first);
}

void print_check(const mesh_ranks *mesh, mesh_type type, mesh_check check)
{
    if (!check.checked && check.outputs) {
        puts("check      none of the outputs, since that would take too long");
        return;
    }
    printf("check      %s %" PRId64 " outputs",
           check.checked == check.outputs ? "all" : "a sample of", check.checked);
    if (!check.mismatches) {
        puts(": equal to mesh_ref");
        return;
    }
    printf(": %" PRId64 " DIFFER from mesh_ref\n", check.mismatches);
    printf("           first at (%" PRId64 ", %" PRId64 "): %s, and not %s", check.first.row,
           check.first.col, bits_of(type, check.first.got).text,
           bits_of(type, check.first.want).text);
    if (check.first.rank >= 0)
        printf(", from rank %d on %s", check.first.rank,
               mesh_describe(mesh, check.first.rank)->host);
    putchar('\n');
}

void print_digest(const mesh_digest *digest, const mesh_digest *expected_digest)
{
    printf("digest     %s\n", digest->text);
    if (*expected_digest->text)
        printf("expected   %s: %s\n", expected_digest->text,
               strcmp(digest->text, expected_digest->text) ? "DIFFERS" : "equal");
}

void describe_ranks(const mesh_ranks *mesh, json_t *report)
{
    json_t *ranks = json_array();
    for (int rank = 0; rank < mesh_size(mesh); rank++) {
        const mesh_rank_info *info = mesh_describe(mesh, rank);
        const char *bus_id = info->device.bus_id;
        /* A name that is not UTF-8 becomes null. */
        json_array_append_new(
            ranks, json_pack("{s:o?, s:o?, s:s?, s:i, s:f, s:I, s:I}", "host",
                             json_string(info->host), "device", json_string(info->device.name),
                             "bus_id", *bus_id ? bus_id : NULL, "threads", info->threads, "weight",
                             info->weight, "peak_bytes", (json_int_t)info->device.peak_bytes,
                             "resident_bytes", (json_int_t)info->resident_bytes));
    }
    json_object_set_new(report, "transport", json_string(mesh_transport(mesh)));
    json_object_set_new(report, "ranks", ranks);
}

void print_ranks(const mesh_ranks *mesh)
{
    printf("transport  %s\n", mesh_transport(mesh));
    for (int rank = 0; rank < mesh_size(mesh); rank++) {
        const mesh_rank_info *info = mesh_describe(mesh, rank);
        printf("rank %-5d %s, %s", rank, info->host, info->device.name);
        if (*info->device.bus_id) printf(" at %s", info->device.bus_id);
        if (info->device.backend == MESH_CPU)
            printf(", %d thread%s", info->threads, info->threads == 1 ? "" : "s");
        printf(", peak %.1f MiB\n", (double)info->device.peak_bytes / 0x1p20);
    }
}

void print_json(json_t *object)
{
    /* Jansson would otherwise pass U+0080 to U+009F, which terminals obey. */
    json_dumpf(object, stdout, JSON_REAL_PRECISION(9) | JSON_ENSURE_ASCII);
    putchar('\n');
    json_decref(object);
}
