/* What the runtime defines for a kernel, with sample values, so that clang-tidy can read one. */
#define __OPENCL_VERSION__ 120
#define MESH_THREADS 256
#define MESH_SHARED_BYTES 32768
#define MESH_CHECK_BOUNDS 1
#define MESH_IS_GPU 0
#define MESH_PTX_ARCH 0
#define MESH_REAL_BITS 32
#define CHAINS 16

#define MESH_TILE_M 64
#define MESH_TILE_N 64
#define MESH_TILE_K 16
#define MESH_TILE_STAGES 3
#define MESH_TILE_COPIERS 256
#define MESH_TILE_PREFETCH 64
#define MESH_TILE_HAS_LONG_SUMS 0

#define MESH_TILE_A_THREADS 16
#define MESH_TILE_A_PER_THREAD 4
#define MESH_TILE_A_BY_LINE 0
#define MESH_TILE_A_STORED_BY_LINE 1
#define MESH_TILE_A_WIDE 0
#define MESH_TILE_A_BY_COLUMN 0
#define MESH_TILE_A_PITCH 68
#define MESH_TILE_A_BYTES 4352

#define MESH_TILE_B_THREADS 16
#define MESH_TILE_B_PER_THREAD 4
#define MESH_TILE_B_BY_LINE 0
#define MESH_TILE_B_STORED_BY_LINE 0
#define MESH_TILE_B_WIDE 1
#define MESH_TILE_B_BY_COLUMN 0
#define MESH_TILE_B_PITCH 64
#define MESH_TILE_B_BYTES 4096
