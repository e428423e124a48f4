/* --logits: the rows of all prompts, one after another, as a .npy file. Rank 0 writes them. */
#include "mesh/io/npy_header.h"
#include "programs/gpt2x/gpt2x.h"
#include "rt/util.h"

static int64_t offset_of(const gpt2x_job *job, int64_t row)
{
    return MESH_NPY_WRITTEN_HEADER + row * job->config->vocabulary * (int64_t)sizeof(float);
}

/* Makes a draft for each prompt's rows so far, or else for as many as it may get. */
static mesh_status open_draft(gpt2x_job *job, bool so_far)
{
    mesh_ranks *mesh = job->run->mesh;
    int64_t rows = 0;
    for (int i = 0; i < job->settings->prompt_count; i++) {
        job->results[i].first_saved_row = rows;
        rows += so_far ? job->results[i].rows : job->results[i].most_rows;
    }
    mesh_draft_close(job->draft);
    job->draft = NULL;
    mesh_status status = mesh_agree(mesh, mesh_broadcast(mesh, 0, &rows, sizeof rows));
    if (status == MESH_OK)
        status = mesh_draft_open(mesh, job->settings->logits, offset_of(job, rows), &job->draft);
    if (status != MESH_OK) return status;

    char header[MESH_NPY_WRITTEN_HEADER];
    mesh_npy_format_header(MESH_F32, (mesh_npy_shape){2, {rows, job->config->vocabulary}}, header);
    return mesh_agree(mesh, mesh_rank(mesh) == 0
                                ? mesh_draft_write(job->draft, 0, header, sizeof header)
                                : MESH_OK);
}

mesh_status logits_file_begin(gpt2x_job *job)
{
    return job->settings->logits ? open_draft(job, false) : MESH_OK;
}

mesh_status logits_file_write(const gpt2x_job *job, int64_t first_row, int64_t rows,
                              const float *logits)
{
    if (!job->draft) return MESH_OK;
    return mesh_draft_write(job->draft, offset_of(job, first_row), logits,
                            offset_of(job, rows) - offset_of(job, 0));
}

mesh_status logits_file_commit(gpt2x_job *job)
{
    if (!job->settings->logits) return MESH_OK;
    bool rows_were_kept = job->settings->command == GENERATE;
    mesh_status status = rows_were_kept ? open_draft(job, true) : MESH_OK;
    if (status != MESH_OK) return status;
    for (int i = 0; rows_were_kept && i < job->settings->prompt_count && status == MESH_OK; i++)
        status = logits_file_write(job, job->results[i].first_saved_row, job->results[i].rows,
                                   job->results[i].logits);
    status = mesh_agree(job->run->mesh, status);
    return status == MESH_OK ? mesh_draft_commit(job->draft) : status;
}
