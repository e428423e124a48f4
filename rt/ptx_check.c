/*
 * PTX is checked and not machine code, whose division and square root use fused steps correctly.
 * The PTX ISA lets the assembler fuse a mul only if it has no rounding modifier.
 */
#include "rt/compiler.h"

#include <stdio.h>
#include <string.h>

#include "rt/util.h"

/* `parts` is a mnemonic with a dot at each end, such as ".add.rn.f32."; `list` ends with NULL. */
static bool has_any(const char *parts, const char *const *list)
{
    while (*list && !strstr(parts, *list))
        list++;
    return *list != NULL;
}

#define HAS(parts, ...) has_any(parts, (const char *const[]){__VA_ARGS__, NULL})

static const char *objection_to(const char *parts)
{
    if (!HAS(parts, ".f16", ".bf16", ".tf32", ".f32", ".f64")) return NULL;
    if (HAS(parts, ".fma.", ".mad.", ".mma.", ".mma_async.")) return "a fused operation";
    if (HAS(parts, ".atom.", ".red.") && HAS(parts, ".add.")) return "a float atomic";
    if (HAS(parts, ".approx.", ".full.")) return "an approximate operation";
    if (HAS(parts, ".ftz.")) return "an operation that flushes subnormals";
    if (HAS(parts, ".mul.") && !HAS(parts, ".rn.")) return "a product that may be fused";
    if (HAS(parts, ".add.", ".sub.") && HAS(parts, ".rz.", ".rm.", ".rp."))
        return "an operation that does not round to nearest";
    return NULL;
}

mesh_status mesh_check_ptx(const char *ptx)
{
    static const char separators[] = " \t\r\n;{}(),:";
    while (*(ptx += strspn(ptx, separators))) {
        bool is_comment = !strncmp(ptx, "//", 2);
        int length = (int)strcspn(ptx, is_comment ? "\n" : separators);
        if (!is_comment) {
            char parts[128];
            snprintf(parts, sizeof parts, ".%.*s.", (int)mesh_min(length, 120), ptx);
            const char *objection = objection_to(parts);
            if (objection)
                return MESH_FAIL(MESH_ERR_KERNEL, "refused %s (%.*s): devices would differ",
                                 objection, length, ptx);
        }
        ptx += length;
    }
    return MESH_OK;
}
