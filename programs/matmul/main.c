#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "programs/common/console.h"
#include "programs/common/timing.h"
#include "programs/matmul/matmul.h"

enum { A, B, C };

typedef struct matmul {
    const matmul_settings *settings;
    mesh_ranks *mesh;
    mesh_npy *files[2];
    mesh_random_source generated[2];
    const mesh_source *sources[2];
    mesh_matrix *matrices[3];
    matmul_result result;
} matmul;

static mesh_status require_same_options(const matmul *job)
{
    const matmul_settings *s = job->settings;
    char operands[128] = "A.npy B.npy";
    if (s->has_size)
        snprintf(operands, sizeof operands,
                 "--size %" PRIu64 "x%" PRIu64 "x%" PRIu64 " --seed %" PRIu64 " --type %s",
                 s->size[0], s->size[1], s->size[2], s->seed, mesh_type_name(s->type));
    mesh_status status = mesh_require_same(job->mesh, "%s", operands);
    if (status == MESH_OK)
        status = mesh_require_same(job->mesh, "--grid %dx%d", s->grid.rows, s->grid.cols);
    if (status != MESH_OK) return status;
    return mesh_require_same(job->mesh, "--repeat %d%s%s%s%s%s", s->repeat,
                             s->check ? " --check" : "", *s->expected.text ? " --expect " : "",
                             s->expected.text, s->output ? " -o " : "", s->output ? s->output : "");
}

static void generate_operands(matmul *job)
{
    const matmul_settings *s = job->settings;
    int64_t m = (int64_t)s->size[0], n = (int64_t)s->size[1], k = (int64_t)s->size[2];
    job->generated[A] = mesh_random(m, k, s->seed, A);
    job->generated[B] = mesh_random(k, n, s->seed, B);
    for (int i = A; i <= B; i++) {
        job->generated[i].threads = mesh_describe(job->mesh, mesh_rank(job->mesh))->threads;
        job->sources[i] = &job->generated[i].source;
    }
    job->result.c.type = s->type;
    job->result.shape = (mesh_npy_shape){2, {m, n}};
}

static mesh_status open_operand(matmul *job, int which)
{
    const char *path = job->settings->paths[which];
    mesh_vector_form form = which == A ? MESH_AS_ROW : MESH_AS_COLUMN;
    mesh_status status = mesh_agree(job->mesh, mesh_npy_open(path, form, &job->files[which]));
    if (status != MESH_OK) return status;

    const mesh_npy *file = job->files[which];
    const mesh_source *source = job->sources[which] = &file->source;
    if (file->header.element_bytes == sizeof(double)) job->result.c.type = MESH_F64;
    mesh_npy_shape *shape = &job->result.shape;
    if (file->header.shape.dims == 2)
        shape->sizes[shape->dims++] = which == A ? source->rows : source->cols;

    char whole_path[PATH_MAX];
    return mesh_require_same(
        job->mesh, "%s, f%d of shape %s", realpath(path, whole_path) ? whole_path : path,
        8 * file->header.element_bytes, mesh_npy_shape_text(file->header.shape).text);
}

static mesh_status open_operands(matmul *job)
{
    mesh_status status = open_operand(job, A);
    if (status == MESH_OK) status = open_operand(job, B);
    if (status != MESH_OK || job->sources[A]->cols == job->sources[B]->rows) return status;
    return MESH_FAIL(MESH_ERR_ARGUMENT,
                     "the shapes do not match: %s is %s and %s is %s, and %" PRId64
                     " is not %" PRId64,
                     job->files[A]->path, mesh_npy_shape_text(job->files[A]->header.shape).text,
                     job->files[B]->path, mesh_npy_shape_text(job->files[B]->header.shape).text,
                     job->sources[A]->cols, job->sources[B]->rows);
}

