/* test_kernel DEVICE: getting and launching a user's kernel, and the bounds-checked build. */
#include <stdlib.h>
#include <string.h>

#include "tests/rt/kernels.h"
#include "tests/support/harness.h"
#include "tests/support/numbers.h"

enum { THREADS = 5, BLOCKS = 3, ECHOES = 9 };
static const int64_t past_32_bits = -((int64_t)1 << 40) - 1;

static mesh_kernel_spec echo_spec(int64_t word)
{
    mesh_kernel_spec spec = test_kernel_spec("echo", THREADS, 0);
    mesh_kernel_define(&spec, "WORD", word);
    return spec;
}

/* A launch of echo. Its output is the last argument. */
typedef struct echo_call {
    mesh_kernel *kernel;
    mesh_buffer *rows;
    mesh_arg args[6];
} echo_call;

static echo_call prepare_echo(int64_t word)
{
    static const double zeros[BLOCKS * THREADS * ECHOES];
    mesh_buffer *rows = upload(zeros, sizeof zeros);
    echo_call call = {NULL,
                      rows,
                      {mesh_arg_i32(-7), mesh_arg_i64(past_32_bits), mesh_arg_f32(0.1F),
                       mesh_arg_f64(0.1), mesh_arg_buffer(NULL), mesh_arg_buffer(rows)}};
    mesh_kernel_spec spec = echo_spec(word);
    assert_ok(mesh_kernel_get(test_device, &spec, &call.kernel));
    return call;
}

static mesh_status launch_echo(void *context)
{
    const echo_call *call = context;
    return mesh_kernel_launch(call->kernel, BLOCKS, call->args, MESH_COUNT(call->args));
}

static void assert_echoed(echo_call call, int64_t word, mesh_stream stream)
{
    double rows[BLOCKS][THREADS][ECHOES];
    mesh_copy all = mesh_copy_run(0, sizeof rows);
    all.stream = stream;
    assert_ok(mesh_buffer_read(call.rows, all, rows));
    mesh_buffer_free(call.rows);
    for (int block = 0; block < BLOCKS; block++)
        for (int thread = 0; thread < THREADS; thread++) {
            double want[] = {thread, block, BLOCKS, -7, past_32_bits, 0.1F, 0.1, true, word};
            assert_same_bits("echo", MESH_F64, rows[block][thread], want, ECHOES);
        }
}

TEST(a_kernel_sees_its_place_arguments_and_defines)
{
    const int64_t words[] = {1, past_32_bits};
    for (int i = 0; i < MESH_COUNT(words); i++) {
        echo_call call = prepare_echo(words[i]);
        assert_ok(launch_echo(&call));
        assert_echoed(call, words[i], MESH_STREAM_MAIN);
    }
}

TEST(the_side_stream_can_wait_for_kernels)
{
    echo_call call = prepare_echo(1);
    assert_ok(launch_echo(&call));
    assert_ok(mesh_device_order_side(test_device));
    assert_echoed(call, 1, MESH_STREAM_SIDE);
}

TEST(timed_work_runs_and_takes_time)
{
    double seconds[] = {0, 0, -1};
    echo_call call = prepare_echo(1);
    assert_ok(mesh_device_time(test_device, launch_echo, &call, 2, seconds));
    assert_true(seconds[0] > 0 && seconds[1] > 0 && seconds[2] == -1);
    assert_echoed(call, 1, MESH_STREAM_MAIN);
}

TEST(a_device_keeps_a_kernel_without_the_callers_strings)
{
    mesh_kernel *first = NULL, *again = NULL;
    mesh_kernel_spec spec = echo_spec(2), copy = spec;
    char *source = strdup(spec.source);
    copy.source = source;
    assert_ok(mesh_kernel_get(test_device, &copy, &first));
    source[0] = '\0';
    assert_ok(mesh_kernel_get(test_device, &spec, &again));
    assert_ptr_equal(first, again);
    free(source);
}

#define assert_spoiled_by(change, status, words)                                \
    do {                                                                        \
        mesh_kernel_spec spec = echo_spec(1);                                   \
        mesh_kernel *kernel = NULL;                                             \
        change;                                                                 \
        assert_refused(mesh_kernel_get(device, &spec, &kernel), status, words); \
    } while (0)

TEST(bad_specs_are_refused)
{
    mesh_device *device = test_device;
    assert_spoiled_by(spec.source = NULL, MESH_ERR_ARGUMENT, "needs a name and a source");
    assert_spoiled_by(spec.threads = 0, MESH_ERR_ARGUMENT, "asks for 0 threads");
    assert_spoiled_by(spec.threads = test_info->max_threads + 1, MESH_ERR_ARGUMENT, "threads");
    assert_spoiled_by(spec.shared_bytes = -1, MESH_ERR_ARGUMENT, "-1 bytes of shared memory");
    assert_spoiled_by(spec.shared_bytes = (int)test_info->shared_bytes + 1, MESH_ERR_ARGUMENT,
                      "bytes of shared memory");
    assert_spoiled_by(for (int i = 0; i < MESH_MAX_DEFINES; i++) mesh_kernel_define(&spec, "X", 0),
                      MESH_ERR_ARGUMENT, "defines, and the limit is");
    assert_spoiled_by(spec.name = "other", MESH_ERR_KERNEL, "no MESH_KERNEL function of that name");

    assert_ok(mesh_device_open("cpu", NULL, &device));
    assert_spoiled_by((void)0, MESH_ERR_ARGUMENT, "needs a cuda or opencl device");
    mesh_device_close(device);
}

