/* test_device DEVICE: names, buffers and copies. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"

TEST(bad_names_are_refused)
{
    static const char *const unknown[] = {"",     "gpu",    "CPU",    "cp",     "cpus",   "cpu:",
                                          "cpu ", "cpu:-1", "cpu:+0", "cpu:0x", "auto:0", ":0"};
    static const char *const missing[] = {"cpu:1", "opencl:999", "cuda:999", "cpu:4294967296",
                                          "cpu:99999999999999999999"};
    mesh_device *device = NULL;
    for (int i = 0; i < MESH_COUNT(unknown); i++)
        assert_refused(mesh_device_open(unknown[i], NULL, &device), MESH_ERR_ARGUMENT,
                       "use auto, cuda[:N], opencl[:N] or cpu");
    for (int i = 0; i < MESH_COUNT(missing); i++)
        assert_refused(mesh_device_open(missing[i], NULL, &device), MESH_ERR_DEVICE, missing[i]);
    assert_refused(mesh_device_open("cpu", &(mesh_device_options){.turn = -1}, &device),
                   MESH_ERR_ARGUMENT, "turn cannot be -1");
    assert_null(device);
}

static mesh_device_info info_of(const char *name, mesh_device_options options)
{
    mesh_device *device = NULL;
    assert_ok(mesh_device_open(name, &options, &device));
    mesh_device_info info = *mesh_device_describe(device);
    mesh_device_close(device);
    return info;
}

TEST(the_first_word_of_a_description_names_the_device)
{
    char word[sizeof test_info->name];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(test_info->name, " "), test_info->name);
    assert_memory_equal(word, test_device_name, strlen(test_device_name));
    assert_string_equal(info_of(word, (mesh_device_options){0}).name, test_info->name);
}

TEST(auto_takes_a_gpu_or_else_the_cpu)
{
    mesh_device_info chosen = info_of("auto", (mesh_device_options){.turn = 1001});
    assert_true(chosen.is_gpu || (chosen.backend == MESH_CPU && !test_info->is_gpu));
    assert_string_equal(info_of(NULL, (mesh_device_options){.turn = 1001}).name, chosen.name);
}

TEST(the_cpu_takes_its_threads_and_instructions)
{
    setenv("MESH_CPU_ISA", "generic", 1);
    mesh_device_info info = info_of("cpu", (mesh_device_options){.threads = 5});
    assert_string_equal(info.name, "cpu generic");
    assert_int_equal(info.units, 5);

    mesh_device *device = NULL;
    setenv("MESH_CPU_ISA", "mmx", 1);
    assert_refused(mesh_device_open("cpu", NULL, &device), MESH_ERR_DEVICE,
                   "MESH_CPU_ISA is 'mmx'");
    unsetenv("MESH_CPU_ISA");
}

TEST(device_memory_starts_as_zeros)
{
    static const size_t sizes[] = {0, 1, 1001, 4096};
    static char zeros[4096], ones[sizeof zeros], got[sizeof zeros];
    memset(ones, 0xFF, sizeof ones);
    for (int i = 0; i < MESH_COUNT(sizes); i++) {
        mesh_buffer_free(upload(ones, sizes[i])); /* for the allocator to hand out again */
        mesh_buffer *buffer = NULL;
        assert_ok(mesh_buffer_create(test_device, MESH_MEMORY_DEVICE, sizes[i], &buffer));
        assert_true(mesh_buffer_is_on(buffer, test_device));
        download_and_free(buffer, got, sizes[i]);
        assert_memory_equal(got, zeros, sizes[i]);
    }
}

enum { BYTES = 200 };

static void check_copy(mesh_memory memory, mesh_copy copy)
{
    unsigned char counting[BYTES], written[BYTES] = {0}, read[BYTES] = {0}, got[BYTES] = {0};
    for (int i = 0; i < BYTES; i++)
        counting[i] = i + 1;
    for (size_t row = 0; row < copy.rows; row++) {
        size_t ours = copy.offset + row * copy.pitch, theirs = row * copy.host_pitch;
        memcpy(written + ours, counting + theirs, copy.bytes);
        memcpy(read + theirs, counting + theirs, copy.bytes);
    }

    mesh_buffer *buffer = NULL;
    assert_ok(mesh_buffer_create(test_device, memory, BYTES, &buffer));
    assert_ok(mesh_buffer_write(buffer, mesh_copy_run(0, BYTES), got));
    assert_ok(mesh_buffer_write(buffer, copy, counting));
    assert_ok(mesh_buffer_read(buffer, copy, got));
    assert_memory_equal(got, read, BYTES);
    if (memory == MESH_MEMORY_PINNED) assert_memory_equal(mesh_buffer_host(buffer), written, BYTES);
    download_and_free(buffer, got, BYTES);
    assert_memory_equal(got, written, BYTES);
}