static mesh_status create_matrices(matmul *job)
{
    matmul_result *result = &job->result;
    mesh_matrix_info c = {result->c.type, job->sources[A]->rows, job->sources[B]->cols,
                          job->settings->grid};
    result->k = job->sources[A]->cols;
    double elements =
        (double)c.rows * (double)c.cols + ((double)c.rows + (double)c.cols) * (double)result->k;
    mesh_status status = mesh_require_room(job->mesh, elements * (double)mesh_type_size(c.type));
    if (status == MESH_OK) status = mesh_matrix_create(job->mesh, c, &job->matrices[C]);
    if (status == MESH_OK) result->c = *mesh_matrix_describe(job->matrices[C]);

    for (int i = A; i <= B && status == MESH_OK; i++) {
        mesh_matrix_info operand = {c.type, job->sources[i]->rows, job->sources[i]->cols};
        operand.grid = mesh_pick_grid(job->mesh, operand.rows, operand.cols, result->c.grid);
        status = mesh_matrix_create(job->mesh, operand, &job->matrices[i]);
    }
    return status;
}

/* Without `is_final` this only finds out, before the work, whether the file can be written. */
static mesh_status save(const matmul *job, bool is_final)
{
    if (!job->settings->output) return MESH_OK;
    mesh_draft *draft = NULL;
    const mesh_matrix *c = job->matrices[C];
    mesh_status status =
        mesh_draft_open(job->mesh, job->settings->output, mesh_npy_file_bytes(c), &draft);
    if (status == MESH_OK && is_final) {
        progress_stage("saving");
        status = mesh_npy_write(draft, c, job->result.shape);
        if (status == MESH_OK) status = mesh_draft_commit(draft);
    }
    mesh_draft_close(draft);
    return status;
}

static mesh_status load(matmul *job)
{
    progress_stage("loading");
    mesh_status status = require_same_options(job);
    if (status != MESH_OK) return status;
    if (job->settings->has_size)
        generate_operands(job);
    else
        status = open_operands(job);
    if (status == MESH_OK) status = create_matrices(job);
    if (status == MESH_OK) status = save(job, false);
    for (int i = A; i <= B && status == MESH_OK; i++)
        status = mesh_matrix_fill(job->matrices[i], job->sources[i]);
    return status;
}

static mesh_status compute(matmul *job)
{
    const matmul_settings *settings = job->settings;
    matmul_result *result = &job->result;
    mesh_gemm_args args = {.alpha = 1,
                           .a = job->matrices[A],
                           .b = job->matrices[B],
                           .c = job->matrices[C],
                           .tile = settings->tile};
    progress_stage("multiplying");
    mesh_status status = time_product(job->mesh, args, settings->repeat, &result->seconds);
    progress_stage("hashing");
    if (status == MESH_OK) status = mesh_matrix_digest(args.c, &result->digest);
    result->is_unexpected =
        *settings->expected.text && strcmp(settings->expected.text, result->digest.text) != 0;
    progress_stage("checking");
    if (status == MESH_OK && settings->check)
        status = mesh_check_product(job->sources[A], job->sources[B], args.c, &result->check);
    return status;
}

static mesh_status run_matmul(void *settings, program_run *run)
{
    matmul job = {settings, run->mesh};
    bool is_first = mesh_rank(job.mesh) == 0;
    if (is_first) progress_start();
    mesh_status status = load(&job);
    if (status == MESH_OK) status = compute(&job);
    run->bits_differ = job.result.is_unexpected || job.result.check.mismatches;
    if (status == MESH_OK && !run->bits_differ) status = save(&job, true);
    if (status == MESH_OK) status = mesh_refresh_info(job.mesh);
    progress_stop();

    if (status == MESH_OK && is_first) {
        matmul_report(run, settings, &job.result);
        if (run->bits_differ)
            console_message(job.settings->output ? "the bits differ, so the result was not saved"
                                                 : "the bits differ");
    }
    for (int i = A; i <= C; i++)
        mesh_matrix_free(job.matrices[i]);
    mesh_npy_close(job.files[A]);
    mesh_npy_close(job.files[B]);
    return status;
}

int main(int argc, char **argv)
{
    static const char usage[] =
        "Usage: matmul A.npy B.npy [OPTION...]\n"
        "       matmul --size MxNxK [OPTION...]\n"
        "Multiplies two matrices, with the same bits on any device, tile and number of ranks.\n";
    matmul_settings settings = {.repeat = 1};
    program self = {"matmul", usage, matmul_options, &settings, matmul_take_operands, run_matmul};
    return program_main(&self, argc, argv);
}
