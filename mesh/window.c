#include "mesh/window.h"

#include "rt/util.h"

bool mesh_window_is_empty(mesh_window window)
{
    return window.rows <= 0 || window.cols <= 0;
}

bool mesh_window_contains(mesh_window outer, mesh_window inner)
{
    return inner.row >= outer.row && inner.rows <= outer.rows - (inner.row - outer.row) &&
           inner.col >= outer.col && inner.cols <= outer.cols - (inner.col - outer.col);
}

mesh_window mesh_window_overlap(mesh_window a, mesh_window b)
{
    int64_t row = mesh_max(a.row, b.row), col = mesh_max(a.col, b.col);
    return (mesh_window){row, col, mesh_max(0, mesh_min(a.row + a.rows, b.row + b.rows) - row),
                         mesh_max(0, mesh_min(a.col + a.cols, b.col + b.cols) - col)};
}

mesh_window mesh_window_transposed(mesh_window window)
{
    return (mesh_window){window.col, window.row, window.cols, window.rows};
}

int64_t mesh_window_offset(mesh_window outer, int64_t ld, mesh_window inner)
{
    return (inner.row - outer.row) * ld + (inner.col - outer.col);
}

bool mesh_window_next(mesh_window whole, int64_t limit, mesh_window *piece)
{
    if (mesh_window_is_empty(whole)) return false;
    int64_t row = whole.row, col = whole.col;
    if (!mesh_window_is_empty(*piece)) {
        bool ends_row = piece->col + piece->cols == whole.col + whole.cols;
        row = piece->row + (ends_row ? piece->rows : 0);
        col = ends_row ? whole.col : piece->col + piece->cols;
    }
    mesh_window largest = {row, col, mesh_max(1, limit / whole.cols), limit};
    *piece = mesh_window_overlap(whole, largest);
    return !mesh_window_is_empty(*piece);
}
