#include <string.h>

#include "programs/bench/bench.h"
#include "programs/common/console.h"
#include "programs/common/timing.h"
#include "rt/util.h"

static const struct suite {
    const char *name;
    mesh_status (*run)(bench *session);
} suites[] = {
    {"scale", bench_scale}, /* first, while the peak memory is still that of an empty job */
    {"gemm", bench_gemm},
    {"gemv", bench_gemv},
    {"lm", bench_lm},
};

typedef struct bench_settings {
    unsigned chosen; /* a bit for each suite */
    uint64_t size;
} bench_settings;

mesh_status bench_time(mesh_device *device, mesh_work *work, void *context, int runs,
                       double *seconds_out)
{
    double seconds[runs];
    mesh_status status = mesh_device_time(device, work, context, runs, seconds);
    if (status == MESH_OK) *seconds_out = median(seconds, runs);
    return status;
}

mesh_status bench_open_alone(const char *like, int threads, mesh_ranks **mesh_out)
{
    char device[64];
    snprintf(device, sizeof device, "%.*s", (int)strcspn(like, " "), like);
    mesh_status status = mesh_open(MPI_COMM_NULL, &(mesh_options){.device = device}, mesh_out);
    if (status == MESH_OK) mesh_device_set_threads(mesh_own_device(*mesh_out), threads);
    return status;
}

void bench_lacks_peer(void)
{
    mesh_set_error("there is no peer to compare with: %s", mesh_error());
    console_message(mesh_error());
}

static json_t *measured(double figure)
{
    return figure > 0 ? json_real(figure) : json_null();
}

static void print_json_line(const char *device, bench_line line)
{
    json_t *object = json_pack(
        "{s:s, s:s, s:s, s:o, s:s?, s:o, s:o, s:o, s:b}", "suite", line.suite, "case", line.name,
        "device", device, "seconds", measured(line.seconds), "peer", line.peer, "peer_seconds",
        measured(line.peer_seconds), "ratio", measured(line.peer_seconds / line.seconds),
        "limit_fraction", measured(line.limit_fraction), "bits_ok", line.bits_ok);
    if (line.details) json_object_update(object, line.details);
    print_json(object);
}

static void print_text_line(bench_line line)
{
    printf("%-5s %-34s %11.1f us", line.suite, line.name, 1e6 * line.seconds);
    if (line.flops > 0) printf(" %8.3f TFLOP/s", 1e-12 * line.flops / line.seconds);
    if (line.bytes > 0) printf(" %8.1f GB/s", 1e-9 * line.bytes / line.seconds);
    if (line.limit_fraction > 0) printf(", %3.0f%% of the limit", 100 * line.limit_fraction);
    if (line.peer)
        printf(", %.2fx %s (%.1f us)", line.peer_seconds / line.seconds, line.peer,
               1e6 * line.peer_seconds);
    puts(line.bits_ok ? ", bits ok" : ", BITS DIFFER");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (line.details, key, value)
        printf("      %s %.3f\n", key, json_number_value(value));
}

void bench_print(bench *session, bench_line line)
{
    program_run *run = session->run;
    run->bits_differ |= !line.bits_ok;
    if (mesh_rank(run->mesh) == 0 && run->json)
        print_json_line(mesh_describe(run->mesh, 0)->device.name, line);
    if (mesh_rank(run->mesh) == 0 && !run->json) print_text_line(line);
    fflush(stdout);
    json_decref(line.details);
}

static mesh_status take_size(void *settings, const char *value)
{
    uint64_t *size = &((bench_settings *)settings)->size;
    return parse_sizes(value, 1, 1 << 20, size) && *size > 0 ? MESH_OK : expected("1 to 1048576");
}

static mesh_status take_suites(void *context, int count, char **names)
{
    bench_settings *settings = context;
    for (int i = 0; i < count; i++) {
        int suite = 0;
        while (suite < MESH_COUNT(suites) && strcmp(names[i], suites[suite].name) != 0)
            suite++;
        if (suite == MESH_COUNT(suites))
            return MESH_FAIL(MESH_ERR_ARGUMENT, "unknown suite '%s': see --help", names[i]);
        settings->chosen |= 1U << suite;
    }
    if (count == 0) settings->chosen = ~0U;
    return MESH_OK;
}

static mesh_status run_suites(void *context, program_run *run)
{
    const bench_settings *settings = context;
    bench session = {run, (int64_t)settings->size};
    mesh_status status = mesh_require_same(run->mesh, "suites %#x, --size %ld", settings->chosen,
                                           (long)session.size);
    if (status == MESH_OK && !run->json && mesh_rank(run->mesh) == 0) print_ranks(run->mesh);
    for (int i = 0; i < MESH_COUNT(suites) && status == MESH_OK; i++)
        if (settings->chosen >> i & 1) status = suites[i].run(&session);
    return status;
}

int main(int argc, char **argv)
{
    static const char usage[] =
        "Usage: bench [SUITE...] [OPTION...]\n"
        "Times meshrt beside the fastest peer and the device's limit, and checks the bits.\n"
        "  gemm   matrix products on one device\n"
        "  gemv   matrix-vector products on one device, with the matrix not in its cache\n"
        "  lm     GPT-2 with seeded weights, beside llama-bench if that is on the PATH\n"
        "  scale  one product on all ranks against one rank, and the memory that it takes\n";
    static const program_option options[] = {
        {"size", 0, "N", "time N x N matrices in place of the usual cases", take_size}, {0}};
    bench_settings settings = {0};
    program self = {"bench", usage, options, &settings, take_suites, run_suites};
    return program_main(&self, argc, argv);
}
