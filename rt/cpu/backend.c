/* The host's own cores. Each kernel family brings loops for it; this file only holds memory. */
#include "rt/backend.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "rt/util.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

static const char *const isa_names[] = {
    [MESH_ISA_GENERIC] = "generic", [MESH_ISA_AVX2] = "avx2", [MESH_ISA_AVX512] = "avx512"};

static mesh_census census(void)
{
    return (mesh_census){.devices = 1};
}

static mesh_isa widest_isa(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) return MESH_ISA_AVX512;
    if (__builtin_cpu_supports("avx2")) return MESH_ISA_AVX2;
#endif
    return MESH_ISA_GENERIC;
}

static mesh_status open_device(mesh_device *device, int index)
{
    (void)index;
    int isa = widest_isa();
    const char *wanted = getenv("MESH_CPU_ISA");
    while (wanted && *wanted && isa >= 0 && strcmp(wanted, isa_names[isa]) != 0)
        isa--;
    if (isa < 0)
        return MESH_FAIL(MESH_ERR_DEVICE,
                         "MESH_CPU_ISA is '%s', and this CPU runs generic up to %s", wanted,
                         isa_names[widest_isa()]);

    mesh_device_info *info = &device->info;
    snprintf(info->name, sizeof info->name, "cpu %s", isa_names[isa]);
    info->isa = isa;
    info->has_f64 = true;
    info->units = omp_get_max_threads();
    return MESH_OK;
}

static void close_device(mesh_device *device)
{
    (void)device;
}

static mesh_status allocate(mesh_buffer *buffer)
{
    bool is_large = buffer->bytes >= HUGE_PAGE;
    int error = posix_memalign(&buffer->host, is_large ? HUGE_PAGE : CACHE_LINE, buffer->bytes);
    if (error) return MESH_FAIL(MESH_ERR_MEMORY, "%s", strerror(error));
    if (is_large) madvise(buffer->host, buffer->bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    buffer->native = buffer->host;
    if (buffer->memory == MESH_MEMORY_DEVICE) memset(buffer->host, 0, buffer->bytes);
    return MESH_OK;
}

static void release(mesh_buffer *buffer)
{
    free(buffer->host);
}

static mesh_status copy_rows(const mesh_buffer *buffer, mesh_copy copy, void *host,
                             mesh_direction direction)
{
    for (size_t row = 0; row < copy.rows; row++) {
        char *ours = (char *)buffer->host + copy.offset + row * copy.pitch;
        char *theirs = (char *)host + row * copy.host_pitch;
        if (direction == MESH_TO_DEVICE)
            memcpy(ours, theirs, copy.bytes);
        else
            memcpy(theirs, ours, copy.bytes);
    }
    return MESH_OK;
}

const mesh_backend mesh_cpu_backend = {
    .name = "cpu",
    .census = census,
    .open = open_device,
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .copy = copy_rows,
};