TEST(bad_launches_are_refused_and_an_empty_one_is_not)
{
    echo_call call = prepare_echo(1);
    int count = MESH_COUNT(call.args);
    assert_ok(mesh_kernel_launch(call.kernel, 0, call.args, count));
    assert_refused(mesh_kernel_launch(call.kernel, -1, call.args, count), MESH_ERR_ARGUMENT,
                   "-1 blocks");
    assert_refused(mesh_kernel_launch(call.kernel, INT32_MAX + 1L, call.args, count),
                   MESH_ERR_ARGUMENT, "2147483648 blocks");
    assert_refused(mesh_kernel_launch(call.kernel, 1, call.args, MESH_MAX_ARGS + 1),
                   MESH_ERR_ARGUMENT, "arguments");

    mesh_buffer *pinned = NULL;
    assert_ok(mesh_buffer_create(test_device, MESH_MEMORY_PINNED, 4096, &pinned));
    call.args[5] = mesh_arg_buffer(pinned);
    assert_refused(launch_echo(&call), MESH_ERR_ARGUMENT,
                   "argument 5 of kernel echo is not in the memory of");
    mesh_buffer_free(pinned);
    mesh_buffer_free(call.rows);
}

TEST(a_checked_kernel_reports_its_overrun)
{
    /* Of the block's 64 bytes, the region starts at byte 16. A clean launch follows each report. */
    static const struct {
        int region_bytes, index;
        const char *report;
    } pokes[] = {
        {20, 5, "thread 2 of block 1 used 4 bytes at byte 20 of a region of 20"},
        {20, 4, NULL},
        {20, -1, "4 bytes at byte -4 of a region of 20"},
        {20, 0, NULL},
        {22, 5, "4 bytes at byte 20 of a region of 22"},
        {20, 1 << 30, "of a region of 20"},
        {49, 0, "49 bytes at byte 16 of a region of 64"},
        {48, 11, NULL},
    };
    mesh_kernel_spec spec = test_kernel_spec("poke", THREADS, 64);
    spec.check_bounds = true;
    for (int i = 0; i < MESH_COUNT(pokes); i++) {
        int got = 0;
        mesh_buffer *out = upload(&got, sizeof got);
        mesh_arg args[] = {mesh_arg_i32(pokes[i].region_bytes), mesh_arg_i32(pokes[i].index),
                           mesh_arg_buffer(out)};
        const char *report = pokes[i].report;
        assert_refused(launch(&spec, BLOCKS, args, MESH_COUNT(args)),
                       report ? MESH_ERR_KERNEL : MESH_OK, report ? report : "");
        download_and_free(out, &got, sizeof got);
        assert_int_equal(got, 42);
    }
}

TEST(the_environment_can_check_every_kernel)
{
    mesh_device *device = NULL;
    setenv("MESH_CHECK_BOUNDS", "1", 1);
    assert_ok(mesh_device_open(test_device_name, NULL, &device));
    unsetenv("MESH_CHECK_BOUNDS");

    mesh_kernel *kernel = NULL;
    mesh_buffer *out = NULL;
    mesh_kernel_spec spec = test_kernel_spec("poke", THREADS, 64);
    assert_ok(mesh_kernel_get(device, &spec, &kernel));
    assert_ok(mesh_buffer_create(device, MESH_MEMORY_DEVICE, sizeof(int), &out));
    mesh_arg args[] = {mesh_arg_i32(20), mesh_arg_i32(5), mesh_arg_buffer(out)};
    assert_refused(mesh_kernel_launch(kernel, BLOCKS, args, MESH_COUNT(args)), MESH_ERR_KERNEL,
                   "left its shared memory");
    mesh_buffer_free(out);
    mesh_device_close(device);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_sees_its_place_arguments_and_defines),
        cmocka_unit_test(the_side_stream_can_wait_for_kernels),
        cmocka_unit_test(timed_work_runs_and_takes_time),
        cmocka_unit_test(a_device_keeps_a_kernel_without_the_callers_strings),
        cmocka_unit_test(bad_specs_are_refused),
        cmocka_unit_test(bad_launches_are_refused_and_an_empty_one_is_not),
        cmocka_unit_test(a_checked_kernel_reports_its_overrun),
        cmocka_unit_test(the_environment_can_check_every_kernel),
    };
    return run_on_device(argc == 2 ? argv[1] : NULL, tests, MESH_COUNT(tests));
}
