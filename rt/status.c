#include "rt/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char latest[MESH_ERROR_BYTES];

const char *mesh_error(void)
{
    return latest;
}

void mesh_set_error(const char *format, ...)
{
    char text[sizeof latest];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(latest, text, strlen(text) + 1);
}
