/* Opening and closing a mesh. */
#include "mesh/ranks.h"

#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "rt/util.h"

const char *mesh_version(void)
{
    return MESH_VERSION;
}

static mesh_status join(mesh_ranks *mesh, MPI_Comm comm)
{
    *mesh = (mesh_ranks){MPI_COMM_NULL, MPI_COMM_NULL, .size = 1};
    if (comm == MPI_COMM_NULL) return MESH_OK;

    int started = 0;
    MPI_Initialized(&started);
    if (!started)
        return MESH_FAIL(MESH_ERR_COMM, "MPI is not started: call mesh_start_mpi() first");
    int error = MPI_Comm_dup(comm, &mesh->comm);
    if (!error) error = MPI_Comm_set_errhandler(mesh->comm, MPI_ERRORS_RETURN);
    if (!error) error = MPI_Comm_rank(mesh->comm, &mesh->rank);
    if (!error) error = MPI_Comm_size(mesh->comm, &mesh->size);
    if (!error)
        error =
            MPI_Comm_split_type(mesh->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &mesh->node);
    return mesh_check_mpi(error);
}

/* Each core is split evenly among the node's ranks that may run on it. */
static int share_of_cores(const cpu_set_t *own, const cpu_set_t *all, int count)
{
    double cores = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        int users = 0;
        for (int i = 0; i < count; i++)
            users += CPU_ISSET(cpu, &all[i]) != 0;
        if (CPU_ISSET(cpu, own)) cores += 1.0 / users;
    }
    return (int)fmax(1, cores + 1e-6);
}

static mesh_status place_on_node(mesh_ranks *mesh, mesh_device_options *place)
{
    int count = 1;
    if (mesh->node != MPI_COMM_NULL) {
        MPI_Comm_size(mesh->node, &count);
        MPI_Comm_rank(mesh->node, &place->turn);
    }
    cpu_set_t own = {0}, *all = calloc(count, sizeof own);
    sched_getaffinity(0, sizeof own, &own);
    mesh_status status = mesh_agree(mesh, all ? MESH_OK : mesh_out_of_memory());
    if (status == MESH_OK) status = mesh_allgather(mesh->node, &own, sizeof own, all);
    if (status == MESH_OK && all) {
        /* When OpenMP binds threads, it has already narrowed this one to a single place. */
        bool is_users_choice =
            getenv("OMP_NUM_THREADS") || omp_get_proc_bind() != omp_proc_bind_false;
        place->threads = is_users_choice ? omp_get_max_threads() : share_of_cores(&own, all, count);
    }
    free(all);
    return mesh_agree(mesh, status);
}

mesh_status mesh_refresh_info(mesh_ranks *mesh)
{
    mesh_rank_info own = mesh->info[mesh->rank];
    if (mesh->device) own.device = *mesh_device_describe(mesh->device);
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    own.resident_bytes = (size_t)usage.ru_maxrss * 1024;
    return mesh_agree(mesh, mesh_allgather(mesh->comm, &own, sizeof own, mesh->info));
}

/* Roughly the speed of exact products, in CPU cores. */
static double weight_of(const mesh_device_info *device)
{
    return device->units * (device->is_gpu ? 3 : device->backend == MESH_CPU ? 1 : 1.0 / 16);
}

static void fill_in_weights(mesh_ranks *mesh)
{
    bool any_given = false;
    for (int rank = 0; rank < mesh->size; rank++)
        any_given |= mesh->info[rank].weight != 0;
    for (mesh_rank_info *info = mesh->info; info < mesh->info + mesh->size; info++)
        if (info->weight == 0) info->weight = any_given ? 1 : weight_of(&info->device);
}

static mesh_status check_options(const mesh_options *options)
{
    if (options->weight != 0 && !(options->weight >= 1e-9 && options->weight <= 1e9))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "a weight runs from 1e-9 to 1e9, and cannot be %g",
                         options->weight);
    if (!(options->timeout >= 0) || (options->timeout > 0 && !options->on_silence))
        return MESH_FAIL(MESH_ERR_ARGUMENT, "a timeout is positive, and needs on_silence");
    return MESH_OK;
}

static mesh_status introduce_ranks(mesh_ranks *mesh, const mesh_options *options,
                                   mesh_device_options *place)
{
    mesh->info = calloc(mesh->size, sizeof *mesh->info);
    mesh_status status =
        mesh_agree(mesh, mesh->info ? check_options(options) : mesh_out_of_memory());
    if (status == MESH_OK) status = place_on_node(mesh, place);
    if (status != MESH_OK || !mesh->info) return status;

    mesh_rank_info *own = &mesh->info[mesh->rank];
    gethostname(own->host, sizeof own->host - 1);
    own->threads = place->threads;
    own->weight = options->weight;
    return mesh_refresh_info(mesh);
}

static mesh_status set_up(mesh_ranks *mesh, const mesh_options *options)
{
    mesh_device_options place = {0};
    mesh_status status = introduce_ranks(mesh, options, &place);
    if (status == MESH_OK) status = mesh_watch_start(mesh, options);
    if (status != MESH_OK) return status;

    status = mesh_device_open(options->device, &place, &mesh->device);
    if (status == MESH_OK)
        status =
            mesh_buffer_create(mesh->device, MESH_MEMORY_PINNED, MESH_PIECE_BYTES, &mesh->piece);
    status = mesh_agree(mesh, status);
    if (status == MESH_OK) status = mesh_refresh_info(mesh);
    if (status == MESH_OK) fill_in_weights(mesh);
    return status;
}

static void take_down(mesh_ranks *mesh)
{
    for (int i = 0; i < MESH_COUNT(mesh->panels); i++) {
        mesh_buffer_free(mesh->panels[i].slots[0]);
        mesh_buffer_free(mesh->panels[i].slots[1]);
        mesh_buffer_free(mesh->panels[i].inbox);
        mesh_buffer_free(mesh->panels[i].outbox);
    }
    mesh_buffer_free(mesh->sums);
    mesh_buffer_free(mesh->piece);
    mesh_device_close(mesh->device);
    if (mesh->watch) mesh_agree(mesh, MESH_OK); /* the watch lasts until all have come */
    mesh_watch_stop(mesh->watch);
    free(mesh->info);
    if (mesh->node != MPI_COMM_NULL) MPI_Comm_free(&mesh->node);
    if (mesh->comm != MPI_COMM_NULL) MPI_Comm_free(&mesh->comm);
}

mesh_status mesh_open(MPI_Comm comm, const mesh_options *options, mesh_ranks **mesh_out)
{
    static const mesh_options defaults = {0};
    mesh_ranks opening, *mesh = malloc(sizeof *mesh);
    mesh_status status = join(&opening, comm);
    if (status == MESH_OK) status = mesh_agree(&opening, mesh ? MESH_OK : mesh_out_of_memory());
    if (status == MESH_OK) status = set_up(&opening, options ? options : &defaults);
    if (status != MESH_OK || !mesh) {
        take_down(&opening);
        free(mesh);
        return status;
    }
    *mesh = opening;
    *mesh_out = mesh;
    return MESH_OK;
}

void mesh_close(mesh_ranks *mesh)
{
    if (mesh) take_down(mesh);
    free(mesh);
}

int mesh_rank(const mesh_ranks *mesh)
{
    return mesh->rank;
}

int mesh_size(const mesh_ranks *mesh)
{
    return mesh->size;
}

mesh_device *mesh_own_device(const mesh_ranks *mesh)
{
    return mesh->device;
}

const mesh_rank_info *mesh_describe(const mesh_ranks *mesh, int rank)
{
    return &mesh->info[rank];
}
