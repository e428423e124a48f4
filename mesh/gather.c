/* Bringing a sharded matrix to one rank, piece by piece: for the caller, or for a digest. */
#include <inttypes.h>

#include "mesh/exchange.h"
#include "rt/util.h"

enum { GATHER_TAG };

/* The window fits the mesh's piece buffer. After a failure the messages are still sent. */
static mesh_status gather_piece(const mesh_matrix *matrix, mesh_window piece, int root,
                                mesh_host_window to)
{
    mesh_ranks *mesh = matrix->mesh;
    mesh_exchange exchange = {mesh, matrix->info.type};
    mesh_window own = mesh_window_overlap(piece, matrix->share);
    mesh_status status = MESH_OK;
    if (mesh->rank == root) {
        for (int rank = 0; rank < mesh->size; rank++)
            if (rank != root)
                mesh_exchange_receive(&exchange, rank, GATHER_TAG, to,
                                      mesh_window_overlap(piece, mesh_matrix_share(matrix, rank)));
        if (!mesh_window_is_empty(own)) {
            int64_t offset = mesh_window_offset(to.window, to.ld, own);
            status = mesh_matrix_read(matrix, own, to.data + offset * mesh_type_size(exchange.type),
                                      to.ld);
        }
    } else {
        mesh_host_window from = {mesh_buffer_host(mesh->piece), own.cols, own};
        status = mesh_matrix_read(matrix, own, from.data, from.ld);
        mesh_exchange_send(&exchange, root, GATHER_TAG, from, own);
    }
    mesh_status sent = mesh_exchange_wait(&exchange);
    mesh_exchange_free(&exchange);
    return status == MESH_OK ? sent : status;
}

static mesh_status check_gather(const mesh_matrix *matrix, mesh_window window, int root, int64_t ld)
{
    const mesh_ranks *mesh = matrix->mesh;
    mesh_window whole = {0, 0, matrix->info.rows, matrix->info.cols};
    if (!mesh_window_contains(whole, window))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "the window is not within the matrix");
    if (root < 0 || root >= mesh->size)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "there is no rank %d", root);
    if (mesh->rank == root && ld < window.cols)
        return MESH_FAIL(MESH_ERR_ARGUMENT, "rows of %" PRId64 " cannot be %" PRId64 " apart",
                         window.cols, ld);
    return MESH_OK;
}

mesh_status mesh_matrix_gather(const mesh_matrix *matrix, mesh_window window, int root, void *host,
                               int64_t ld)
{
    mesh_ranks *mesh = matrix->mesh;
    mesh_status status =
        mesh_require_same(mesh,
                          "gather %" PRId64 " x %" PRId64 " at (%" PRId64 ", %" PRId64
                          ") of matrix %" PRId64 " on rank %d",
                          window.rows, window.cols, window.row, window.col, matrix->serial, root);
    if (status == MESH_OK) status = mesh_agree(mesh, check_gather(matrix, window, root, ld));
    if (status != MESH_OK) return status;

    int64_t limit = mesh_piece_limit(matrix->info.type);
    for (mesh_window piece = {0}; mesh_window_next(window, limit, &piece);)
        status = mesh_first_failure(
            status, gather_piece(matrix, piece, root, (mesh_host_window){host, ld, window}));
    return mesh_agree(mesh, status);
}

static mesh_status hash_pieces(const mesh_matrix *matrix, mesh_digest *digest)
{
    mesh_ranks *mesh = matrix->mesh;
    mesh_type type = matrix->info.type;
    mesh_hash hash = {0};
    mesh_status status = MESH_OK;
    mesh_window whole = {0, 0, matrix->info.rows, matrix->info.cols};
    for (mesh_window piece = {0}; mesh_window_next(whole, mesh_piece_limit(type), &piece);) {
        mesh_host_window to = {mesh_buffer_host(mesh->piece), piece.cols, piece};
        status = mesh_first_failure(status, gather_piece(matrix, piece, 0, to));
        if (mesh->rank == 0)
            mesh_hash_add(&hash, to.data, piece.rows * piece.cols * mesh_type_size(type));
    }
    return mesh_first_failure(status, mesh_hash_finish(&hash, digest));
}

mesh_status mesh_matrix_digest(const mesh_matrix *matrix, mesh_digest *digest_out)
{
    mesh_ranks *mesh = matrix->mesh;
    mesh_status status = mesh_require_same(mesh, "hash matrix %" PRId64, matrix->serial);
    if (status == MESH_OK) status = mesh_agree(mesh, hash_pieces(matrix, digest_out));
    if (status != MESH_OK) return status;
    return mesh_agree(mesh, mesh_broadcast(mesh, 0, digest_out, sizeof *digest_out));
}
