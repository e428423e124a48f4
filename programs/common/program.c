#include "programs/common/program.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "mesh/io/draft.h"
#include "programs/common/console.h"
#include "programs/common/options.h"
#include "ref/ref.h"
#include "rt/util.h"

enum { EXIT_BITS_DIFFER = 1, EXIT_ERROR = 2, DEFAULT_TIMEOUT = 300, MPI_GRACE = 10 };

/* No collective step can finish without the silent rank. The launcher ends the others. */
static void give_up(const char *message)
{
    mesh_draft_remove_all();
    console_message(message);
    _exit(EXIT_ERROR);
}

static char overdue[256];

static void miss_deadline(int number)
{
    (void)number;
    (void)!write(STDERR_FILENO, overdue, strlen(overdue));
    _exit(EXIT_ERROR);
}

/* MPI waits for every rank as it starts and ends, when the mesh's watch cannot run. */
static void set_deadline(const char *step, double timeout)
{
    unsigned seconds = MPI_GRACE + (unsigned)fmin(timeout, 1e9);
    snprintf(overdue, sizeof overdue,
             "%.64s: MPI did not %s in %u seconds: a rank has stopped or cannot be reached\n",
             program_invocation_short_name, step, seconds);
    signal(SIGALRM, miss_deadline);
    alarm(seconds);
}

static void tidy_and_die(int number)
{
    mesh_draft_remove_all();
    raise(number);
}

static void catch_signals(void)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction tidy = {.sa_handler = tidy_and_die, .sa_flags = SA_RESETHAND}, before;
    for (int i = 0; i < MESH_COUNT(fatal); i++)
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* nohup */
            sigaction(fatal[i], &tidy, NULL);
    /* A file too large, or a closed pipe, becomes an error with a message. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
}

static mesh_status flush_results(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout)) return MESH_OK;
    return MESH_FAIL(MESH_ERR_FILE, "cannot write to standard output: %s", strerror(errno));
}

static mesh_status perform(const program *self, const shared_settings *shared, program_run *run)
{
    mesh_ranks *mesh = run->mesh;
    mesh_status status =
        mesh_require_same(mesh, "%s %s%s%s", self->name, mesh_version(),
                          shared->help ? " --help" : "", shared->version ? " --version" : "");
    if (status != MESH_OK) return status;

    bool is_first = mesh_rank(mesh) == 0;
    if (shared->help && is_first) print_help(self);
    if (shared->version && is_first)
        printf("%s (meshrt) %s, arithmetic %d\n", self->name, mesh_version(), MESH_ARITHMETIC);
    if (!shared->help && !shared->version) status = self->run(self->settings, run);
    progress_stop();
    return status == MESH_OK ? mesh_agree(mesh, flush_results()) : status;
}

int program_main(const program *self, int argc, char **argv)
{
    const mesh_options usual = {.timeout = DEFAULT_TIMEOUT, .on_silence = give_up};
    shared_settings shared = {.mesh = usual};
    program_run run = {0};

    /* Even a rank with a bad command line joins the mesh, so that all hear of it and stop. */
    char mistake[MESH_ERROR_BYTES];
    mesh_status parsed = parse_command(self, argc, argv, &shared);
    snprintf(mistake, sizeof mistake, "%s", mesh_error());
    if (parsed != MESH_OK) shared.mesh = usual;
    bool is_idle =
        shared.help || shared.version || (self->needs_no_device && *self->needs_no_device);
    if (parsed != MESH_OK || is_idle) shared.mesh.device = "cpu";
    run.json = shared.json;

    MPI_Comm world = MPI_COMM_NULL;
    int rank = 0;
    set_deadline("start", shared.mesh.timeout);
    mesh_status status = mesh_start_mpi(&world, &rank);
    alarm(0);

    if (status == MESH_OK) status = mesh_open(world, &shared.mesh, &run.mesh);
    catch_signals(); /* after the drivers, which set handlers of their own */
    if (status == MESH_OK) status = mesh_agree(run.mesh, MESH_FAIL(parsed, "%s", mistake));
    if (status == MESH_OK) status = perform(self, &shared, &run);
    if (status != MESH_OK && rank == 0) console_message(mesh_error());
    mesh_close(run.mesh);
    set_deadline("end", shared.mesh.timeout);
    mesh_stop_mpi();
    alarm(0);
    return status != MESH_OK ? EXIT_ERROR : run.bits_differ ? EXIT_BITS_DIFFER : 0;
}
