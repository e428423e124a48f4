#include "mesh/lm/tokenizer_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "mesh/io/file.h"
#include "mesh/lm/tokenizer.h"
#include "mesh/lm/utf8.h"
#include "rt/util.h"

#define REFUSE(...) MESH_FAIL(MESH_ERR_FILE, __VA_ARGS__)

typedef mesh_status parser(char *text, json_t **json_out);

static mesh_status parse_object(char *text, json_t **json_out)
{
    json_error_t error;
    *json_out = json_loads(text, 0, &error);
    if (json_is_object(*json_out)) return MESH_OK;
    if (*json_out) return REFUSE("it is not a JSON object");
    bool is_cut = json_error_code(&error) == json_error_premature_end_of_input;
    return REFUSE("%s at line %d, column %d: %s", is_cut ? "the file is cut short" : "invalid JSON",
                  error.line, error.column, error.text);
}

/* Gives the list of "left right" strings that tokenizer.json would hold. */
static mesh_status parse_merges(char *text, json_t **json_out)
{
    static const char version[] = "#version";
    if (!strncmp(text, version, strlen(version))) text += strcspn(text, "\r\n");
    *json_out = json_array();
    for (const char *line; (line = strsep(&text, "\r\n"));)
        if (*line && json_array_append_new(*json_out, json_string(line)) != 0)
            return mesh_out_of_memory();
    return MESH_OK;
}

static mesh_status parse_text(char *text, size_t bytes, parser *parse, json_t **json_out)
{
    static const char byte_order_mark[] = u8"\uFEFF";
    size_t valid = mesh_utf8_valid_bytes(text, strlen(text));
    if (valid < bytes) return REFUSE("it is not UTF-8 text at byte offset %zu", valid);
    if (!strncmp(text, byte_order_mark, strlen(byte_order_mark))) text += strlen(byte_order_mark);
    return parse(text, json_out);
}

static mesh_status parse_file(const char *path, parser *parse, json_t **json_out)
{
    struct stat about;
    if (stat(path, &about) != 0) return REFUSE("%s", strerror(errno));
    if (!S_ISREG(about.st_mode)) return REFUSE("it is not a regular file");
    size_t bytes = about.st_size;
    if (bytes > MESH_MAX_TOKENIZER_FILE_BYTES)
        return REFUSE("it has %zu bytes, and the limit is %d", bytes,
                      MESH_MAX_TOKENIZER_FILE_BYTES);
    FILE *file = fopen(path, "rbe");
    if (!file) return REFUSE("%s", strerror(errno));

    char *text = calloc(bytes + 1, 1);
    mesh_status status = text ? MESH_OK : mesh_out_of_memory();
    if (status == MESH_OK && fread(text, 1, bytes, file) != bytes)
        status = REFUSE("%s", ferror(file) ? strerror(errno) : "it shrank while being read");
    if (status == MESH_OK) status = parse_text(text, bytes, parse, json_out);
    free(text);
    fclose(file);
    return status;
}

static mesh_status require(const char *folder, const char *name, parser *parse,
                           mesh_tokenizer_file *file)
{
    file->name = name;
    return mesh_in_file(name, parse_file(mesh_path_in(folder, name).text, parse, &file->json));
}

static mesh_status read_if_there(const char *folder, const char *name, mesh_tokenizer_file *file)
{
    return mesh_folder_has(folder, name) ? require(folder, name, parse_object, file) : MESH_OK;
}

static bool has_vocab_or_merges(const char *folder)
{
    return mesh_folder_has(folder, "vocab.json") || mesh_folder_has(folder, "merges.txt");
}

bool mesh_tokenizer_exists(const char *folder)
{
    return mesh_folder_has(folder, "tokenizer.json") || has_vocab_or_merges(folder);
}

static mesh_tokenizer_file model_part(mesh_tokenizer_file whole, const char *key)
{
    json_t *part = json_object_get(json_object_get(whole.json, "model"), key);
    return (mesh_tokenizer_file){whole.name, json_incref(part)};
}

static mesh_status read_model(const char *folder, mesh_tokenizer_files *files)
{
    if (!mesh_folder_has(folder, "tokenizer.json") && has_vocab_or_merges(folder)) {
        mesh_status status = require(folder, "vocab.json", parse_object, &files->vocab);
        if (status != MESH_OK) return status;
        return require(folder, "merges.txt", parse_merges, &files->merges);
    }
    mesh_status status = require(folder, "tokenizer.json", parse_object, &files->tokenizer);
    files->vocab = model_part(files->tokenizer, "vocab");
    files->merges = model_part(files->tokenizer, "merges");
    return status;
}

mesh_status mesh_tokenizer_files_read(const char *folder, mesh_tokenizer_files *files)
{
    mesh_status status = read_model(folder, files);
    if (status == MESH_OK) status = read_if_there(folder, "tokenizer_config.json", &files->config);

    /* This key took the place of two older files, which Hugging Face then leaves unread. */
    if (status != MESH_OK || json_object_get(files->config.json, "added_tokens_decoder"))
        return status;
    status = read_if_there(folder, "special_tokens_map.json", &files->special_tokens);
    if (status != MESH_OK) return status;
    return read_if_there(folder, "added_tokens.json", &files->added_tokens);
}

void mesh_tokenizer_files_free(mesh_tokenizer_files *files)
{
    json_decref(files->tokenizer.json);
    json_decref(files->config.json);
    json_decref(files->special_tokens.json);
    json_decref(files->added_tokens.json);
    json_decref(files->vocab.json);
    json_decref(files->merges.json);
}
