#ifndef MESH_PROGRAMS_TIMING_H
#define MESH_PROGRAMS_TIMING_H

#include "mesh/gemm.h"

/** Sorts the values and returns the middle one: the lower, of an even count. */
double median(double *values, int count);

/** Gives the median seconds of `runs` runs of the work, from barrier to barrier. Collective. */
mesh_status time_on_mesh(mesh_ranks *mesh, mesh_work *work, void *context, int runs,
                         double *seconds_out);

/** Does so for a product, after compiling and allocating for it. */
mesh_status time_product(mesh_ranks *mesh, mesh_gemm_args args, int runs, double *seconds_out);

#endif
