/* One status type for the whole library, and the message that goes with a failure. */
#ifndef MESH_RT_STATUS_H
#define MESH_RT_STATUS_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum mesh_status {
    MESH_OK,
    MESH_ERR_ARGUMENT, /* a shape, type or option is wrong, or differs between ranks */
    MESH_ERR_MEMORY,   /* the host or the device has too little */
    MESH_ERR_DEVICE,   /* a device is missing, failed, or computes other bits */
    MESH_ERR_KERNEL,   /* a kernel does not compile, breaks the arithmetic, or left its bounds */
    MESH_ERR_FILE,     /* a file cannot be read or written, or is malformed */
    MESH_ERR_COMM,     /* MPI failed */
} mesh_status;

enum { MESH_ERROR_BYTES = 4096 };

/** Returns the cause of this thread's latest failure. Its next failure overwrites the text. */
const char *mesh_error(void);

/** Sets the text of mesh_error(), which may be among the arguments. */
void mesh_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** Records a printf-style cause and evaluates to `status`: return MESH_FAIL(status, "...", ...). */
#define MESH_FAIL(status, ...) (mesh_set_error(__VA_ARGS__), (status))

#ifdef __cplusplus
}
#endif

#endif
