/* Files as people save them, files that must be refused, and damaged ones. */
#include <sys/stat.h>
#include <unistd.h>

#include "tests/tokenizer/fixture.h"

#define BOM "\uFEFF"

static const char merges[] = "# #\na b\nĠ ab\n"; /* ids 256 to 258 */

static void assert_merges_work(void)
{
    assert_tokens("ab ab##", "ab/ ab/##/");
}

static void assert_refused(const char *file, const char *cause)
{
    mesh_tokenizer *tokenizer = NULL;
    assert_int_equal(mesh_tokenizer_open(".", &tokenizer), MESH_ERR_FILE);
    assert_null(tokenizer);
    assert_error_has(file);
    assert_error_has(cause);
}

static void merges_txt_is_read_however_it_was_saved(void **state)
{
    (void)state;
    static const char *const forms[] = {merges, "#version: 0.2\n# #\na b\nĠ ab",
                                        BOM "#version: 0.2\r\n# #\r\na b\r\nĠ ab\r\n\r\n"};
    write_vocab_and_merges(merges);
    for (int i = 0; i < MESH_COUNT(forms); i++) {
        write_text("merges.txt", forms[i]);
        assert_merges_work();
    }
}

static void harmless_settings_are_accepted(void **state)
{
    (void)state;
    static const char *const changes[] = {
        JSON({}),
        JSON({"model" : {"merges" : [ "# #", "a b", "Ġ ab" ]}}),
        JSON({"model" : {"type" : "BPE", "dropout" : 0.0, "unk_token" : "?"}}),
        JSON({"truncation" : {"max_length" : 1}, "padding" : {"strategy" : {"Fixed" : 9}}}),
        JSON({
            "post_processor" : {
                "type" : "TemplateProcessing",
                "single" : [ {"Sequence" : {"id" : "A", "type_id" : 0}} ]
            }
        }),
    };
    write_text("vocab.json", "tokenizer.json goes first");
    write_text("tokenizer_config.json", BOM JSON({"add_bos_token" : false, "pad_token" : null}));
    for (int i = 0; i < MESH_COUNT(changes); i++) {
        write_tokenizer_json(merges, changes[i]);
        assert_merges_work();
    }
}

static void added_tokens_come_from_every_file(void **state)
{
    (void)state;
    write_vocab_and_merges(merges);
    write_text("added_tokens.json", JSON({"<a>" : 261, "<b>" : 260}));
    assert_tokens("<a><b> ab<|endoftext|>", "<a>/<b>/ ab/<|endoftext|>/");
    write_text(
        "special_tokens_map.json",
        JSON({"sep_token" : {"content" : "ab"}, "additional_special_tokens" : [ "##", "<a>" ]}));
    assert_tokens("<a> ab", "<a>/ /ab/");
    write_text("tokenizer_config.json",
               JSON({"added_tokens_decoder" : {"260" : {"content" : "<c>"}}, "pad_token" : "<c>"}));
    assert_tokens("<a><c> ab", "</a/>/<c>/ ab/");
}

static void a_byte_without_a_token_is_dropped(void **state)
{
    (void)state;
    write_text("vocab.json", JSON({"a" : 0, "aa" : 1}));
    write_text("merges.txt", "a a");
    assert_tokens("aba b", "aa/");
    write_text("tokenizer.json", JSON({
                   "pre_tokenizer" : {"type" : "ByteLevel", "add_prefix_space" : false},
                   "model" : {"vocab" : {"?" : 0}, "merges" : [], "unk_token" : "?"}
               }));
    assert_refused("tokenizer.json", "model.unk_token");
}

