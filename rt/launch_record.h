/* What a kernel tells the host about its launch. Valid as host C and as device code. */
#ifndef MESH_RT_LAUNCH_RECORD_H
#define MESH_RT_LAUNCH_RECORD_H

typedef struct mesh_launch_record {
    int overruns;      /* nonzero if an access left its region of shared memory */
    int block, thread; /* the rest describes the first such access */
    int offset, bytes, region_bytes;
} mesh_launch_record;

#endif
