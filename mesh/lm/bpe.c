/* Scanning for the best pair after every merge would be quadratic in a long word. So the pairs
 * play a knockout tournament, and a merge replays only the matches of the three that it changes. */
#include "mesh/lm/bpe.h"

#include <stdbool.h>
#include <stdlib.h>

#include "rt/util.h"

enum { SHORT_PIECE = 128 }; /* fits on the stack */

/* A pair's rank above its position, so that the least is the best, and the leftmost on a tie. */
typedef uint64_t entrant;
static const entrant no_pair = UINT64_MAX;

typedef struct neighbours {
    int32_t before, after;
} neighbours;

/* A merged symbol stays at the position of its first byte. */
typedef struct symbols {
    const mesh_bpe *bpe;
    int32_t size, *ids;
    neighbours *links;
    entrant *tree; /* node i is the winner of 2i and 2i + 1; the leaves start at `size` */
} symbols;

static entrant pair_at(const symbols *s, int32_t at)
{
    int32_t after = s->links[at].after;
    if (after == s->size) return no_pair;
    int32_t rank = mesh_pair_map_get(&s->bpe->ranks, s->ids[at], s->ids[after]);
    return rank == MESH_ABSENT ? no_pair : (entrant)rank << 32 | at;
}

static void play(entrant *tree, size_t node)
{
    tree[node] = tree[2 * node] < tree[2 * node + 1] ? tree[2 * node] : tree[2 * node + 1];
}

static void enter(symbols *s, int32_t at, entrant pair)
{
    size_t node = (size_t)s->size + at;
    s->tree[node] = pair;
    while (node /= 2)
        play(s->tree, node);
}

static void merge(symbols *s, entrant pair)
{
    int32_t left = (int32_t)(pair & UINT32_MAX), right = s->links[left].after;
    int32_t before = s->links[left].before, after = s->links[right].after;
    s->ids[left] = s->bpe->joined_ids[pair >> 32];
    s->links[left].after = after;
    if (after < s->size) s->links[after].before = left;

    enter(s, right, no_pair);
    enter(s, left, pair_at(s, left));
    if (before >= 0) enter(s, before, pair_at(s, before));
}

/* Returns how many ids are left, which it moves to the front. */
static int32_t merge_all(symbols *s)
{
    if (s->size < 2) return s->size;
    for (int32_t at = 0; at < s->size; at++) {
        s->links[at] = (neighbours){at - 1, at + 1};
        s->tree[s->size + at] = pair_at(s, at);
    }
    for (int32_t node = s->size - 1; node > 0; node--)
        play(s->tree, node);
    while (s->tree[1] != no_pair)
        merge(s, s->tree[1]);

    int32_t count = 0;
    for (int32_t at = 0; at < s->size; at = s->links[at].after)
        s->ids[count++] = s->ids[at];
    return count;
}

mesh_status mesh_bpe_encode(const mesh_bpe *bpe, const char *piece, int32_t bytes, int32_t *ids,
                            int64_t *count)
{
    ids += *count;
    int32_t size = 0;
    for (int32_t i = 0; i < bytes; i++) {
        int32_t id = bpe->byte_ids[(uint8_t)piece[i]];
        if (id != MESH_ABSENT) ids[size++] = id;
    }
    neighbours links[SHORT_PIECE];
    entrant tree[2 * SHORT_PIECE];
    symbols s = {bpe, size, ids, links, tree};
    bool is_long = size > SHORT_PIECE;
    if (is_long) {
        s.links = calloc(size, sizeof *links);
        s.tree = calloc(size, 2 * sizeof *tree);
    }
    mesh_status status = s.links && s.tree ? MESH_OK : mesh_out_of_memory();
    if (status == MESH_OK) *count += merge_all(&s);
    if (is_long) {
        free(s.links);
        free(s.tree);
    }
    return status;
}

mesh_status mesh_bpe_init(mesh_bpe *bpe, size_t most_merges)
{
    *bpe = (mesh_bpe){.joined_ids = calloc(most_merges + 1, sizeof(int32_t))};
    for (int byte = 0; byte < MESH_COUNT(bpe->byte_ids); byte++)
        bpe->byte_ids[byte] = MESH_ABSENT;
    return bpe->joined_ids ? MESH_OK : mesh_out_of_memory();
}

void mesh_bpe_free(mesh_bpe *bpe)
{
    mesh_pair_map_free(&bpe->ranks);
    free(bpe->joined_ids);
}

mesh_status mesh_bpe_add_merge(mesh_bpe *bpe, int32_t left, int32_t right, int32_t joined)
{
    bpe->joined_ids[bpe->merge_count] = joined;
    return mesh_pair_map_set(&bpe->ranks, left, right, bpe->merge_count++);
}
