#include "mesh/io/npy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ref/scalar.h"
#include "rt/util.h"

enum {
    SHORT_RUN = 1024, /* bytes; reading such runs whole is quicker than a call for a part of each */
    RAW_BYTES = 1 << 18,
};

static mesh_status system_failure(void)
{
    return MESH_FAIL(MESH_ERR_FILE, "%s", strerror(errno));
}

/* A very long name is cut, so that the cause still fits the message. */
static mesh_status failure_of(const char *path, mesh_status status)
{
    return MESH_FAIL(status, "%.2048s: %s", path, mesh_error());
}

static mesh_status read_at(const mesh_npy *npy, char *to, int64_t bytes, int64_t offset)
{
    for (int64_t done = 0, got = 0; done < bytes; done += mesh_max(got, 0)) {
        got = pread(npy->file, to + done, bytes - done, offset + done);
        if (got == 0) return MESH_FAIL(MESH_ERR_FILE, "the file shrank while it was read");
        if (got < 0 && errno != EINTR) return system_failure();
    }
    return MESH_OK;
}

/* Elements that lie `pitch` apart from run to run, as the file has them. */
typedef struct raw_runs {
    char *data;
    mesh_window window; /* of the array as it is stored: transposed if in Fortran order */
    int64_t pitch;
} raw_runs;

static int64_t stored_cols(const mesh_npy *npy)
{
    return npy->source.by_columns ? npy->source.rows : npy->source.cols;
}

/* With the file's own pitch, one call reads all the runs and the gaps between them. */
static mesh_status read_runs(const mesh_npy *npy, raw_runs to)
{
    int64_t size = npy->header.element_bytes, ld = stored_cols(npy);
    int64_t first = npy->header.data_offset + (to.window.row * ld + to.window.col) * size;
    if (to.pitch == ld)
        return read_at(npy, to.data, ((to.window.rows - 1) * ld + to.window.cols) * size, first);

    mesh_status status = MESH_OK;
    for (int64_t i = 0; i < to.window.rows && status == MESH_OK; i++)
        status = read_at(npy, to.data + i * to.pitch * size, to.window.cols * size,
                         first + i * ld * size);
    return status;
}

MESH_FUNCTION double decode(const char *from, int size, bool is_big_endian)
{
    mesh_f64_bits wide = {0};
    memcpy(&wide.bits, from, size);
    if (is_big_endian) wide.bits = __builtin_bswap64(wide.bits) >> (64 - 8 * size);
    mesh_f32_bits narrow = {(uint32_t)wide.bits};
    return size == 8 ? wide.value : size == 4 ? narrow.value : mesh_widen_f16((uint16_t)wide.bits);
}

/* `size` is a constant. Tiles keep both sides in the cache when the runs become columns. */
MESH_FUNCTION void convert(const mesh_npy *npy, int size, raw_runs from, mesh_type type, void *to,
                           int64_t run_step, int64_t element_step)
{
    bool is_big_endian = npy->header.is_big_endian;
    int64_t tile = element_step == 1 ? from.window.cols : 8;
    for (int64_t first = 0; first < from.window.cols; first += tile) {
        int64_t end = mesh_min(first + tile, from.window.cols);
        for (int64_t i = 0; i < from.window.rows; i++)
            for (int64_t j = first; j < end; j++) {
                double value = decode(from.data + (i * from.pitch + j) * size, size, is_big_endian);
                if (type == MESH_F64)
                    ((double *)to)[i * run_step + j * element_step] = value;
                else
                    ((float *)to)[i * run_step + j * element_step] = (float)value;
            }
    }
}

static mesh_status read_converting(const mesh_npy *npy, mesh_window stored, bool reads_gaps,
                                   mesh_type type, char *out)
{
    int size = npy->header.element_bytes;
    int64_t run_step = npy->source.by_columns ? 1 : stored.cols;
    int64_t element_step = npy->source.by_columns ? stored.rows : 1;
    int64_t limit = RAW_BYTES / size;
    if (reads_gaps) limit = limit / stored_cols(npy) * stored.cols;
    raw_runs raw = {malloc(RAW_BYTES)};
    mesh_status status = raw.data ? MESH_OK : mesh_out_of_memory();

    fenv_t callers = mesh_enter_ieee(); /* or widening may flush a subnormal */
    while (status == MESH_OK && mesh_window_next(stored, limit, &raw.window)) {
        raw.pitch = reads_gaps ? stored_cols(npy) : raw.window.cols;
        status = read_runs(npy, raw);
        int64_t at =
            (raw.window.row - stored.row) * run_step + (raw.window.col - stored.col) * element_step;
        void *to = out + at * mesh_type_size(type);
        if (status == MESH_OK && size == 2) convert(npy, 2, raw, type, to, run_step, element_step);
        if (status == MESH_OK && size == 4) convert(npy, 4, raw, type, to, run_step, element_step);
        if (status == MESH_OK && size == 8) convert(npy, 8, raw, type, to, run_step, element_step);
    }
    fesetenv(&callers);
    free(raw.data);
    return status;
}

