/*
 * The kernel cache. An entry is named by the SHA-256 of the compiler's identity and the source
 * text. It holds the binary and then the binary's own SHA-256, so that damage reads as a miss.
 */
#include "rt/compiler.h"

#include <limits.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rt/util.h"

enum { HASH = SHA256_DIGEST_LENGTH };

static void hash(const void *data, size_t size, unsigned char digest[HASH])
{
    SHA256(data, size, digest);
}

static bool entry_path(const mesh_compiler *compiler, const char *text, char path[PATH_MAX])
{
    static const char *const homes[][2] = {
        {"MESH_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/meshrt"}, {"HOME", "/.cache/meshrt"}};
    unsigned char parts[2][HASH], key[HASH];
    hash(compiler->identity, strlen(compiler->identity), parts[0]);
    hash(text, strlen(text), parts[1]);
    hash(parts, sizeof parts, key);

    for (int i = 0; i < MESH_COUNT(homes); i++) {
        const char *home = getenv(homes[i][0]);
        if (!home || !*home) continue;
        int length = snprintf(path, PATH_MAX, "%s%s/", home, homes[i][1]);
        if (length + 2 * HASH >= PATH_MAX) return false;
        for (int byte = 0; byte < HASH; byte++)
            length += snprintf(path + length, 3, "%02x", key[byte]);
        return true;
    }
    return false;
}

static bool fetch(const char *path, mesh_bytes *binary_out)
{
    FILE *file = fopen(path, "re");
    if (!file) return false;
    struct stat about;
    bool whole = fstat(fileno(file), &about) == 0 && about.st_size > HASH;
    char *data = whole ? malloc((size_t)about.st_size) : NULL;
    whole = data && fread(data, (size_t)about.st_size, 1, file) == 1;
    fclose(file);

    if (whole) {
        size_t size = (size_t)about.st_size - HASH;
        unsigned char digest[HASH];
        hash(data, size, digest);
        if (!memcmp(digest, data + size, HASH)) {
            *binary_out = (mesh_bytes){data, size};
            return true;
        }
    }
    free(data);
    return false;
}

static void make_folders_above(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* Ranks may store the same entry at once: each writes its own file and renames it into place. */
static void store(const char *path, mesh_bytes binary)
{
    char draft[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    make_folders_above(draft);
    int file = mkstemp(draft);
    if (file < 0) return;

    unsigned char digest[HASH];
    hash(binary.data, binary.size, digest);
    bool written = write(file, binary.data, binary.size) == (ssize_t)binary.size &&
                   write(file, digest, HASH) == HASH;
    if (close(file) != 0 || !written || rename(draft, path) != 0) unlink(draft);
}

mesh_status mesh_compile_cached(const mesh_compiler *compiler, const mesh_kernel_spec *spec,
                                mesh_bytes *binary_out)
{
    char *text = NULL, path[PATH_MAX];
    mesh_status status = mesh_assemble_source(compiler, spec, &text);
    if (status != MESH_OK) return status;

    bool has_cache = entry_path(compiler, text, path);
    if (!has_cache || !fetch(path, binary_out)) {
        status = compiler->compile(compiler, spec, text, binary_out);
        if (status == MESH_OK && has_cache) store(path, *binary_out);
    }
    free(text);
    return status;
}
