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

void console_write(FILE *out, const char *text, size_t size, const char *allowed)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    for (size_t bytes = 0; size > 0; text += bytes, size -= bytes) {
        wchar_t letter = 0;
        bytes = mbrtowc(&letter, text, size, &(mbstate_t){0});
        if (bytes > 0 && bytes <= size && (!iswcntrl(letter) || strchr(allowed, *text))) {
            fwrite(text, 1, bytes, out);
        } else {
            bytes = 1;
            fprintf(out, "\\x%02x", (unsigned char)*text);
        }
    }
    uselocale(before);
    if (utf8) freelocale(utf8);
}

void console_message(const char *message)
{
    /* One write, so that the lines of several ranks do not mingle. */
    char line[4 * MESH_ERROR_BYTES] = "";
    FILE *out = fmemopen(line, sizeof line, "w");
    if (out) console_write(out, message, strnlen(message, MESH_ERROR_BYTES - 1), "");
    if (out) fclose(out);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, out ? line : "out of host memory");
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
