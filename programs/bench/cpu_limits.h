/* cpu_limits.c, for each element type and kind of vector. */
#ifndef MESH_PROGRAMS_BENCH_CPU_LIMITS_H
#define MESH_PROGRAMS_BENCH_CPU_LIMITS_H

#include <stddef.h>

#include "rt/cpu/variants.h"

typedef struct cpu_limits {
    double (*multiply_and_add)(int steps); /* returns how many operations it did */
    void (*read_all)(const void *data, size_t bytes);
} cpu_limits;

MESH_DECLARE_CPU_VARIANTS(cpu_limits, bench_limits);

#endif
