/* Byte-pair encoding of one piece of text. It knows ids, and nothing of spellings or files. */
#ifndef MESH_MESH_LM_BPE_H
#define MESH_MESH_LM_BPE_H

#include "mesh/lm/pair_map.h"

typedef struct mesh_bpe {
    int32_t byte_ids[256]; /* MESH_ABSENT drops the byte, as Hugging Face does */
    mesh_pair_map ranks;   /* by a merge's two ids; the lowest rank goes first */
    int32_t *joined_ids;   /* by rank */
    int32_t merge_count;
} mesh_bpe;

/** Starts with no bytes and no merges, but room for `most_merges`. Errors: MESH_ERR_MEMORY. */
mesh_status mesh_bpe_init(mesh_bpe *bpe, size_t most_merges);

void mesh_bpe_free(mesh_bpe *bpe);

/** Adds the next merge. A pair given twice keeps its later rank. Errors: MESH_ERR_MEMORY. */
mesh_status mesh_bpe_add_merge(mesh_bpe *bpe, int32_t left, int32_t right, int32_t joined);

/**
 * Puts a piece's ids at ids + *count, where there is room for one per byte, and adds to *count.
 * Takes n log n time. Errors: MESH_ERR_MEMORY.
 */
mesh_status mesh_bpe_encode(const mesh_bpe *bpe, const char *piece, int32_t bytes, int32_t *ids,
                            int64_t *count);

#endif
