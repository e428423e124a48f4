/* run_stages DEVICE: every kernel of the transformer once or twice, small enough for a race
 * checker. */
#include <stdio.h>

#include "mesh/lm/generate.h"

enum { VOCABULARY = 5, TOKENS = 35 };

int main(int argc, char **argv)
{
    static const mesh_model_config config = {VOCABULARY, 40, 34, 130, 1, 2, 1e-5F, MESH_GELU_TANH};
    static const int steps[] = {31, 3, 1}; /* a prompt, a few rows across a run's end, and one */
    int32_t ids[TOKENS];
    for (int i = 0; i < TOKENS; i++)
        ids[i] = i * i % VOCABULARY;

    mesh_ranks *mesh = NULL;
    mesh_model *model = NULL;
    mesh_lm *lm = NULL;
    mesh_check check = {0};
    mesh_status status = mesh_open(MPI_COMM_NULL, &(mesh_options){argc == 2 ? argv[1] : ""}, &mesh);
    if (status == MESH_OK) status = mesh_model_generate(config, 1, &model);
    if (status == MESH_OK) status = mesh_lm_load(mesh, model, NULL, &lm);
    for (int i = 0, done = 0; done < TOKENS && status == MESH_OK; done += steps[i++]) {
        status = mesh_lm_run(lm, &(mesh_span){0, ids + done, steps[i], steps[i]}, 1);
        if (status == MESH_OK)
            status = mesh_model_check(model, (mesh_prompt){ids, done + steps[i]}, done,
                                      mesh_lm_logits(lm), 1, &check);
    }
    if (status != MESH_OK) fprintf(stderr, "%s\n", mesh_error());
    printf("%ld of %ld logits differ\n", (long)check.mismatches, (long)check.checked);
    mesh_lm_free(lm);
    mesh_model_close(model);
    mesh_close(mesh);
    return status != MESH_OK || check.mismatches || check.checked != TOKENS * VOCABULARY;
}
