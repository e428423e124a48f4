/*
 * MPI waits for ever on a rank that has stopped or lost its link. So each rank has a thread that
 * beats to the next rank and listens to the one before. A slow rank still beats.
 */
#include "mesh/ranks.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#include "rt/util.h"

enum { BEAT, FAREWELL };
enum { BEATS_PER_TIMEOUT = 10 };

struct mesh_watch {
    MPI_Comm comm;
    int next, previous;
    double timeout;
    void (*on_silence)(const char *message);
    char message[256];
    sem_t stop;
    pthread_t thread;
    bool is_running;
};

/* An empty message is buffered, so neither call waits for the other rank. */
static void tell_next(const mesh_watch *watch, int tag)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (!MPI_Isend(NULL, 0, MPI_BYTE, watch->next, tag, watch->comm, &request))
        MPI_Request_free(&request); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

/* Returns the tag of the latest message that has come, or -1. */
static int listen_to_previous(const mesh_watch *watch)
{
    int heard = -1;
    /* A probe that finds nothing may only then take in what has arrived, so it tries twice. */
    for (int misses = 0; misses < 2;) {
        int found = 0;
        MPI_Status message;
        MPI_Iprobe(watch->previous, MPI_ANY_TAG, watch->comm, &found, &message);
        misses += !found;
        if (found && !MPI_Recv(NULL, 0, MPI_BYTE, watch->previous, message.MPI_TAG, watch->comm,
                               MPI_STATUS_IGNORE))
            heard = message.MPI_TAG;
    }
    return heard;
}

/* Returns whether the watch was told to stop meanwhile. */
static bool pause_for(mesh_watch *watch, double seconds)
{
    double end = mesh_seconds() + seconds;
    struct timespec deadline = {(time_t)end, (long)(1e9 * (end - floor(end)))};
    return sem_clockwait(&watch->stop, CLOCK_MONOTONIC, &deadline) == 0;
}

static void *keep_watch(void *argument)
{
    mesh_watch *watch = argument;
    /* Silence is counted in pauses and not by the clock, so a suspended job resumes unharmed. */
    double pause = fmin(watch->timeout / BEATS_PER_TIMEOUT, 1), silence = 0;
    bool is_leaving = false, previous_has_left = false;
    while (!is_leaving || !previous_has_left) {
        if (!is_leaving) tell_next(watch, BEAT);
        if (pause_for(watch, pause)) {
            tell_next(watch, FAREWELL);
            is_leaving = true;
            pause = 1e-4;
        }
        int heard = listen_to_previous(watch);
        previous_has_left |= heard == FAREWELL;
        silence = heard >= 0 || previous_has_left ? 0 : silence + pause;
        if (silence > watch->timeout) {
            watch->on_silence(watch->message);
            silence = 0;
        }
    }
    return NULL;
}

static mesh_status start_thread(mesh_watch *watch, const mesh_ranks *mesh)
{
    watch->next = (mesh->rank + 1) % mesh->size;
    watch->previous = (mesh->rank + mesh->size - 1) % mesh->size;
    snprintf(watch->message, sizeof watch->message,
             "rank %d on %s has been silent for %g seconds: it has stopped, or its link to rank %d "
             "on %s is down",
             watch->previous, mesh->info[watch->previous].host, watch->timeout, mesh->rank,
             mesh->info[mesh->rank].host);
    sem_init(&watch->stop, false, 0);
    watch->is_running = pthread_create(&watch->thread, NULL, keep_watch, watch) == 0;
    return watch->is_running ? MESH_OK : MESH_FAIL(MESH_ERR_MEMORY, "cannot start a thread");
}

mesh_status mesh_watch_start(mesh_ranks *mesh, const mesh_options *options)
{
    mesh_status status = mesh_require_same(mesh, "%s timeout", options->timeout ? "a" : "no");
    if (status != MESH_OK || options->timeout == 0 || mesh->size == 1) return status;

    /* A rank must beat as often as its listener expects, so all take the shortest timeout. */
    int64_t microseconds = (int64_t)ceil(1e6 * fmin(options->timeout, 1e9));
    status = mesh_least(mesh, &microseconds, 1);

    int threading = 0;
    MPI_Query_thread(&threading);
    mesh_watch *watch = calloc(1, sizeof *watch);
    if (!watch) status = mesh_out_of_memory();
    if (threading < MPI_THREAD_MULTIPLE)
        status = MESH_FAIL(MESH_ERR_COMM, "a timeout needs MPI_THREAD_MULTIPLE");
    status = mesh_agree(mesh, status);
    if (status == MESH_OK && watch) status = mesh_check_mpi(MPI_Comm_dup(mesh->comm, &watch->comm));
    if (status != MESH_OK || !watch) {
        free(watch);
        return status;
    }
    mesh->watch = watch;
    watch->timeout = (double)microseconds / 1e6;
    watch->on_silence = options->on_silence;
    return mesh_agree(mesh, start_thread(watch, mesh));
}

void mesh_watch_stop(mesh_watch *watch)
{
    if (!watch) return;
    if (watch->is_running) {
        sem_post(&watch->stop);
        pthread_join(watch->thread, NULL);
    } else {
        tell_next(watch, FAREWELL);
    }
    sem_destroy(&watch->stop);
    MPI_Comm_free(&watch->comm);
    free(watch);
}
