#include "programs/common/console.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

#include "rt/util.h"

void console_message(const char *message)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    char line[4 * MESH_ERROR_BYTES], *end = line;
    for (size_t left = strnlen(message, MESH_ERROR_BYTES - 1); left > 0;) {
        wchar_t letter = 0;
        size_t bytes = mbrtowc(&letter, message, left, &(mbstate_t){0});
        if (bytes <= left && iswprint(letter)) {
            end = mempcpy(end, message, bytes);
        } else {
            bytes = 1;
            end += snprintf(end, sizeof "\\x00", "\\x%02x", (unsigned char)*message);
        }
        message += bytes;
        left -= bytes;
    }
    uselocale(before);
    if (utf8) freelocale(utf8);
    fprintf(stderr, "%s: %.*s\n", program_invocation_short_name, (int)(end - line), line);
}

static struct {
    pthread_t thread;
    sem_t stop;
    bool is_running;
    const char *_Atomic stage;
} progress;

static void *report_progress(void *unused)
{
    bool is_terminal = isatty(STDERR_FILENO), has_drawn = false;
    int period = is_terminal ? 1 : 60;
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (int seconds = period;; seconds += period) {
        next.tv_sec += period;
        if (sem_clockwait(&progress.stop, CLOCK_MONOTONIC, &next) == 0) break;
        fprintf(stderr, is_terminal ? "\r%s: %s (%d s)\33[K" : "%s: %s (%d s)\n",
                program_invocation_short_name, progress.stage, seconds);
        has_drawn = is_terminal;
    }
    if (has_drawn) fputs("\r\33[K", stderr);
    return unused;
}

void progress_start(void)
{
    progress.stage = "starting";
    sem_init(&progress.stop, false, 0);
    progress.is_running = pthread_create(&progress.thread, NULL, report_progress, NULL) == 0;
}

void progress_stage(const char *stage)
{
    progress.stage = stage;
}

void progress_stop(void)
{
    if (!progress.is_running) return;
    sem_post(&progress.stop);
    pthread_join(progress.thread, NULL);
    progress.is_running = false;
}
