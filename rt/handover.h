/*
 * Device code: floats that one block hands to others while their kernel runs. The data is its own
 * flag: a slot is pending until a value is posted to it, which no value can be mistaken for.
 *
 * That needs CUDA, and a spec with blocks_meet. Elsewhere a slot is never seen as pending, so the
 * same kernel is right if each hand-over ends a launch.
 */
#ifndef MESH_RT_HANDOVER_H
#define MESH_RT_HANDOVER_H

#define MESH_PENDING 0xFFFFFFFFU /* a NaN, and not the canonical one */

#ifdef MESH_DEVICE
#if MESH_PTX_ARCH && !defined(__OPENCL_VERSION__)
#define MESH_HANDS_OVER 1
#else
#define MESH_HANDS_OVER 0
#endif

MESH_FUNCTION bool mesh_is_pending(float seen)
{
    mesh_f32_bits word;
    word.value = seen;
    return MESH_HANDS_OVER && word.bits == MESH_PENDING;
}

MESH_FUNCTION void mesh_post(MESH_GLOBAL float *slot, float value)
{
#if MESH_HANDS_OVER
    __asm__ volatile("st.relaxed.gpu.global.f32 [%0], %1;" ::"l"(slot),
                     "f"(mesh_canonical_f32(value))
                     : "memory");
#else
    *slot = mesh_canonical_f32(value);
#endif
}

/** Returns what the slot holds now. */
MESH_FUNCTION float mesh_peek(MESH_GLOBAL const float *slot)
{
#if MESH_HANDS_OVER
    float seen;
    __asm__ volatile("ld.relaxed.gpu.global.f32 %0, [%1];" : "=f"(seen) : "l"(slot) : "memory");
    return seen;
#else
    return *slot;
#endif
}

/** The same for four slots that start at a multiple of 16 bytes. */
MESH_FUNCTION mesh_quad mesh_peek_quad(MESH_GLOBAL const float *slots)
{
#if MESH_HANDS_OVER
    mesh_quad seen;
    __asm__ volatile("ld.relaxed.gpu.global.v4.f32 {%0, %1, %2, %3}, [%4];"
                     : "=f"(seen.at[0]), "=f"(seen.at[1]), "=f"(seen.at[2]), "=f"(seen.at[3])
                     : "l"(slots)
                     : "memory");
    return seen;
#else
    return *(MESH_GLOBAL const mesh_quad *)slots;
#endif
}

/** Waits for a slot's value. `seen` is an earlier peek, so that several can be in flight. */
MESH_FUNCTION float mesh_settle(MESH_GLOBAL const float *slot, float seen)
{
    while (mesh_is_pending(seen))
        seen = mesh_peek(slot);
    return seen;
}
#endif

#endif
