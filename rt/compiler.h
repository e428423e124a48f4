/* From a kernel's spec to its binary: the source text, the arithmetic check and the disk cache. */
#ifndef MESH_RT_COMPILER_H
#define MESH_RT_COMPILER_H

#include "ref/type.h"
#include "rt/kernel.h"

/** Memory from malloc() that the receiver frees. */
typedef struct mesh_bytes {
    char *data;
    size_t size;
} mesh_bytes;

typedef struct mesh_compiler mesh_compiler;
struct mesh_compiler {
    char identity[1024]; /* all that shapes a binary besides its text: version, options, target */
    int ptx_arch;        /* 90 for sm_90; 0 where there is no inline PTX */
    bool for_gpu;
    void *state;
    mesh_status (*compile)(const mesh_compiler *compiler, const mesh_kernel_spec *spec,
                           const char *text, mesh_bytes *binary_out);
};

/** The device code in the library, by path, ending with a NULL path. The build generates it. */
extern const struct mesh_embedded_file {
    const char *path, *text;
} mesh_embedded_files[];

/** Makes one self-contained text: the spec's defines, rt/ctx.h, then the source and its includes.
 */
mesh_status mesh_assemble_source(const mesh_compiler *compiler, const mesh_kernel_spec *spec,
                                 char **text_out);

/** Compiles, or takes the binary from the disk cache. A broken cache only costs time. */
mesh_status mesh_compile_cached(const mesh_compiler *compiler, const mesh_kernel_spec *spec,
                                mesh_bytes *binary_out);

/** Refuses PTX that holds a float operation whose bits the arithmetic does not define. */
mesh_status mesh_check_ptx(const char *ptx);

/** Describes the kernel that a device runs when it opens. */
mesh_kernel_spec mesh_known_answers_spec(mesh_type type);

#endif
