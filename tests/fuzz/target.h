/* What a fuzz target defines, for libFuzzer or for mutate.c. It aborts on a fault. */
#ifndef MESH_TESTS_FUZZ_TARGET_H
#define MESH_TESTS_FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
