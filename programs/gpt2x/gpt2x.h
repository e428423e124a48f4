/* gpt2x: options in, library calls, report out. */
#ifndef MESH_PROGRAMS_GPT2X_H
#define MESH_PROGRAMS_GPT2X_H

#include "mesh/io/draft.h"
#include "mesh/lm/generate.h"
#include "mesh/lm/tokenizer.h"
#include "programs/common/program.h"

typedef enum gpt2x_command { GENERATE, SCORE, TOKENIZE } gpt2x_command;
extern const char *const gpt2x_command_names[];

typedef struct prompt_option {
    enum { PROMPT_TEXT, PROMPT_FILE, PROMPT_IDS } form;
    const char *value;
} prompt_option;

typedef struct gpt2x_settings {
    gpt2x_command command;
    const char *model, *logits;
    prompt_option *prompts; /* these two have room for every word of the command */
    mesh_digest *expected;
    int prompt_count, expected_count;
    mesh_generation generation; /* the temperature is below 0 until it is settled */
    mesh_lm_options placement;
    bool check, asks_to_sample, needs_no_device;
    const char *generating_option, *running_option; /* the latest that only some commands take */
} gpt2x_settings;

extern const program_option gpt2x_options[];
mesh_status gpt2x_take_operands(void *context, int count, char **operands);

/** Makes the ids of a prompt. `tokenizer` may be NULL for ids. The caller frees them. */
mesh_status read_prompt(prompt_option option, const mesh_tokenizer *tokenizer,
                        mesh_prompt *prompt_out);

/** What rank 0 learns of one prompt. */
typedef struct gpt2x_result {
    int64_t rows, most_rows;
    int32_t *ids;    /* the prompt's, and then the new ones */
    float *logprobs; /* for each row, of the token after it */
    float *logits;   /* the first `kept_rows` */
    int64_t kept_rows, checked_rows;
    int64_t first_saved_row;
    mesh_hash hash;
    mesh_digest digest;
    mesh_check check;
} gpt2x_result;

typedef struct gpt2x_job {
    const gpt2x_settings *settings;
    program_run *run;
    mesh_model *model;
    const mesh_model_config *config;
    mesh_tokenizer *tokenizer; /* on rank 0, if there is one */
    mesh_prompt *prompts;
    gpt2x_result *results;
    mesh_draft *draft;
    mesh_text_stream stream;
    double seconds, listening_seconds;
} gpt2x_job;

/** Makes room for each prompt's result on rank 0, and decides how much of it will be checked. */
mesh_status results_begin(gpt2x_job *job);

/** The listener that fills the results in. Its context is the job. */
mesh_status results_hear(void *context, mesh_prediction prediction);

/** Finishes the digests and the checks on rank 0, and notes whether any bits differ. */
mesh_status results_finish(gpt2x_job *job);

void result_free(gpt2x_result *result);

/** Each does nothing without --logits. The first two are collective. */
mesh_status logits_file_begin(gpt2x_job *job);
mesh_status logits_file_commit(gpt2x_job *job);
mesh_status logits_file_write(const gpt2x_job *job, int64_t first_row, int64_t rows,
                              const float *logits);

/** Whether the one prompt's text goes to standard output as it is made. */
bool streams_text(const gpt2x_job *job);
mesh_status stream_token(gpt2x_job *job, int32_t id);
mesh_status report_results(gpt2x_job *job);
mesh_status report_ids(const gpt2x_job *job, mesh_prompt prompt);

#endif