static void faults_in_tokenizer_json_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {JSON({"model" : {"type" : "Unigram"}}), "model.type is \"Unigram\""},
        {JSON({"model" : {"dropout" : 0.5}}), "model.dropout is 0.5"},
        {JSON({"model" : {"ignore_merges" : true}}), "model.ignore_merges"},
        {JSON({"model" : {"end_of_word_suffix" : "</w>"}}), "model.end_of_word_suffix"},
        {JSON({"normalizer" : {"type" : "NFC"}}), "NFC"},
        {JSON({"pre_tokenizer" : null}), "pre_tokenizer.type is null"},
        {JSON({"pre_tokenizer" : {"add_prefix_space" : true}}), "add_prefix_space"},
        {JSON({"pre_tokenizer" : {"use_regex" : false}}), "use_regex"},
        {JSON({"post_processor" : {"type" : "RobertaProcessing"}}), "RobertaProcessing"},
        {JSON({"post_processor" : {"single" : [ {"SpecialToken" : {}} ]}}),
         "post_processor.single"},
        {JSON({"decoder" : {"type" : "Metaspace"}}), "Metaspace"},
        {JSON({"added_tokens" : [ {"id" : 259, "content" : "<m>", "lstrip" : true} ]}),
         "'<m>', lstrip"},
        {JSON({"added_tokens" : [ {"id" : 259, "content" : ""} ]}), "no content"},
        {JSON({"added_tokens" : [ {"id" : 259, "content" : "ab"} ]}), "259 here and 257 elsewhere"},
        {JSON({"added_tokens" : [ {"id" : 7, "content" : "<m>"} ]}), "as another token does"},
        {JSON({"model" : {"vocab" : {"far" : 4294967296}}}), "'far' is not a number from 0 to 259"},
        {JSON({"model" : {"vocab" : []}}), "no vocabulary"},
        {JSON({"model" : {"merges" : null}}), "model.merges"},
        {JSON({"model" : {"merges" : [[ "a", "b", "c" ]]}}), "merge 1: it is not a pair"},
        {JSON({"model" : {"merges" : [ "a b", "b a" ]}}), "merge 2: 'ba' is not in the vocabulary"},
    };
    for (int i = 0; i < MESH_COUNT(cases); i++) {
        write_tokenizer_json(merges, cases[i][0]);
        assert_refused("./tokenizer.json: ", cases[i][1]);
    }
}

static void faults_in_other_files_are_named(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"tokenizer_config.json", JSON({"add_bos_token" : true}), "add_bos_token is true"},
        {"tokenizer_config.json", JSON({"add_prefix_space" : true}), "add_prefix_space"},
        {"tokenizer_config.json", JSON({"split_special_tokens" : true}), "split_special_tokens"},
        {"tokenizer_config.json", JSON({"tokenizer_class" : "BartTokenizer"}), "BartTokenizer"},
        {"special_tokens_map.json", JSON({"pad_token" : "<pad>"}), "'<pad>' has no id"},
        {"added_tokens.json", JSON({"<a>" : 300}), "from 0 to 260"},
        {"vocab.json", "{\"a\": 0, \"b", "cut short"},
        {"vocab.json", "<html>", "invalid JSON at line 1"},
        {"vocab.json", "[]", "not a JSON object"},
        {"merges.txt", "# #\na b\n", "no merge makes token 258"},
        {"merges.txt", "# #\na", "merge 2: it is not a pair"},
        {"merges.txt", "# #\n\xC4", "not UTF-8 text at byte offset 4"},
    };
    for (int i = 0; i < MESH_COUNT(cases); i++) {
        write_vocab_and_merges(merges);
        write_text(cases[i][0], cases[i][1]);
        assert_refused(cases[i][0], cases[i][2]);
        remove(cases[i][0]);
    }
}

static void missing_and_odd_files_are_named(void **state)
{
    (void)state;
    assert_false(mesh_tokenizer_exists("."));
    assert_refused("tokenizer.json", "No such file");
    write_text("vocab.json", "{}");
    assert_true(mesh_tokenizer_exists("."));
    assert_refused("merges.txt", "No such file");
    assert_int_equal(mkfifo("merges.txt", 0600), 0);
    assert_refused("merges.txt", "not a regular file");
    assert_int_equal(symlink("gone", "tokenizer.json"), 0);
    assert_refused("tokenizer.json", "No such file");
}

