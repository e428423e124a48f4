/*
 * The .npy header parser takes any bytes, and either explains a refusal or gives sound sizes.
 * ctest runs this under mutate.c. To run it under libFuzzer, from the project's root:
 *
 *     clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GNU_SOURCE \
 *         -I. tests/fuzz/npy_header.c mesh/io/npy_header.c rt/status.c -o build/fuzz_npy
 *     mkdir -p build/corpus && build/fuzz_npy -max_total_time=60 build/corpus tests/fuzz/npy
 */
#undef NDEBUG
#include <assert.h>
#include <string.h>

#include "mesh/io/npy_header.h"
#include "tests/fuzz/target.h"

static void check_sizes(mesh_npy_header header, size_t file_bytes)
{
    assert(header.data_offset > 0 && (size_t)header.data_offset <= file_bytes);
    assert(header.element_bytes == 2 || header.element_bytes == 4 || header.element_bytes == 8);
    assert(header.shape.dims == 1 || header.shape.dims == 2);
    int64_t rows = header.shape.sizes[0], cols = header.shape.dims == 2 ? header.shape.sizes[1] : 1;
    assert(rows >= 0 && cols >= 0 && header.data_bytes % header.element_bytes == 0);
    assert((__int128)rows * cols == header.data_bytes / header.element_bytes);
}

static void check_round_trip(mesh_npy_header header)
{
    char written[MESH_NPY_WRITTEN_HEADER];
    mesh_npy_format_header(header.element_bytes == 8 ? MESH_F64 : MESH_F32, header.shape, written);
    mesh_npy_header again;
    mesh_status status = mesh_npy_parse_header(written, sizeof written, &again);
    assert(status == MESH_OK && again.data_bytes == header.data_bytes);
    assert(!strcmp(mesh_npy_shape_text(again.shape).text, mesh_npy_shape_text(header.shape).text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    mesh_npy_header header;
    mesh_set_error("%s", "");
    mesh_status status = mesh_npy_parse_header((const char *)data, size, &header);
    if (status != MESH_OK) {
        assert(status == MESH_ERR_FILE && *mesh_error());
        return 0;
    }
    check_sizes(header, size);
    if (header.element_bytes > 2) check_round_trip(header); /* f16 is never written */
    return 0;
}
