/* cmocka, assertions on a mesh_status, and the device that a test program runs on. */
#ifndef MESH_TESTS_SUPPORT_HARNESS_H
#define MESH_TESTS_SUPPORT_HARNESS_H

/* cmocka.h includes none of what it needs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "rt/kernel.h"
#include "rt/util.h"

/** Declares a test that has no use for cmocka's state. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_ok(call) assert_status_at(call, MESH_OK, "", __FILE__, __LINE__)

/** Asserts that a call fails with `status`, and that its message holds `words`. */
#define assert_refused(call, status, words) \
    assert_status_at(call, status, words, __FILE__, __LINE__)

void assert_status_at(mesh_status got, mesh_status want, const char *words, const char *file,
                      int line);

/** These are set while run_on_device() runs. */
extern mesh_device *test_device;
extern const mesh_device_info *test_info;
extern const char *test_device_name;

/** Opens the named device and runs the tests. Returns the program's exit status. */
int run_on_device(const char *name, const struct CMUnitTest *tests, int count);

/** Returns a new buffer on the test device that holds a copy of `host`. */
mesh_buffer *upload(const void *host, size_t bytes);

/** Copies the start of a buffer to `host`, and frees the buffer. */
void download_and_free(mesh_buffer *buffer, void *host, size_t bytes);

#endif