static void limits_are_stated(void **state)
{
    (void)state;
    write_vocab_and_merges(merges);
    char text[300];
    snprintf(text, sizeof text, "{\"%257s\": 260}", "");
    write_text("added_tokens.json", text);
    assert_refused("added_tokens.json", "257 bytes, and the limit is 256");
    assert_int_equal(truncate("vocab.json", (32 << 20) + 1), 0);
    assert_refused("vocab.json", "the limit is 33554432");
}

/* Either way of ending is fine, so long as the sanitizers see nothing. */
static void open_and_use_or_refuse(void)
{
    static const char text[] = "ab ab <a><b>#";
    mesh_tokenizer *tokenizer = NULL;
    if (mesh_tokenizer_open(".", &tokenizer) != MESH_OK) {
        assert_true(strstr(mesh_error(), ".json: ") || strstr(mesh_error(), ".txt: "));
        return;
    }
    int32_t *ids;
    int64_t count;
    size_t bytes;
    assert_int_equal(mesh_tokenize(tokenizer, text, strlen(text), &ids, &count), MESH_OK);
    free(decode(tokenizer, ids, count, &bytes));
    free(ids);
    mesh_tokenizer_close(tokenizer);
}

static void fuzz(const char *name, const char *seed)
{
    for (int round = 0; round < 2000; round++) {
        char *text = strdup(seed);
        size_t bytes = strlen(seed);
        for (int changes = 1 + below(2); changes > 0; changes--) {
            int at = below(bytes), from = below(bytes), way = below(10);
            if (way == 0)
                bytes = at + 1;
            else if (way < 5)
                text[at] = (char)(text[at] ^ 1 << below(8));
            else /* the file's own bytes are the likeliest to mean something */
                memmove(text + at, text + from, mesh_min(way - 4, bytes - mesh_max(at, from)));
        }
        write_bytes(name, text, bytes);
        free(text);
        open_and_use_or_refuse();
    }
    write_text(name, seed);
    mesh_tokenizer_close(open_tokenizer());
}

static void damaged_files_do_no_harm(void **state)
{
    (void)state;
    write_text("merges.txt", "");
    fuzz("vocab.json", JSON({"a" : 0, "b" : 1, "Ġ" : 2, "#" : 3}));
    write_text("vocab.json", JSON({"a" : 0, "b" : 1, "Ġ" : 2, "ab" : 3, "Ġab" : 4}));
    fuzz("merges.txt", "#version: 0.2\na b\nĠ ab\n");
    fuzz("added_tokens.json", JSON({"<a>" : 5, "<b>" : 6}));
    fuzz("tokenizer_config.json",
         JSON({"added_tokens_decoder" : {"5" : {"content" : "<a>"}}, "eos_token" : "<a>"}));
    fuzz("tokenizer.json", JSON({
             "added_tokens" : [ {"id" : 6, "content" : "<b>", "special" : true} ],
             "pre_tokenizer" : {"type" : "ByteLevel", "add_prefix_space" : false},
             "model" : {
                 "vocab" : {"a" : 0, "b" : 1, "Ġ" : 2, "ab" : 3, "Ġab" : 4},
                 "merges" : [ "a b", [ "Ġ", "ab" ] ]
             }
         }));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(merges_txt_is_read_however_it_was_saved),
        TEST(harmless_settings_are_accepted),
        TEST(added_tokens_come_from_every_file),
        TEST(a_byte_without_a_token_is_dropped),
        TEST(faults_in_tokenizer_json_are_named),
        TEST(faults_in_other_files_are_named),
        TEST(missing_and_odd_files_are_named),
        TEST(limits_are_stated),
        TEST(damaged_files_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
