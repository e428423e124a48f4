#include "mesh/lm/trie.h"

/* A node and a byte lead to the next node. A node and END lead to the id of a whole string. */
enum { ROOT = 0, END = 256 };

mesh_status mesh_trie_add(mesh_trie *trie, const char *string, int32_t id)
{
    int32_t node = ROOT;
    for (const uint8_t *byte = (const uint8_t *)string; *byte; byte++) {
        int32_t next = mesh_pair_map_get(&trie->edges, node, *byte);
        if (next == MESH_ABSENT) next = (int32_t)trie->edges.count + 1;
        mesh_status status = mesh_pair_map_set(&trie->edges, node, *byte, next);
        if (status != MESH_OK) return status;
        node = next;
    }
    return mesh_pair_map_set(&trie->edges, node, END, id);
}

mesh_trie_match mesh_trie_find(const mesh_trie *trie, const char *text, size_t bytes)
{
    mesh_trie_match match = {bytes, bytes, MESH_ABSENT};
    for (size_t start = 0; start < bytes && match.id == MESH_ABSENT; start++) {
        int32_t node = ROOT;
        for (size_t at = start; at < bytes; at++) {
            node = mesh_pair_map_get(&trie->edges, node, (uint8_t)text[at]);
            if (node == MESH_ABSENT) break;
            int32_t id = mesh_pair_map_get(&trie->edges, node, END);
            if (id != MESH_ABSENT) match = (mesh_trie_match){start, at + 1, id};
        }
    }
    return match;
}

void mesh_trie_free(mesh_trie *trie)
{
    mesh_pair_map_free(&trie->edges);
}
