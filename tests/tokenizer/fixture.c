#include "tests/tokenizer/fixture.h"

#include <ftw.h>
#include <unistd.h>

int enter_folder(void **state)
{
    srand48(1);
    *state = strdup("tokenizer-XXXXXX");
    return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

int leave_folder(void **state)
{
    int failed = chdir("..") || nftw(*state, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return failed;
}

int below(size_t limit)
{
    return (int)(lrand48() % limit);
}

void write_bytes(const char *name, const char *text, size_t bytes)
{
    remove(name); /* some file systems sync a file that is overwritten */
    FILE *file = fopen(name, "wb");
    assert_true(file && fwrite(text, 1, bytes, file) == bytes && fclose(file) == 0);
}

void write_text(const char *name, const char *text)
{
    write_bytes(name, text, strlen(text));
}

static void write_json(const char *name, json_t *json)
{
    assert_int_equal(json_dump_file(json, name, 0), 0);
    json_decref(json);
}

static void add_token(json_t *vocab, const char *spelling)
{
    if (!json_object_get(vocab, spelling))
        json_object_set_new(vocab, spelling, json_integer((json_int_t)json_object_size(vocab)));
}

static json_t *make_pairs(const char *merges)
{
    json_t *pairs = json_array();
    char left[64], right[64];
    for (int used; sscanf(merges, "%63s %63s%n", left, right, &used) == 2; merges += used)
        json_array_append_new(pairs, json_pack("[ss]", left, right));
    return pairs;
}

static json_t *make_vocab(const char *merges)
{
    json_t *vocab = json_object();
    for (int byte = 0, spare = 256; byte < 256; byte++) {
        bool is_visible = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
        int code = is_visible ? byte : spare++;
        char ascii[] = {(char)code, 0};
        char wide[] = {(char)(0xC0 + code / 64), (char)(0x80 + code % 64), 0};
        add_token(vocab, code < 128 ? ascii : wide);
    }
    json_t *pairs = make_pairs(merges);
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const char *left, *right;
        char joined[128];
        json_unpack(json_array_get(pairs, i), "[ss]", &left, &right);
        snprintf(joined, sizeof joined, "%s%s", left, right);
        add_token(vocab, joined);
    }
    json_decref(pairs);
    return vocab;
}

void write_tokenizer_json(const char *merges, const char *changes)
{
    json_t *whole =
        json_pack("{s{ss sb} s{so so}}", "pre_tokenizer", "type", "ByteLevel", "add_prefix_space",
                  false, "model", "vocab", make_vocab(merges), "merges", make_pairs(merges));
    json_t *overlay = json_loads(changes, 0, NULL);
    assert_int_equal(json_object_update_recursive(whole, overlay), 0);
    json_decref(overlay);
    write_json("tokenizer.json", whole);
}

void write_vocab_and_merges(const char *merges)
{
    json_t *vocab = make_vocab(merges);
    add_token(vocab, "<|endoftext|>");
    write_json("vocab.json", vocab);
    write_text("merges.txt", merges);
}

mesh_tokenizer *open_tokenizer(void)
{
    mesh_tokenizer *tokenizer = NULL;
    if (mesh_tokenizer_open(".", &tokenizer) != MESH_OK) fail_msg("%s", mesh_error());
    return tokenizer;
}

char *decode(const mesh_tokenizer *tokenizer, const int32_t *ids, int64_t count, size_t *bytes_out)
{
    char *text = NULL;
    FILE *out = open_memstream(&text, bytes_out);
    mesh_text_stream stream = {0};
    for (int64_t i = 0; i < count; i++)
        assert_int_equal(mesh_text_append(tokenizer, &stream, ids[i], out), MESH_OK);
    assert_int_equal(mesh_text_finish(&stream, out), MESH_OK);
    fclose(out);
    return text;
}

void assert_tokens(const char *text, const char *tokens)
{
    mesh_tokenizer *tokenizer = open_tokenizer();
    int32_t *ids;
    int64_t count;
    assert_int_equal(mesh_tokenize(tokenizer, text, strlen(text), &ids, &count), MESH_OK);
    char shown[256] = "";
    for (size_t i = 0, bytes, used = 0; i < (size_t)count; i++) {
        char *token = decode(tokenizer, &ids[i], 1, &bytes);
        used += snprintf(shown + used, sizeof shown - used, "%s/", token);
        free(token);
    }
    assert_string_equal(shown, tokens);
    free(ids);
    mesh_tokenizer_close(tokenizer);
}

void assert_error_has(const char *words)
{
    if (!strstr(mesh_error(), words)) fail_msg("want \"%s\" in \"%s\"", words, mesh_error());
}
