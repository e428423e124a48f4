#include "mesh/io/array_file.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "mesh/io/file.h"
#include "ref/scalar.h"
#include "rt/util.h"

enum {
    SHORT_RUN = 1024, /* bytes; reading such runs whole is quicker than a call for a part of each */
    RAW_BYTES = 1 << 18,
};

/* Elements that lie `pitch` apart from run to run, as the file has them. */
typedef struct raw_runs {
    char *data;
    mesh_window window; /* of the array as it is stored: transposed if by columns */
    int64_t pitch;
} raw_runs;

/* Where element j of run i goes: data[i * run_step + j * element_step]. */
typedef struct destination {
    void *data;
    mesh_type type;
    int64_t run_step, element_step;
} destination;

/* With the file's own pitch `ld`, one call reads all the runs and the gaps between them. */
static mesh_status read_runs(const mesh_array_file *array, int64_t ld, raw_runs to)
{
    int64_t size = mesh_encoding_bytes(array->encoding);
    int64_t first = array->offset + (to.window.row * ld + to.window.col) * size;
    if (to.pitch == ld)
        return mesh_file_read(array->file, to.data,
                              ((to.window.rows - 1) * ld + to.window.cols) * size, first);

    mesh_status status = MESH_OK;
    for (int64_t i = 0; i < to.window.rows && status == MESH_OK; i++)
        status = mesh_file_read(array->file, to.data + i * to.pitch * size, to.window.cols * size,
                                first + i * ld * size);
    return status;
}

/* Widening by arithmetic would take longer than reading the file. */
static float wide_f16[UINT16_MAX + 1];
static pthread_once_t wide_f16_once = PTHREAD_ONCE_INIT;

static void fill_wide_f16(void)
{
    for (int bits = 0; bits <= UINT16_MAX; bits++)
        wide_f16[bits] = mesh_widen_f16(bits);
}

MESH_FUNCTION float widen_half(mesh_encoding encoding, uint16_t bits)
{
    mesh_f32_bits upper_half = {(uint32_t)bits << 16};
    return encoding == MESH_STORED_BF16 ? upper_half.value : wide_f16[bits];
}

MESH_FUNCTION double decode(const char *from, mesh_encoding encoding, bool is_big_endian)
{
    int size = mesh_encoding_bytes(encoding);
    mesh_f64_bits wide = {0};
    memcpy(&wide.bits, from, size);
    if (is_big_endian) wide.bits = __builtin_bswap64(wide.bits) >> (64 - 8 * size);
    mesh_f32_bits narrow = {(uint32_t)wide.bits};
    return size == 8 ? wide.value : size == 4 ? narrow.value : widen_half(encoding, wide.bits);
}

/* Tiles keep both sides in the cache when the runs become columns. */
MESH_FUNCTION void convert_any(mesh_encoding encoding, bool is_big_endian, raw_runs from,
                               destination to)
{
    int64_t size = mesh_encoding_bytes(encoding);
    int64_t tile = to.element_step == 1 ? from.window.cols : 8;
    for (int64_t first = 0; first < from.window.cols; first += tile) {
        int64_t end = mesh_min(first + tile, from.window.cols);
        for (int64_t i = 0; i < from.window.rows; i++)
            for (int64_t j = first; j < end; j++) {
                int64_t at = i * to.run_step + j * to.element_step;
                double x = decode(from.data + (i * from.pitch + j) * size, encoding, is_big_endian);
                if (to.type == MESH_F64)
                    ((double *)to.data)[at] = x;
                else
                    ((float *)to.data)[at] = (float)x;
            }
    }
}

/* A model's 16-bit weights take this way, which is plain enough for vectors. */
MESH_FUNCTION void convert_halves(mesh_encoding encoding, raw_runs from, destination to)
{
    for (int64_t i = 0; i < from.window.rows; i++) {
        const uint16_t *halves = (const uint16_t *)from.data + i * from.pitch;
        float *floats = (float *)to.data + i * to.run_step;
#pragma omp simd
        for (int64_t j = 0; j < from.window.cols; j++)
            floats[j] = widen_half(encoding, halves[j]);
    }
}

MESH_FUNCTION void convert_from(mesh_encoding encoding, bool is_big_endian, raw_runs from,
                                destination to)
{
    bool is_plain = to.type == MESH_F32 && to.element_step == 1 && !is_big_endian;
    if (mesh_encoding_bytes(encoding) == 2 && is_plain)
        convert_halves(encoding, from, to);
    else
        convert_any(encoding, is_big_endian, from, to);
}

/* Passing each encoding as a constant gives it loops of its own. */
static void convert(const mesh_array_file *array, raw_runs from, destination to)
{
    bool swaps = array->is_big_endian;
    if (array->encoding == MESH_STORED_F16) pthread_once(&wide_f16_once, fill_wide_f16);
    if (array->encoding == MESH_STORED_F16) convert_from(MESH_STORED_F16, swaps, from, to);
    if (array->encoding == MESH_STORED_BF16) convert_from(MESH_STORED_BF16, swaps, from, to);
    if (array->encoding == MESH_STORED_F32) convert_from(MESH_STORED_F32, swaps, from, to);
    if (array->encoding == MESH_STORED_F64) convert_from(MESH_STORED_F64, swaps, from, to);
}

static mesh_status read_converting(const mesh_array_file *array, int64_t ld, mesh_window stored,
                                   bool reads_gaps, destination whole)
{
    int64_t limit = RAW_BYTES / mesh_encoding_bytes(array->encoding);
    if (reads_gaps) limit = limit / ld * stored.cols;
    raw_runs raw = {malloc(RAW_BYTES)};
    mesh_status status = raw.data ? MESH_OK : mesh_out_of_memory();

    fenv_t callers = mesh_enter_ieee(); /* or widening may flush a subnormal */
    while (status == MESH_OK && mesh_window_next(stored, limit, &raw.window)) {
        raw.pitch = reads_gaps ? ld : raw.window.cols;
        status = read_runs(array, ld, raw);
        int64_t at = (raw.window.row - stored.row) * whole.run_step +
                     (raw.window.col - stored.col) * whole.element_step;
        destination piece = whole;
        piece.data = (char *)whole.data + at * mesh_type_size(whole.type);
        if (status == MESH_OK) convert(array, raw, piece);
    }
    fesetenv(&callers);
    free(raw.data);
    return status;
}

mesh_status mesh_array_file_read(const mesh_array_file *array, const mesh_source *source,
                                 mesh_window window, mesh_type type, void *out)
{
    int64_t size = mesh_encoding_bytes(array->encoding);
    if (size > (int64_t)mesh_type_size(type))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "it holds f64, which an f32 matrix would round");
    if (mesh_window_is_empty(window)) return MESH_OK;
    if (!mesh_window_contains((mesh_window){0, 0, source->rows, source->cols}, window))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "the window reaches outside the array");

    bool by_columns = source->by_columns;
    mesh_window stored = by_columns ? mesh_window_transposed(window) : window;
    int64_t ld = by_columns ? source->rows : source->cols;
    bool reads_gaps = stored.cols < ld && ld * size <= SHORT_RUN;
    bool is_as_wanted =
        size == (int64_t)mesh_type_size(type) && !array->is_big_endian && !by_columns;
    if (is_as_wanted && !reads_gaps)
        return read_runs(array, ld, (raw_runs){out, stored, stored.cols});

    destination to = {out, type, by_columns ? 1 : window.cols, by_columns ? window.cols : 1};
    return read_converting(array, ld, stored, reads_gaps, to);
}
