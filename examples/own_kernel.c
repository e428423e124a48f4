/*
 * own_kernel cuda|opencl
 *
 * Runs own_kernel.kernel.c, a dense layer made from meshrt's GEMM tile, and compares every bit of
 * its result with mesh_ref's.
 */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/gemm/gemm.h"
#include "ref/ref.h"
#include "ref/scalar.h"
#include "rt/compiler.h"

enum { M = 100, N = 200, K = 300 };
static float x[M * K], w[K * N], bias[N], y[M * N], sums[M * N];

/* The build puts the kernel's text here. Any string will do. */
extern const struct mesh_embedded_file own_kernel_files[];

static void require(mesh_status status)
{
    if (status == MESH_OK) return;
    fprintf(stderr, "own_kernel: %s\n", mesh_error());
    exit(2);
}

/* Fills `values` with random numbers, and returns a copy on the device. */
static mesh_buffer *random_input(mesh_device *device, uint32_t stream, float *values, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = mesh_random_value(/* seed */ 1, stream, i);
    mesh_buffer *buffer = NULL;
    require(mesh_buffer_create(device, MESH_MEMORY_DEVICE, count * sizeof *values, &buffer));
    require(mesh_buffer_write(buffer, mesh_copy_run(0, count * sizeof *values), values));
    return buffer;
}

static void run_layer(mesh_device *device)
{
    /* The tile is compiled for the product's type and layout, in a shape that suits its size. */
    mesh_product product = {MESH_F32, M, N, K, .a = {.ld = K}, .b = {.ld = N}};
    mesh_kernel_spec spec = {.name = "dense_relu", .source = own_kernel_files[0].text};
    mesh_kernel *kernel = NULL;
    int64_t tiles = 0;
    require(mesh_tile_prepare(mesh_device_describe(device), &product, &spec, &tiles));
    require(mesh_kernel_get(device, &spec, &kernel));

    mesh_buffer *buffers[] = {random_input(device, 0, x, M * K), random_input(device, 1, w, K * N),
                              random_input(device, 2, bias, N), NULL};
    require(mesh_buffer_create(device, MESH_MEMORY_DEVICE, sizeof y, &buffers[3]));
    mesh_arg args[7] = {mesh_arg_i64(M), mesh_arg_i64(N), mesh_arg_i64(K)};
    for (int i = 0; i < 4; i++)
        args[3 + i] = mesh_arg_buffer(buffers[i]);

    require(mesh_kernel_launch(kernel, tiles, args, 7));
    require(mesh_buffer_read(buffers[3], mesh_copy_run(0, sizeof y), y));
    for (int i = 0; i < 4; i++)
        mesh_buffer_free(buffers[i]);
}

static int count_differences(void)
{
    mesh_ref_gemm(MESH_F32, M, N, K, 1, (mesh_ref_matrix){x, K, 1}, (mesh_ref_matrix){w, N, 1}, 0,
                  (mesh_ref_matrix){sums, N, 1});
    int differences = 0;
    for (int i = 0; i < M * N; i++) {
        mesh_f32_bits got = {.value = y[i]},
                      want = {.value = mesh_max_f32(sums[i] + bias[i % N], 0)};
        differences += got.bits != want.bits;
    }
    return differences;
}

int main(int argc, char **argv)
{
    mesh_device *device = NULL;
    require(mesh_device_open(argc > 1 ? argv[1] : "auto", NULL, &device));
    run_layer(device);
    int differences = count_differences();
    printf("%s: %d of %d outputs differ from mesh_ref's\n", mesh_device_describe(device)->name,
           differences, M * N);
    mesh_device_close(device);
    return differences != 0;
}
