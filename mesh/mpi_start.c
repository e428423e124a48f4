/* Starting MPI, and asking it what it chose. */
#include "mesh/ranks.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "rt/util.h"

static bool started_here;

/* Returns how many processes the launcher says it started, or 0 if there is no launcher. */
static long launched_processes(void)
{
    static const char *const counts[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};
    for (int i = 0; i < MESH_COUNT(counts); i++) {
        const char *count = getenv(counts[i]);
        if (count) return strtol(count, NULL, 10);
    }
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    long count = tasks ? strtol(tasks, NULL, 10) : 0;
    return count > 1 ? count : getenv("PMIX_RANK") != NULL;
}

mesh_status mesh_start_mpi(MPI_Comm *world_out, int *rank_out)
{
    *rank_out = 0;
    *world_out = MPI_COMM_NULL;
    long processes = launched_processes();
    if (processes == 0) return MESH_OK;

    /* Debian's configuration file excludes UCX, and Open MPI keeps it for InfiniBand alone.
     * The user's own variables and mpirun's --mca options still win. */
    setenv("OMPI_MCA_pml", "ucx,ob1", false);
    setenv("OMPI_MCA_pml_ucx_tls", "any", false);
    setenv("OMPI_MCA_pml_ucx_devices", "any", false);

    int threading = 0, size = 0;
    mesh_status status =
        mesh_check_mpi(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &threading));
    if (status != MESH_OK) return status;
    started_here = true;
    MPI_Comm_rank(MPI_COMM_WORLD, rank_out);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size < processes)
        return MESH_FAIL(MESH_ERR_COMM,
                         "%ld processes were launched and MPI joined %d: use Open MPI's mpirun, "
                         "or srun --mpi=pmix",
                         processes, size);
    *world_out = MPI_COMM_WORLD;
    return MESH_OK;
}

void mesh_stop_mpi(void)
{
    if (started_here) MPI_Finalize();
    started_here = false;
}

/* MPI has no call for this. These are the first fields of every Open MPI component. */
typedef struct component {
    int interface_version[3];
    char project[16];
    int project_version[3];
    char kind[32];
    int kind_version[3];
    char name[64];
} component;

const char *mesh_transport(const mesh_ranks *mesh)
{
    if (mesh->comm == MPI_COMM_NULL) return "none";
    const component *chosen = dlsym(RTLD_DEFAULT, "mca_pml_base_selected_component");
    return chosen && !strcmp(chosen->kind, "pml") ? chosen->name : "unknown";
}