TEST(copies_move_their_runs_and_nothing_else)
{
    static const mesh_copy copies[] = {
        /* offset, bytes, rows, pitch, host_pitch */
        {3, 50, 1, 0, 0},        /* one run needs no pitch */
        {3, 10, 5, 10, 10},      /* runs that touch */
        {3, 7, 5, 20, 7},        /* gaps in the buffer */
        {3, 7, 5, 7, 20},        /* gaps on the host */
        {57, 9, 4, 20, 11},      /* runs that cross a multiple of the pitch */
        {10, 10, 4, 60, 13},     /* the last ends with the buffer */
        {0, 1, BYTES / 2, 2, 1}, /* single bytes */
        {3, 7, 5, 20, 11, MESH_STREAM_SIDE},
        {BYTES, 0, 1, 0, 0},
        {0, 7, 0, 20, 11},
    };
    for (int i = 0; i < MESH_COUNT(copies); i++) {
        check_copy(MESH_MEMORY_DEVICE, copies[i]);
        check_copy(MESH_MEMORY_PINNED, copies[i]);
    }
}

TEST(copies_that_do_not_fit_are_refused)
{
    static const mesh_copy copies[] = {
        {0, BYTES + 1, 1}, {BYTES, 1, 1},    {11, 10, 4, 60, 10}, {0, 10, 2, 9, 10},
        {0, 10, 2, 10, 9}, {SIZE_MAX, 2, 1}, {2, SIZE_MAX, 1},    {0, 1, 3, SIZE_MAX / 2 + 1, 1},
    };
    char host[BYTES] = {0};
    mesh_buffer *buffer = upload(host, BYTES);
    for (int i = 0; i < MESH_COUNT(copies); i++) {
        assert_refused(mesh_buffer_write(buffer, copies[i], host), MESH_ERR_ARGUMENT, "do not fit");
        assert_refused(mesh_buffer_read(buffer, copies[i], host), MESH_ERR_ARGUMENT, "do not fit");
    }
    mesh_buffer_free(buffer);
}

TEST(held_and_peak_bytes_follow_the_buffers)
{
    enum { MIB = 1 << 20 };
    size_t before = test_info->held_bytes;
    mesh_buffer *fixed = NULL, *growing = NULL;
    assert_ok(mesh_buffer_create(test_device, MESH_MEMORY_PINNED, MIB, &fixed));
    assert_ok(mesh_buffer_reserve(test_device, MESH_MEMORY_DEVICE, 2 * MIB, &growing));
    assert_ok(mesh_buffer_reserve(test_device, MESH_MEMORY_DEVICE, 3 * MIB, &growing));
    assert_ok(mesh_buffer_reserve(test_device, MESH_MEMORY_DEVICE, MIB, &growing));
    assert_int_equal(mesh_buffer_bytes(growing), 3 * MIB);
    assert_int_equal(test_info->held_bytes, before + 4 * MIB);

    mesh_buffer_free(fixed);
    mesh_buffer_free(growing);
    assert_int_equal(test_info->held_bytes, before);
    assert_int_equal(test_info->peak_bytes, before + 4 * MIB);
}

TEST(too_much_memory_is_refused)
{
    size_t before = test_info->held_bytes;
    mesh_buffer *buffer = NULL;
    for (mesh_memory memory = MESH_MEMORY_DEVICE; memory <= MESH_MEMORY_PINNED; memory++)
        assert_refused(mesh_buffer_create(test_device, memory, (size_t)1 << 50, &buffer),
                       MESH_ERR_MEMORY, "memory");
    assert_null(buffer);
    assert_int_equal(test_info->held_bytes, before);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_names_are_refused),
        cmocka_unit_test(the_first_word_of_a_description_names_the_device),
        cmocka_unit_test(auto_takes_a_gpu_or_else_the_cpu),
        cmocka_unit_test(the_cpu_takes_its_threads_and_instructions),
        cmocka_unit_test(device_memory_starts_as_zeros),
        cmocka_unit_test(copies_move_their_runs_and_nothing_else),
        cmocka_unit_test(copies_that_do_not_fit_are_refused),
        cmocka_unit_test(held_and_peak_bytes_follow_the_buffers),
        cmocka_unit_test(too_much_memory_is_refused),
    };
    return run_on_device(argc == 2 ? argv[1] : NULL, tests, MESH_COUNT(tests));
}
