/* Making a sharded matrix, and moving a rank's own share. */
#include "mesh/layout.h"

#include <inttypes.h>
#include <stdlib.h>

#include "rt/util.h"

static mesh_status check_info(const mesh_ranks *mesh, mesh_matrix_info info)
{
    if (info.type != MESH_F32 && info.type != MESH_F64)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "%d is not an element type", (int)info.type);
    if (info.rows < 0 || info.cols < 0 || info.cols > MESH_MAX_ELEMENTS ||
        info.rows > MESH_MAX_ELEMENTS / mesh_max(info.cols, 1))
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "a matrix cannot be %" PRId64 " x %" PRId64 ": the limit is 2^56 elements",
                         info.rows, info.cols);
    mesh_grid grid = info.grid;
    if ((grid.rows || grid.cols) && (grid.rows < 1 || (int64_t)grid.rows * grid.cols != mesh->size))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "grid %dx%d is impossible: the job has %d rank%s",
                         grid.rows, grid.cols, mesh->size, mesh->size == 1 ? "" : "s");
    return MESH_OK;
}

static mesh_matrix *lay_out(mesh_ranks *mesh, mesh_matrix_info info)
{
    if (info.grid.rows == 0) info.grid = mesh_pick_grid(mesh, info.rows, info.cols, info.grid);
    size_t cuts = (size_t)info.grid.rows + info.grid.cols + 2;
    mesh_matrix *matrix = calloc(1, sizeof *matrix + cuts * sizeof *matrix->cuts);
    if (!matrix) return NULL;
    matrix->mesh = mesh;
    matrix->info = info;
    mesh_cut_shares(mesh, info, matrix->cuts);
    matrix->share = mesh_matrix_share(matrix, mesh->rank);
    matrix->view.ld = mesh_padded_ld(matrix->share.cols);
    return matrix;
}

static mesh_status allocate(mesh_matrix *matrix)
{
    mesh_ranks *mesh = matrix->mesh;
    mesh_window share = matrix->share;
    size_t bytes =
        share.cols ? share.rows * matrix->view.ld * mesh_type_size(matrix->info.type) : 0;
    bool is_on_host = !mesh_device_describe(mesh->device)->is_gpu;
    mesh_status status = mesh_node_has_room(mesh, is_on_host ? (double)bytes : 0);
    if (status != MESH_OK) return status;
    return mesh_agree(
        mesh, mesh_buffer_create(mesh->device, MESH_MEMORY_DEVICE, bytes, &matrix->view.buffer));
}

mesh_status mesh_matrix_create(mesh_ranks *mesh, mesh_matrix_info info, mesh_matrix **matrix_out)
{
    mesh_status status =
        mesh_require_same(mesh, "a matrix of %" PRId64 " x %" PRId64 " %s on grid %dx%d", info.rows,
                          info.cols, mesh_type_name(info.type), info.grid.rows, info.grid.cols);
    if (status != MESH_OK) return status;

    status = check_info(mesh, info);
    mesh_matrix *matrix = status == MESH_OK ? lay_out(mesh, info) : NULL;
    status = mesh_agree(mesh, status == MESH_OK && !matrix ? mesh_out_of_memory() : status);
    if (status == MESH_OK && matrix) status = allocate(matrix);
    if (status != MESH_OK || !matrix) {
        mesh_matrix_free(matrix);
        return status;
    }
    matrix->serial = ++mesh->matrices_made;
    *matrix_out = matrix;
    return MESH_OK;
}

void mesh_matrix_free(mesh_matrix *matrix)
{
    if (matrix) mesh_buffer_free(matrix->view.buffer);
    free(matrix);
}

const mesh_matrix_info *mesh_matrix_describe(const mesh_matrix *matrix)
{
    return &matrix->info;
}

mesh_view mesh_matrix_view(const mesh_matrix *matrix)
{
    return matrix->view;
}

static mesh_status own_copy(const mesh_matrix *matrix, mesh_window window, int64_t ld,
                            mesh_copy *copy)
{
    *copy = (mesh_copy){0};
    if (mesh_window_is_empty(window)) return MESH_OK;
    if (!mesh_window_contains(matrix->share, window))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "the window is not within the share of rank %d",
                         matrix->mesh->rank);
    if (ld < window.cols)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "rows of %" PRId64 " cannot be %" PRId64 " apart",
                         window.cols, ld);
    *copy = mesh_window_copy(matrix->info.type, matrix->share, matrix->view.ld, window, ld);
    return MESH_OK;
}

mesh_status mesh_matrix_write(mesh_matrix *matrix, mesh_window window, const void *host, int64_t ld)
{
    mesh_copy copy;
    mesh_status status = own_copy(matrix, window, ld, &copy);
    return status == MESH_OK ? mesh_buffer_write(matrix->view.buffer, copy, host) : status;
}

mesh_status mesh_matrix_read(const mesh_matrix *matrix, mesh_window window, void *host, int64_t ld)
{
    mesh_copy copy;
    mesh_status status = own_copy(matrix, window, ld, &copy);
    return status == MESH_OK ? mesh_buffer_read(matrix->view.buffer, copy, host) : status;
}

static mesh_status fill_share(mesh_matrix *matrix, const mesh_source *source)
{
    mesh_matrix_info info = matrix->info;
    if (source->rows != info.rows || source->cols != info.cols)
        return MESH_FAIL(MESH_ERR_ARGUMENT,
                         "a source of %" PRId64 " x %" PRId64 " cannot fill a matrix of %" PRId64
                         " x %" PRId64,
                         source->rows, source->cols, info.rows, info.cols);
    mesh_window share = matrix->share, strip = share;
    if (mesh_window_is_empty(share)) return MESH_OK;

    /* Narrow strips give a source that is stored by columns long runs too. */
    const int64_t narrow = 256, limit = mesh_piece_limit(info.type);
    int64_t width = source->by_columns ? mesh_max(narrow, limit / share.rows) : share.cols;
    void *host = mesh_buffer_host(matrix->mesh->piece);
    mesh_status status = MESH_OK;
    for (; strip.col < share.col + share.cols && status == MESH_OK; strip.col += width) {
        strip.cols = mesh_min(width, share.col + share.cols - strip.col);
        for (mesh_window piece = {0};
             status == MESH_OK && mesh_window_next(strip, limit, &piece);) {
            status = source->read(source, piece, info.type, host);
            if (status == MESH_OK) status = mesh_matrix_write(matrix, piece, host, piece.cols);
        }
    }
    return status;
}

mesh_status mesh_matrix_fill(mesh_matrix *matrix, const mesh_source *source)
{
    return mesh_agree(matrix->mesh, fill_share(matrix, source));
}
