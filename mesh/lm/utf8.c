#include "mesh/lm/utf8.h"

#include <stdint.h>

mesh_utf8_start mesh_utf8_first(const char *text, size_t bytes)
{
    const uint8_t *at = (const uint8_t *)text, lead = *at;
    if (lead < 0x80) return (mesh_utf8_start){1, true};
    if (lead < 0xC2 || lead > 0xF4) return (mesh_utf8_start){0, false};

    /* The second byte's range rules out overlong forms, surrogates and all past U+10FFFF. */
    int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    int length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4, good = 1;
    for (; good < length && (size_t)good < bytes && at[good] >= low && at[good] <= high; good++) {
        low = 0x80;
        high = 0xBF;
    }
    return (mesh_utf8_start){good, good == length};
}

size_t mesh_utf8_valid_bytes(const char *text, size_t bytes)
{
    size_t at = 0;
    while (at < bytes) {
        mesh_utf8_start first = mesh_utf8_first(text + at, bytes - at);
        if (!first.is_whole) break;
        at += first.bytes;
    }
    return at;
}
