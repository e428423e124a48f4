/* Linear probing, in a table whose size is a power of two and which is at most half full. */
#include "mesh/lm/pair_map.h"

#include <stdlib.h>
#include <string.h>

#include "rt/util.h"

typedef struct mesh_pair_slot {
    int32_t first, second, value;
} slot;

/* Returns the pair's slot, or else the empty one where it would go. */
static slot *find(const mesh_pair_map *map, int32_t first, int32_t second)
{
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    for (size_t i = (first * golden_ratio + second) * golden_ratio >> 32;; i++) {
        slot *at = &map->slots[i & (map->capacity - 1)];
        if (at->value == MESH_ABSENT || (at->first == first && at->second == second)) return at;
    }
}

static mesh_status grow(mesh_pair_map *map)
{
    mesh_pair_map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 64};
    grown.slots = malloc(grown.capacity * sizeof(slot));
    if (!grown.slots) return mesh_out_of_memory();
    memset(grown.slots, MESH_ABSENT, grown.capacity * sizeof(slot));
    for (size_t i = 0; i < map->capacity; i++) {
        slot old = map->slots[i];
        if (old.value != MESH_ABSENT) *find(&grown, old.first, old.second) = old;
    }
    mesh_pair_map_free(map);
    *map = grown;
    return MESH_OK;
}

mesh_status mesh_pair_map_set(mesh_pair_map *map, int32_t first, int32_t second, int32_t value)
{
    mesh_status status = map->count < map->capacity / 2 ? MESH_OK : grow(map);
    if (status != MESH_OK) return status;
    slot *at = find(map, first, second);
    map->count += at->value == MESH_ABSENT;
    *at = (slot){first, second, value};
    return MESH_OK;
}

int32_t mesh_pair_map_get(const mesh_pair_map *map, int32_t first, int32_t second)
{
    return map->count ? find(map, first, second)->value : MESH_ABSENT;
}

void mesh_pair_map_free(mesh_pair_map *map)
{
    free(map->slots);
}
