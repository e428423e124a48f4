#include "programs/common/leftover.h"

#include <signal.h>
#include <unistd.h>

#include "rt/util.h"

static const char *_Atomic leftover;

void leftover_set(const char *name)
{
    leftover = name;
}

void leftover_remove(void)
{
    const char *name = leftover;
    if (name) unlink(name);
}

static void remove_and_die(int number)
{
    leftover_remove();
    raise(number);
}

void leftover_catch_signals(void)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction removal = {.sa_handler = remove_and_die, .sa_flags = SA_RESETHAND}, before;
    for (int i = 0; i < MESH_COUNT(fatal); i++)
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* nohup */
            sigaction(fatal[i], &removal, NULL);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
}
