/* The parts of a report that all programs share. */
#include "programs/common/program.h"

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
    json_dumpf(object, stdout, JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(object);
}
