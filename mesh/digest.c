#include "mesh/digest.h"

#include <openssl/evp.h>
#include <stdio.h>

void mesh_hash_add(mesh_hash *hash, const void *data, size_t bytes)
{
    if (!hash->state && !hash->has_failed) {
        hash->state = EVP_MD_CTX_new();
        hash->has_failed = !hash->state || !EVP_DigestInit_ex(hash->state, EVP_sha256(), NULL);
    }
    hash->has_failed = hash->has_failed || !EVP_DigestUpdate(hash->state, data, bytes);
}

mesh_status mesh_hash_finish(mesh_hash *hash, mesh_digest *digest_out)
{
    unsigned char bytes[sizeof digest_out->text / 2] = {0};
    mesh_hash_add(hash, "", 0);
    bool has_failed = hash->has_failed || !EVP_DigestFinal_ex(hash->state, bytes, NULL);
    EVP_MD_CTX_free(hash->state);
    *hash = (mesh_hash){0};
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(digest_out->text + 2 * i, 3, "%02x", bytes[i]);
    return has_failed ? MESH_FAIL(MESH_ERR_MEMORY, "OpenSSL cannot compute SHA-256") : MESH_OK;
}
