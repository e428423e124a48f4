/* From a prompt on the command line to token ids. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "programs/gpt2x/gpt2x.h"
#include "rt/util.h"

static mesh_status parse_ids(const char *text, mesh_prompt *prompt)
{
    prompt->ids = calloc(strlen(text) / 2 + 1, sizeof *prompt->ids);
    if (!prompt->ids) return mesh_out_of_memory();
    for (char *end = NULL; *text; text = end + 1) {
        long long id = strtoll(text, &end, 10);
        bool is_number = end != text;
        end += strspn(end, " \t\r\n");
        if (!is_number || (*end && (*end != ',' || !end[1])))
            return MESH_FAIL(MESH_ERR_ARGUMENT,
                             "--ids takes whole numbers joined by commas, and not '%.20s'", text);
        if (id < 0 || id > INT32_MAX)
            return MESH_FAIL(MESH_ERR_ARGUMENT, "id %.*s is out of range",
                             (int)mesh_min(end - text, 40), text);
        prompt->ids[prompt->count++] = (int32_t)id;
        if (!*end) break;
    }
    return MESH_OK;
}

/* The file may be a pipe, so it is read to its end and not measured. */
static mesh_status read_text(const char *path, char **text_out, size_t *size_out)
{
    FILE *text = open_memstream(text_out, size_out);
    if (!text) return mesh_out_of_memory();
    FILE *file = fopen(path, "re");
    char piece[1 << 16];
    for (size_t size = 0; file && ftell(text) <= MESH_MAX_TEXT_BYTES && !ferror(text) &&
                          (size = fread(piece, 1, sizeof piece, file)) > 0;)
        fwrite(piece, 1, size, text);

    mesh_status status =
        !file || ferror(file) ? MESH_FAIL(MESH_ERR_FILE, "%s", strerror(errno)) : MESH_OK;
    if (file) fclose(file);
    bool is_cut = ferror(text);
    return (fclose(text) != 0 || is_cut) && status == MESH_OK ? mesh_out_of_memory() : status;
}

mesh_status read_prompt(prompt_option option, const mesh_tokenizer *tokenizer,
                        mesh_prompt *prompt_out)
{
    if (option.form == PROMPT_IDS) return parse_ids(option.value, prompt_out);
    if (option.form == PROMPT_TEXT)
        return mesh_tokenize(tokenizer, option.value, strlen(option.value), &prompt_out->ids,
                             &prompt_out->count);

    char *text = NULL;
    size_t size = 0;
    mesh_status status = read_text(option.value, &text, &size);
    if (status == MESH_OK)
        status = mesh_tokenize(tokenizer, text, size, &prompt_out->ids, &prompt_out->count);
    free(text);
    return status == MESH_OK ? MESH_OK
                             : MESH_FAIL(status, "%.1000s: %s", option.value, mesh_error());
}
