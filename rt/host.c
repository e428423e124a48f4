#include "rt/host.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rt/backend.h"

enum { ALWAYS_GRANTED_BYTES = 1 << 20 };

/* Copies what follows `key` on the first line that starts with it. */
static bool read_field(const char *folder, const char *name, const char *key, char value[PATH_MAX])
{
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%.4000s/%s", folder, name);
    FILE *file = fopen(line, "re");
    if (!file) return false;
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = !strncmp(line, key, strlen(key));
    fclose(file);
    line[strcspn(line, "\n")] = '\0';
    if (found) snprintf(value, PATH_MAX, "%s", line + strlen(key));
    return found;
}

static double read_number(const char *folder, const char *name, const char *key, double otherwise)
{
    char text[PATH_MAX], *end = NULL;
    if (!read_field(folder, name, key, text)) return otherwise;
    double number = strtod(text, &end);
    return end == text ? otherwise : number;
}

/* Any group above this process's may hold the tightest limit. File pages can be given back. */
static double control_group_room(void)
{
    static const char root[] = "/sys/fs/cgroup";
    char group[PATH_MAX], folder[sizeof root + PATH_MAX];
    if (!read_field("/proc/self", "cgroup", "0::", group)) return INFINITY;
    snprintf(folder, sizeof folder, "%s%s", root, group);

    double room = INFINITY;
    for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0') {
        double limit = read_number(folder, "memory.max", "", INFINITY);
        if (isfinite(limit))
            room = fmin(room, limit - read_number(folder, "memory.stat", "anon ", 0));
    }
    return room;
}

mesh_status mesh_host_has_room(double bytes)
{
    if (bytes <= ALWAYS_GRANTED_BYTES) return MESH_OK;
    double room = fmin(1024 * read_number("/proc", "meminfo", "MemAvailable:", INFINITY),
                       control_group_room());
    if (bytes <= room) return MESH_OK;
    return MESH_FAIL(MESH_ERR_MEMORY,
                     "too little host memory: %.2f GiB more is needed and %.2f GiB is free",
                     bytes / 0x1p30, room / 0x1p30);
}

mesh_status mesh_host_workspace(mesh_device *device, size_t bytes, void **memory_out)
{
    mesh_status status = mesh_buffer_reserve(device, MESH_MEMORY_PINNED, bytes, &device->workspace);
    if (status == MESH_OK) *memory_out = device->workspace->host;
    return status;
}
