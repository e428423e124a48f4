/* A set of strings, each with an id, to be searched for in a text. */
#ifndef MESH_MESH_LM_TRIE_H
#define MESH_MESH_LM_TRIE_H

#include "mesh/lm/pair_map.h"

/** Starts as all zeros. */
typedef struct mesh_trie {
    mesh_pair_map edges;
} mesh_trie;

typedef struct mesh_trie_match {
    size_t start, end;
    int32_t id;
} mesh_trie_match;

/** Errors: MESH_ERR_MEMORY. */
mesh_status mesh_trie_add(mesh_trie *trie, const char *string, int32_t id);

/** Finds the leftmost string, the longest on a tie; or else {bytes, bytes, MESH_ABSENT}. */
mesh_trie_match mesh_trie_find(const mesh_trie *trie, const char *text, size_t bytes);

void mesh_trie_free(mesh_trie *trie);

#endif