static mesh_status read_elements(const mesh_npy *npy, mesh_window window, mesh_type type, void *out)
{
    int64_t size = npy->header.element_bytes, ld = stored_cols(npy);
    if (size > (int64_t)mesh_type_size(type))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "it holds f64, which an f32 matrix would round");
    if (mesh_window_is_empty(window)) return MESH_OK;

    mesh_window stored = npy->source.by_columns ? mesh_window_transposed(window) : window;
    bool reads_gaps = stored.cols < ld && ld * size <= SHORT_RUN;
    bool is_as_wanted = size == (int64_t)mesh_type_size(type) && !npy->header.is_big_endian &&
                        !npy->source.by_columns;
    if (is_as_wanted && !reads_gaps) return read_runs(npy, (raw_runs){out, stored, stored.cols});
    return read_converting(npy, stored, reads_gaps, type, out);
}

static mesh_status read_window(const mesh_source *source, mesh_window window, mesh_type type,
                               void *out)
{
    const mesh_npy *npy = (const mesh_npy *)source;
    mesh_status status = read_elements(npy, window, type, out);
    return status == MESH_OK ? status : failure_of(npy->path, status);
}

static mesh_status read_header(mesh_npy *npy, int64_t file_bytes)
{
    char prefix[MESH_NPY_PREFIX];
    size_t size = mesh_min(file_bytes, sizeof prefix), header_size = 0;
    mesh_status status = read_at(npy, prefix, (int64_t)size, 0);
    if (status == MESH_OK) status = mesh_npy_header_size(prefix, size, &header_size);
    if (status != MESH_OK) return status;

    size = mesh_min(file_bytes, mesh_max((int64_t)header_size, sizeof prefix));
    char *start = malloc(size);
    status = start ? read_at(npy, start, (int64_t)size, 0) : mesh_out_of_memory();
    if (status == MESH_OK) status = mesh_npy_parse_header(start, size, &npy->header);
    free(start);
    return status;
}

static mesh_status open_file(mesh_npy *npy, mesh_vector_form form)
{
    struct stat about;
    npy->file = open(npy->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not hang it */
    if (npy->file < 0 || fstat(npy->file, &about) != 0) return system_failure();
    if (!S_ISREG(about.st_mode))
        return MESH_FAIL(MESH_ERR_FILE, "this is %s, and not a regular file",
                         S_ISDIR(about.st_mode) ? "a directory" : "a pipe or a device");
    mesh_status status = read_header(npy, about.st_size);
    if (status != MESH_OK) return status;

    mesh_npy_header header = npy->header;
    if (about.st_size - header.data_offset < header.data_bytes)
        return MESH_FAIL(MESH_ERR_FILE,
                         "the file is cut short: shape %s needs %" PRId64
                         " bytes of data, and it has %" PRId64,
                         mesh_npy_shape_text(header.shape).text, header.data_bytes,
                         (int64_t)about.st_size - header.data_offset);

    const int64_t *sizes = header.shape.sizes;
    bool is_row = header.shape.dims == 1 && form == MESH_AS_ROW;
    int64_t rows = is_row ? 1 : sizes[0], cols = is_row ? sizes[0] : 1;
    if (header.shape.dims == 2) cols = sizes[1];
    npy->source =
        (mesh_source){rows, cols, header.is_fortran_order && rows > 1 && cols > 1, read_window};
    return MESH_OK;
}

mesh_status mesh_npy_open(const char *path, mesh_vector_form form, mesh_npy **npy_out)
{
    mesh_npy *npy = malloc(sizeof *npy);
    if (!npy) return mesh_out_of_memory();
    *npy = (mesh_npy){.path = strdup(path), .file = -1};
    mesh_status status = npy->path ? open_file(npy, form) : mesh_out_of_memory();
    if (status != MESH_OK) {
        mesh_npy_close(npy);
        return failure_of(path, status);
    }
    *npy_out = npy;
    return MESH_OK;
}

void mesh_npy_close(mesh_npy *npy)
{
    if (!npy) return;
    if (npy->file >= 0) close(npy->file);
    free(npy->path);
    free(npy);
}
