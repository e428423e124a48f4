/* The inputs that the tests share. The pinned digests depend on every one of them. */
#ifndef MESH_TESTS_FUNCTIONS_SAMPLE_H
#define MESH_TESTS_FUNCTIONS_SAMPLE_H

enum { SAMPLES = 1 << 16 };

void make_sample(float x[SAMPLES]);

#endif
