/* Exact matrix products on one device. */
#ifndef MESH_KERNELS_GEMM_GEMM_H
#define MESH_KERNELS_GEMM_GEMM_H

#include "ref/type.h"
#include "rt/kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A matrix in a buffer. Element (i, j) is at offset + i * ld + j, or j * ld + i if transposed. */
typedef struct mesh_view {
    mesh_buffer *buffer;
    int64_t offset, ld; /* in elements */
    bool transposed;
} mesh_view;

/** Which way a tile keeps its slabs in shared memory. */
typedef enum mesh_staging {
    MESH_STAGE_BY_TERM,   /* one load gives a term of several lines: for many sums a thread */
    MESH_STAGE_BY_LINE,   /* one load gives several terms of a line: for the shortest chain */
    MESH_STAGE_AS_STORED, /* the longer side as it lies in its buffer: for the widest copies */
} mesh_staging;

/**
 * How a block computes m x n outputs, k terms at a time. It changes the speed and never a bit.
 * Give m, n and k and leave the rest zero, or take one of mesh_tile_variant().
 * The cpu back end uses m, n and k as its cache block.
 */
typedef struct mesh_tile_shape {
    int m, n, k;
    int thread_m, thread_n; /* one thread's outputs */
    int stages;             /* slabs in shared memory */
    int blocks_per_unit;
    mesh_staging staging;
    int copiers;  /* further threads that do all the copying, or 0 if the summing threads do */
    int prefetch; /* terms to fetch while the kernel before is still running, or 0 */
} mesh_tile_shape;

enum {
    MESH_TILE_MAX_SIDE = 256,      /* m and n */
    MESH_TILE_MAX_DEPTH = 512,     /* k */
    MESH_TILE_MAX_OUTPUTS = 32768, /* m times n */
    MESH_TILE_MAX_SLAB = 16384,    /* (m + n) times k */
};

/** C = alpha A B + beta C, where A is m x k and B is k x n. */
typedef struct mesh_product {
    mesh_type type;
    int64_t m, n, k;
    double alpha, beta; /* rounded to `type` */
    mesh_view a, b, c;
    mesh_view carried;    /* sums to continue, from a product with alpha 1 and beta 0; may be C */
    mesh_tile_shape tile; /* all zeros picks one by the product's shape */

    /* The cpu back end computes before it returns. Meanwhile it calls this, if it is not NULL,
     * now and then on the calling thread, so that messages can move. */
    void (*poll)(void *context);
    void *poll_context;
} mesh_product;

/**
 * Queues the product on the device's main stream.
 *
 * Memory: no element of C may be one of A or B. `carried` has no buffer, or C's orientation.
 * Bits: those of mesh_ref_gemm(), on any device and with any tile.
 * Errors: MESH_ERR_ARGUMENT if a view does not fit its buffer, or the tile does not fit the device.
 */
mesh_status mesh_device_gemm(mesh_device *device, const mesh_product *product);

/** Compiles and allocates what mesh_device_gemm() would, and computes nothing. */
mesh_status mesh_device_gemm_prepare(mesh_device *device, const mesh_product *product);

/** Gives tuned shape number `index`, from 0. Returns false past the last. */
bool mesh_tile_variant(mesh_type type, int index, mesh_tile_shape *shape_out);

/** Refuses a shape that no device could run. All zeros passes. */
mesh_status mesh_tile_check(mesh_tile_shape shape);

/**
 * Sets up `spec` for a kernel that includes "kernels/gemm/tile.h", and gives the number of tiles.
 * It reads the product's type, sizes and tile, and the layout of A and B. Add your own shared
 * memory to the spec afterwards.
 */
mesh_status mesh_tile_prepare(const mesh_device_info *device, const mesh_product *product,
                              mesh_kernel_spec *spec, int64_t *tiles_out);

#ifdef __cplusplus
}
#endif

#endif
