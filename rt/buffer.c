#include "rt/backend.h"

#include <stdlib.h>

#include "rt/host.h"
#include "rt/util.h"

enum {
    SMALLEST_BYTES = 16,     /* drivers refuse an empty allocation */
    LARGEST_PITCH = 1 << 30, /* drivers keep a pitch in 32 bits */
};

mesh_status mesh_buffer_create(mesh_device *device, mesh_memory memory, size_t bytes,
                               mesh_buffer **buffer_out)
{
    mesh_device_info *info = &device->info;
    if (memory == MESH_MEMORY_PINNED || !info->is_gpu) {
        mesh_status status = mesh_host_has_room((double)bytes);
        if (status != MESH_OK) return status;
    }

    mesh_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) return mesh_out_of_memory();
    *buffer = (mesh_buffer){device, memory, .bytes = bytes ? bytes : SMALLEST_BYTES};
    mesh_status status = device->backend->allocate(buffer);
    if (status != MESH_OK) {
        free(buffer);
        return MESH_FAIL(status, "cannot allocate %.1f MiB of %s memory on %s: %s",
                         (double)bytes / 0x1p20, memory == MESH_MEMORY_PINNED ? "pinned" : "device",
                         info->name, mesh_error());
    }

    info->held_bytes += buffer->bytes;
    if (info->held_bytes > info->peak_bytes) info->peak_bytes = info->held_bytes;
    *buffer_out = buffer;
    return MESH_OK;
}

void mesh_buffer_free(mesh_buffer *buffer)
{
    if (!buffer) return;
    buffer->device->info.held_bytes -= buffer->bytes;
    buffer->device->backend->release(buffer);
    free(buffer);
}

mesh_status mesh_buffer_reserve(mesh_device *device, mesh_memory memory, size_t bytes,
                                mesh_buffer **buffer)
{
    if (*buffer && (*buffer)->bytes >= bytes) return MESH_OK;
    mesh_buffer_free(*buffer);
    *buffer = NULL;
    return mesh_buffer_create(device, memory, bytes, buffer);
}

size_t mesh_buffer_bytes(const mesh_buffer *buffer)
{
    return buffer->bytes;
}

bool mesh_buffer_is_on(const mesh_buffer *buffer, const mesh_device *device)
{
    return buffer->device == device &&
           (buffer->memory == MESH_MEMORY_DEVICE || device->info.backend == MESH_CPU);
}

void *mesh_buffer_host(const mesh_buffer *buffer)
{
    return buffer->host;
}

void *mesh_buffer_native(const mesh_buffer *buffer)
{
    return buffer->native;
}

static bool fits(const mesh_buffer *buffer, mesh_copy copy)
{
    size_t end = 0;
    if (copy.rows > 1 && (copy.pitch < copy.bytes || copy.host_pitch < copy.bytes)) return false;
    return !__builtin_mul_overflow(copy.rows - 1, copy.pitch, &end) &&
           !__builtin_add_overflow(end, copy.offset, &end) &&
           !__builtin_add_overflow(end, copy.bytes, &end) && end <= buffer->bytes;
}

static mesh_status transfer(const mesh_buffer *buffer, mesh_copy copy, char *host,
                            mesh_direction direction)
{
    if (copy.rows == 0 || copy.bytes == 0) return MESH_OK;
    if (!fits(buffer, copy))
        return MESH_FAIL(
            MESH_ERR_ARGUMENT,
            "%zu runs of %zu bytes, %zu apart from byte %zu, do not fit a buffer of %zu", copy.rows,
            copy.bytes, copy.pitch, copy.offset, buffer->bytes);

    if (copy.pitch == copy.bytes && copy.host_pitch == copy.bytes) {
        copy.bytes *= copy.rows;
        copy.rows = 1;
    }
    const mesh_backend *backend = buffer->host ? &mesh_cpu_backend : buffer->device->backend;
    if (copy.rows > 1 && copy.pitch <= LARGEST_PITCH && copy.host_pitch <= LARGEST_PITCH)
        return backend->copy(buffer, copy, host, direction);

    mesh_status status = MESH_OK;
    for (size_t row = 0; row < copy.rows && status == MESH_OK; row++) {
        mesh_copy run = mesh_copy_run(copy.offset + row * copy.pitch, copy.bytes);
        run.stream = copy.stream;
        status = backend->copy(buffer, run, host + row * copy.host_pitch, direction);
    }
    return status;
}

mesh_status mesh_buffer_write(mesh_buffer *buffer, mesh_copy copy, const void *host)
{
    return transfer(buffer, copy, (char *)host, MESH_TO_DEVICE);
}

mesh_status mesh_buffer_read(const mesh_buffer *buffer, mesh_copy copy, void *host)
{
    return transfer(buffer, copy, host, MESH_TO_HOST);
}
