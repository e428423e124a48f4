/* Two ways to vouch for a result: its digest, and a comparison with mesh_ref. */
#ifndef MESH_MESH_DIGEST_H
#define MESH_MESH_DIGEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "rt/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A SHA-256 in lower-case hexadecimal. */
typedef struct mesh_digest {
    char text[65];
} mesh_digest;

/** A digest in the making. It starts as all zeros. */
typedef struct mesh_hash {
    void *state;
    bool has_failed;
} mesh_hash;

void mesh_hash_add(mesh_hash *hash, const void *data, size_t bytes);

/** Gives the digest, frees what the hash holds, and leaves it as new. Errors: MESH_ERR_MEMORY. */
mesh_status mesh_hash_finish(mesh_hash *hash, mesh_digest *digest_out);

/** What a comparison with mesh_ref found, over all ranks. */
typedef struct mesh_check {
    int64_t checked, outputs; /* equal if everything was checked */
    int64_t mismatches;
    struct {
        int64_t row, col;
        int rank;
        uint64_t got, want; /* the bits */
    } first;                /* in row-major order, among those checked */
} mesh_check;

#ifdef __cplusplus
}
#endif

#endif
