#include "mesh/io/npy.h"

#include "mesh/layout.h"
#include "rt/util.h"

int64_t mesh_npy_file_bytes(const mesh_matrix *matrix)
{
    mesh_matrix_info info = matrix->info;
    return MESH_NPY_WRITTEN_HEADER + info.rows * info.cols * (int64_t)mesh_type_size(info.type);
}

static mesh_status write_piece(mesh_draft *draft, const mesh_matrix *matrix, mesh_window piece)
{
    char *host = mesh_buffer_host(matrix->mesh->piece);
    mesh_status status = mesh_matrix_read(matrix, piece, host, piece.cols);

    int64_t size = (int64_t)mesh_type_size(matrix->info.type), ld = matrix->info.cols;
    int64_t rows_at_once = piece.cols == ld ? piece.rows : 1;
    for (int64_t i = 0; i < piece.rows && status == MESH_OK; i += rows_at_once)
        status = mesh_draft_write(
            draft, MESH_NPY_WRITTEN_HEADER + ((piece.row + i) * ld + piece.col) * size,
            host + i * piece.cols * size, rows_at_once * piece.cols * size);
    return status;
}

static mesh_status write_share(mesh_draft *draft, const mesh_matrix *matrix, mesh_npy_shape shape)
{
    mesh_matrix_info info = matrix->info;
    int64_t elements = 1;
    bool fits = shape.dims >= 0 && shape.dims <= MESH_COUNT(shape.sizes);
    for (int i = 0; fits && i < shape.dims; i++)
        fits = shape.sizes[i] >= 0 && !__builtin_mul_overflow(elements, shape.sizes[i], &elements);
    if (!fits || elements != info.rows * info.cols)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "the shape to save does not fit the matrix");

    char header[MESH_NPY_WRITTEN_HEADER];
    mesh_npy_format_header(info.type, shape, header);
    mesh_status status =
        matrix->mesh->rank == 0 ? mesh_draft_write(draft, 0, header, sizeof header) : MESH_OK;
    for (mesh_window piece = {0};
         status == MESH_OK && mesh_window_next(matrix->share, mesh_piece_limit(info.type), &piece);)
        status = write_piece(draft, matrix, piece);
    return status;
}

mesh_status mesh_npy_write(mesh_draft *draft, const mesh_matrix *matrix, mesh_npy_shape shape)
{
    return mesh_agree(matrix->mesh, write_share(draft, matrix, shape));
}

mesh_status mesh_npy_save(const char *path, const mesh_matrix *matrix)
{
    mesh_draft *draft = NULL;
    mesh_npy_shape shape = {2, {matrix->info.rows, matrix->info.cols}};
    mesh_status status = mesh_draft_open(matrix->mesh, path, mesh_npy_file_bytes(matrix), &draft);
    if (status == MESH_OK) status = mesh_npy_write(draft, matrix, shape);
    if (status == MESH_OK) status = mesh_draft_commit(draft);
    mesh_draft_close(draft);
    return status;
}
