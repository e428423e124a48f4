/* A hash map from pairs of numbers to numbers, none of them negative. */
#ifndef MESH_MESH_LM_PAIR_MAP_H
#define MESH_MESH_LM_PAIR_MAP_H

#include <stddef.h>
#include <stdint.h>

#include "rt/status.h"

enum { MESH_ABSENT = -1 };

/** Starts as all zeros. */
typedef struct mesh_pair_map {
    struct mesh_pair_slot *slots;
    size_t count, capacity;
} mesh_pair_map;

/** Adds a pair, or replaces its value. Errors: MESH_ERR_MEMORY. */
mesh_status mesh_pair_map_set(mesh_pair_map *map, int32_t first, int32_t second, int32_t value);

/** Returns a pair's value, or MESH_ABSENT. */
int32_t mesh_pair_map_get(const mesh_pair_map *map, int32_t first, int32_t second);

void mesh_pair_map_free(mesh_pair_map *map);

#endif
