#include "mesh/exchange.h"

#include <sched.h>
#include <stdlib.h>

#include "rt/util.h"

enum { MESSAGE_ELEMENTS = 1 << 27 }; /* MPI counts in int, so a message stays under 2 GiB */

static MPI_Request *new_request(mesh_exchange *exchange)
{
    if (exchange->count == exchange->room) {
        int room = 2 * exchange->room + 16;
        MPI_Request *requests = reallocarray(exchange->requests, room, sizeof(MPI_Request));
        if (!requests) return NULL;
        exchange->requests = requests;
        exchange->room = room;
    }
    exchange->requests[exchange->count] = MPI_REQUEST_NULL;
    return &exchange->requests[exchange->count++];
}

static mesh_status post_piece(mesh_exchange *exchange, bool is_send, int peer, int tag,
                              mesh_host_window host, mesh_window piece)
{
    MPI_Request *request = new_request(exchange);
    if (!request) return mesh_out_of_memory();
    int64_t size = (int64_t)mesh_type_size(exchange->type);
    char *data = host.data + mesh_window_offset(host.window, host.ld, piece) * size;
    MPI_Comm comm = exchange->mesh->comm;

    MPI_Datatype rows = MPI_DATATYPE_NULL;
    int error = MPI_Type_create_hvector((int)piece.rows, (int)(piece.cols * size), host.ld * size,
                                        MPI_BYTE, &rows);
    if (error) return mesh_check_mpi(error);
    error = MPI_Type_commit(&rows);
    if (!error)
        error = is_send ? MPI_Isend(data, 1, rows, peer, tag, comm, request)
                        : MPI_Irecv(data, 1, rows, peer, tag, comm, request);
    MPI_Type_free(&rows); /* MPI keeps it until the message is complete */
    return mesh_check_mpi(error);
}

static void post(mesh_exchange *exchange, bool is_send, int peer, int tag, mesh_host_window host,
                 mesh_window window)
{
    window = mesh_window_overlap(window, host.window);
    for (mesh_window piece = {0}; mesh_window_next(window, MESSAGE_ELEMENTS, &piece);) {
        mesh_status status = post_piece(exchange, is_send, peer, tag, host, piece);
        if (status != MESH_OK) exchange->status = status;
    }
}

void mesh_exchange_send(mesh_exchange *exchange, int to, int tag, mesh_host_window host,
                        mesh_window window)
{
    post(exchange, true, to, tag, host, window);
}

void mesh_exchange_receive(mesh_exchange *exchange, int from, int tag, mesh_host_window host,
                           mesh_window window)
{
    post(exchange, false, from, tag, host, window);
}

void mesh_exchange_collect(mesh_exchange *exchange, const mesh_matrix *matrix, int tag,
                           mesh_host_window host, mesh_window window)
{
    for (int rank = 0; rank < exchange->mesh->size; rank++)
        post(exchange, false, rank, tag, host,
             mesh_window_overlap(window, mesh_matrix_share(matrix, rank)));
}

bool mesh_exchange_test(mesh_exchange *exchange)
{
    if (exchange->count == 0) return true;
    int done = 0,
        error = MPI_Testall(exchange->count, exchange->requests, &done, MPI_STATUSES_IGNORE);
    if (error) exchange->status = mesh_check_mpi(error);
    if (error || done) exchange->count = 0;
    return exchange->count == 0;
}

mesh_status mesh_exchange_wait(mesh_exchange *exchange)
{
    while (!mesh_exchange_test(exchange))
        sched_yield();
    return exchange->status;
}

void mesh_exchange_free(mesh_exchange *exchange)
{
    free(exchange->requests);
}

mesh_status mesh_matrix_on_host(const mesh_matrix *matrix, mesh_window window, mesh_buffer *outbox,
                                mesh_host_window *host_out)
{
    char *in_place = mesh_buffer_host(matrix->view.buffer);
    mesh_window part = mesh_window_overlap(window, matrix->share);
    if (in_place) {
        *host_out = (mesh_host_window){in_place, matrix->view.ld, matrix->share};
        return MESH_OK;
    }
    *host_out = (mesh_host_window){mesh_buffer_host(outbox), part.cols, part};
    mesh_copy copy =
        mesh_window_copy(matrix->info.type, matrix->share, matrix->view.ld, part, part.cols);
    copy.stream = MESH_STREAM_SIDE;
    return mesh_buffer_read(matrix->view.buffer, copy, host_out->data);
}
