/* Small collective steps, and agreement on errors. */
#include "mesh/ranks.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rt/host.h"
#include "rt/util.h"

mesh_status mesh_check_mpi(int error)
{
    if (error == MPI_SUCCESS) return MESH_OK;
    char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    MPI_Error_string(error, text, &length);
    return MESH_FAIL(MESH_ERR_COMM, "MPI failed: %s", text);
}

/* MPI's own wait spins, and would take a core from the rank that is being waited for. */
static mesh_status await(int error, MPI_Request *request)
{
    static const struct timespec nap = {.tv_nsec = 200000};
    double patience = mesh_seconds() + 0.02;
    for (int done = 0; !error && !(error = MPI_Test(request, &done, MPI_STATUS_IGNORE)) && !done;)
        if (mesh_seconds() < patience)
            sched_yield();
        else
            nanosleep(&nap, NULL);
    return mesh_check_mpi(error);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test completes. */
static mesh_status reduce(MPI_Comm comm, int64_t *values, int count, MPI_Op operation)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (comm == MPI_COMM_NULL) return MESH_OK;
    return await(
        MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, operation, comm, &request),
        &request);
}

mesh_status mesh_broadcast(mesh_ranks *mesh, int root, void *data, size_t bytes)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (mesh->comm == MPI_COMM_NULL) return MESH_OK;
    return await(MPI_Ibcast(data, (int)bytes, MPI_BYTE, root, mesh->comm, &request), &request);
}

mesh_status mesh_allgather(MPI_Comm comm, const void *mine, size_t bytes, void *all)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (comm != MPI_COMM_NULL)
        return await(
            MPI_Iallgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, comm, &request),
            &request);
    memcpy(all, mine, bytes);
    return MESH_OK;
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

mesh_status mesh_least(mesh_ranks *mesh, int64_t *values, int count)
{
    return reduce(mesh->comm, values, count, MPI_MIN);
}

mesh_status mesh_node_has_room(mesh_ranks *mesh, double bytes)
{
    int64_t kibibytes = bytes < 0x1p60 ? (int64_t)(bytes / 1024) : (int64_t)1 << 50;
    mesh_status status = reduce(mesh->node, &kibibytes, 1, MPI_SUM);
    if (status == MESH_OK) status = mesh_host_has_room(1024 * (double)kibibytes);
    return mesh_agree(mesh, status);
}

mesh_status mesh_require_room(mesh_ranks *mesh, double bytes)
{
    double total = 0;
    for (int rank = 0; rank < mesh->size; rank++)
        total += mesh->info[rank].weight;
    const mesh_rank_info *own = &mesh->info[mesh->rank];
    return mesh_node_has_room(mesh, own->device.is_gpu ? 0 : bytes * (own->weight / total));
}

typedef struct verdict {
    mesh_status status;
    char host[sizeof((mesh_rank_info *)0)->host], cause[MESH_ERROR_BYTES];
} verdict;

mesh_status mesh_agree(mesh_ranks *mesh, mesh_status status)
{
    if (mesh->size == 1) return status;
    int64_t first = status == MESH_OK ? mesh->size : mesh->rank;
    mesh_status talk = mesh_least(mesh, &first, 1);
    if (talk != MESH_OK || first == mesh->size) return talk;

    verdict theirs = {status};
    gethostname(theirs.host, sizeof theirs.host - 1);
    snprintf(theirs.cause, sizeof theirs.cause, "%s", mesh_error());
    talk = mesh_broadcast(mesh, (int)first, &theirs, sizeof theirs);
    int64_t alike = status == theirs.status && !strcmp(theirs.cause, mesh_error());
    if (talk == MESH_OK) talk = mesh_least(mesh, &alike, 1);
    if (talk != MESH_OK) return talk;
    if (alike) return status;
    return MESH_FAIL(theirs.status, "rank %d on %s: %s", (int)first, theirs.host, theirs.cause);
}

static mesh_status compare_texts(mesh_ranks *mesh, const char *text)
{
    int64_t own = (int64_t)(mesh_fingerprint(0, text, strlen(text)) >> 1), range[] = {own, -own};
    mesh_status status = mesh_least(mesh, range, 2);
    if (status != MESH_OK || range[0] == -range[1]) return status;

    struct {
        int64_t fingerprint;
        char text[MESH_ERROR_BYTES / 2];
    } first = {own};
    snprintf(first.text, sizeof first.text, "%.*s", (int)sizeof first.text - 1, text);
    status = mesh_broadcast(mesh, 0, &first, sizeof first);
    if (status == MESH_OK && own != first.fingerprint)
        status =
            MESH_FAIL(MESH_ERR_ARGUMENT, "the ranks differ: it was given \"%s\", and rank 0 \"%s\"",
                      text, first.text);
    return mesh_agree(mesh, status);
}

mesh_status mesh_require_same(mesh_ranks *mesh, const char *format, ...)
{
    if (mesh->size == 1) return MESH_OK;
    char text[4 * MESH_ERROR_BYTES]; /* holds three paths */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return compare_texts(mesh, text);
}
