#include "rt/backend.h"

#include <math.h>

#include "rt/known_answers.h"

/* In the order of MESH_ANSWER, for f32 and then f64. */
static const struct question {
    const char *subject;
    struct {
        double inputs[MESH_QUESTION_INPUTS], answer;
    } in[2];
} questions[MESH_QUESTIONS] = {
    {"an unfused multiply and add",
     {{{0x1.001p0, 0x1.001p0, -0x1.002p0}, 0},
      {{0x1.0000001p0, 0x1.0000001p0, -0x1.0000002p0}, 0}}},
    {"a subnormal result",
     {{{0x1.8p-100, 0x1p-40}, 0x1.8p-140}, {{0x1.8p-1000, 0x1p-40}, 0x1.8p-1040}}},
    {"a subnormal input",
     {{{0x1p-126, 0x1p-149}, 0x1.000002p-126}, {{0x1p-1022, 0x1p-1074}, 0x1.0000000000001p-1022}}},
    {"rounding to nearest",
     {{{1, 0x1.8p-24}, 0x1.000002p0}, {{1, 0x1.8p-53}, 0x1.0000000000001p0}}},
    {"a division",
     {{{0x1.c0e63cp0, 0x1.89c3c2p0}, 0x1.23d84ep0},
      {{0x1.29207d73b9d2fp0, 0x1.f84d082952945p0}, 0x1.2da9c1a3a9962p-1}}},
    {"a square root",
     {{{0x1.c0e63cp0}, 0x1.52fef4p0}, {{0x1.29207d73b9d2fp0}, 0x1.13cc442c3868fp0}}},
};

enum { INPUTS = MESH_QUESTIONS * MESH_QUESTION_INPUTS };

/* The inputs, and then the answers in their place. */
typedef union sheet {
    float f32[INPUTS];
    double f64[INPUTS];
} sheet;

mesh_kernel_spec mesh_known_answers_spec(mesh_type type)
{
    mesh_kernel_spec spec = {
        .name = "known_answers", .source = "#include \"rt/known_answers.kernel.c\"", .threads = 1};
    mesh_kernel_define(&spec, "MESH_REAL_BITS", 8 * (int64_t)mesh_type_size(type));
    return spec;
}

static mesh_status answer_on_device(mesh_device *device, mesh_type type, sheet *numbers)
{
    mesh_kernel_spec spec = mesh_known_answers_spec(type);
    mesh_kernel *kernel = NULL;
    mesh_buffer *buffer = NULL;
    mesh_copy whole = mesh_copy_run(0, sizeof *numbers);

    mesh_status status = mesh_kernel_get(device, &spec, &kernel);
    if (status == MESH_OK)
        status = mesh_buffer_create(device, MESH_MEMORY_DEVICE, whole.bytes, &buffer);
    if (status == MESH_OK) status = mesh_buffer_write(buffer, whole, numbers);
    mesh_arg argument = mesh_arg_buffer(buffer);
    if (status == MESH_OK) status = mesh_kernel_launch(kernel, 1, &argument, 1);
    if (status == MESH_OK) status = mesh_buffer_read(buffer, whole, numbers);
    mesh_buffer_free(buffer);
    return status;
}

static mesh_status answer_on_host(mesh_type type, volatile sheet *numbers)
{
    if (type == MESH_F32)
        MESH_ANSWER(sqrtf, numbers->f32);
    else
        MESH_ANSWER(sqrt, numbers->f64);
    return MESH_OK;
}

static mesh_status examine(mesh_device *device, mesh_type type)
{
    sheet numbers = {0};
    for (int i = 0; i < INPUTS; i++) {
        double input =
            questions[i / MESH_QUESTION_INPUTS].in[type].inputs[i % MESH_QUESTION_INPUTS];
        if (type == MESH_F32)
            numbers.f32[i] = (float)input;
        else
            numbers.f64[i] = input;
    }

    mesh_status status = device->backend->launch ? answer_on_device(device, type, &numbers)
                                                 : answer_on_host(type, &numbers);
    for (int i = 0; i < MESH_QUESTIONS && status == MESH_OK; i++) {
        double got = type == MESH_F32 ? numbers.f32[i] : numbers.f64[i];
        double want = questions[i].in[type].answer;
        if (got != want)
            status =
                MESH_FAIL(MESH_ERR_DEVICE, "%s is refused: for %s in %s it gives %a, not %a",
                          device->info.name, questions[i].subject, mesh_type_name(type), got, want);
    }
    return status;
}

mesh_status mesh_device_self_test(mesh_device *device)
{
    mesh_status status = examine(device, MESH_F32);
    return status == MESH_OK && device->info.has_f64 ? examine(device, MESH_F64) : status;
}
