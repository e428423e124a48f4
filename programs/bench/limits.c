/* What the device itself can do, measured in the same run. */
#include <math.h>
#include <omp.h>

#include "programs/bench/bench.h"
#include "programs/bench/cpu_limits.h"
#include "rt/compiler.h"
#include "rt/util.h"

enum { THREADS = 256, CHAINS = 16, LOADS = 8, RUNS = 7 };
static const size_t bytes_past_caches = (size_t)1 << 30;

extern const struct mesh_embedded_file bench_device_code[];
static const cpu_limits *const all_limits[][2] = {MESH_CPU_VARIANTS(bench_limits)};

typedef struct probe {
    const mesh_device_info *info;
    mesh_type type;
    mesh_buffer *buffer;
    mesh_kernel *kernel;
    int64_t blocks;
    int count;
    double work; /* operations or bytes */
} probe;

static mesh_status launch(void *context)
{
    const probe *job = context;
    mesh_arg args[] = {mesh_arg_i32(job->count), mesh_arg_buffer(job->buffer)};
    return mesh_kernel_launch(job->kernel, job->blocks, args, MESH_COUNT(args));
}

static mesh_status multiply_on_cpu(void *context)
{
    probe *job = context;
    double operations = 0;
#pragma omp parallel num_threads(job->info->units) reduction(+ : operations)
    operations += all_limits[job->info->isa][job->type]->multiply_and_add(1 << 23);
    job->work = operations;
    return MESH_OK;
}

static mesh_status read_on_cpu(void *context)
{
    const probe *job = context;
    const size_t part = 1 << 22;
#pragma omp parallel for num_threads(job->info->units)
    for (size_t at = 0; at < bytes_past_caches; at += part)
        all_limits[job->info->isa][job->type]->read_all((char *)mesh_buffer_host(job->buffer) + at,
                                                        part);
    return MESH_OK;
}

/* A limit is the best that was seen. */
static mesh_status measure(mesh_device *device, probe job, size_t bytes, const char *kernel,
                           mesh_work *on_cpu, double *rate_out)
{
    mesh_kernel_spec spec = {kernel, bench_device_code[0].text, THREADS};
    mesh_kernel_define(&spec, "MESH_REAL_BITS", 8 * (int64_t)mesh_type_size(job.type));
    mesh_kernel_define(&spec, "CHAINS", CHAINS);
    bool is_cpu = job.info->backend == MESH_CPU;
    mesh_status status = mesh_buffer_create(device, MESH_MEMORY_DEVICE, bytes, &job.buffer);
    if (status == MESH_OK && !is_cpu) status = mesh_kernel_get(device, &spec, &job.kernel);

    double seconds[RUNS];
    if (status == MESH_OK)
        status = mesh_device_time(device, is_cpu ? on_cpu : launch, &job, RUNS, seconds);
    *rate_out = 0;
    for (int run = 0; run < RUNS && status == MESH_OK; run++)
        *rate_out = fmax(*rate_out, job.work / seconds[run]);
    mesh_buffer_free(job.buffer);
    return status;
}

mesh_status measure_flops(mesh_device *device, mesh_type type, double *rate_out)
{
    const mesh_device_info *info = mesh_device_describe(device);
    probe job = {info, type, .blocks = 16L * info->units, .count = info->is_gpu ? 1 << 13 : 1 << 8};
    job.work = 2.0 * (double)job.blocks * THREADS * CHAINS * job.count;
    return measure(device, job, 3 * sizeof(double), "multiply_and_add", multiply_on_cpu, rate_out);
}

mesh_status measure_bandwidth(mesh_device *device, double *rate_out)
{
    probe job = {mesh_device_describe(device), MESH_F32, .count = LOADS,
                 .work = (double)bytes_past_caches};
    job.blocks = (int64_t)bytes_past_caches / 16 / THREADS / LOADS;
    return measure(device, job, bytes_past_caches, "read_all", read_on_cpu, rate_out);
}
