/* Reads a part's rows into the order that a device wants, whichever way they are stored. */
#include <stdio.h>
#include <stdlib.h>

#include "mesh/lm/model.h"
#include "rt/util.h"

enum { LONG_SIDE = 4096, SHORT_SIDE = 32 }; /* of a piece, which stays in the cache */

/* `piece` counts the part's rows from `first`. */
static mesh_status read_piece(mesh_part part, int first, mesh_window piece, mesh_part_layout layout,
                              float *stored, float *out)
{
    mesh_window window = {part.first_row + first + piece.row, piece.col, piece.rows, piece.cols};
    mesh_status status = part.weights->read(
        part.weights, part.is_transposed ? mesh_window_transposed(window) : window, MESH_F32,
        stored);
    int64_t row_step = part.is_transposed ? 1 : piece.cols,
            col_step = part.is_transposed ? piece.rows : 1;
    for (int64_t i = 0; i < piece.rows && status == MESH_OK; i++) {
        int64_t row = piece.row + i, lane = row % layout.panel;
        float *to = out + (row - lane) * layout.pitch + piece.col * layout.panel + lane;
        for (int64_t j = 0; j < piece.cols; j++)
            to[j * layout.panel] = stored[i * row_step + j * col_step];
    }
    return status;
}

mesh_status mesh_part_read(mesh_part part, int first, int count, mesh_part_layout layout,
                           float *out)
{
    /* An odd multiple of a cache line, so that a transposed piece's rows share no cache set. */
    int64_t height = part.is_transposed ? LONG_SIDE / 4 - 16 : SHORT_SIDE,
            width = part.is_transposed ? SHORT_SIDE : LONG_SIDE;
    int64_t across = mesh_ceil_div(part.cols, width),
            pieces = across * mesh_ceil_div(count, height);
    mesh_status status = MESH_OK;
    char cause[MESH_ERROR_BYTES]; /* mesh_error() belongs to the thread that failed */

#pragma omp parallel num_threads(layout.threads) if (pieces > 1)
    {
        float *stored = malloc(height * width * sizeof *stored);
        mesh_status own = stored ? MESH_OK : mesh_out_of_memory();
#pragma omp for schedule(dynamic) nowait
        for (int64_t i = 0; i < pieces; i++) {
            mesh_window piece = {i / across * height, i % across * width, height, width};
            piece = mesh_window_overlap(piece, (mesh_window){0, 0, count, part.cols});
            if (own == MESH_OK) own = read_piece(part, first, piece, layout, stored, out);
        }
        free(stored);
#pragma omp critical
        if (own != MESH_OK) {
            status = own;
            snprintf(cause, sizeof cause, "%s", mesh_error());
        }
    }
    return status == MESH_OK ? MESH_OK : MESH_FAIL(status, "%s", cause);
}

mesh_status mesh_part_read_bias(mesh_part part, int first, int count, float *out)
{
    return part.bias->read(part.bias, (mesh_window){0, part.first_row + first, 1, count}, MESH_F32,
                           out);
}
