/* A fuzzer's input as a file in memory, for a reader that takes a path. */
#ifndef MESH_TESTS_FUZZ_INPUT_FILE_H
#define MESH_TESTS_FUZZ_INPUT_FILE_H

#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct input_file {
    int descriptor; /* the caller closes it */
    char path[32];
} input_file;

static inline input_file input_file_of(const void *data, size_t size)
{
    input_file input = {memfd_create("input", 0)};
    ssize_t written = write(input.descriptor, data, size);
    assert(written == (ssize_t)size);
    snprintf(input.path, sizeof input.path, "/dev/fd/%d", input.descriptor);
    return input;
}

#endif
