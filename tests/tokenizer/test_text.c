/* Text to ids, and back. */
#include "tests/tokenizer/fixture.h"

#define BAD "\uFFFD"

static void merges_stop_at_the_edges_of_pieces(void **state)
{
    (void)state;
    write_vocab_and_merges("' s\n' S\nt '\nĠ Ġ\nĠ a\na 1\n1 2\nč Ċ\nĊ Ċ\n"
                           "á ł\náł İ\nĠ áłİ\nÂ ħ\nĠ Âħ\n");
    assert_tokens("", "");
    assert_tokens("it's IT'S", "i/t/'s/ /I/T/'/S/");
    assert_tokens("a12", "a/12/");
    assert_tokens("a  a   a  ", "a/ / a/  / a/  /");
    assert_tokens("a\r\na\n\n\na\r\n", "a/\r/\n/a/\n\n/\n/a/\r\n/");
    assert_tokens("  \u180E", " / \u180E/");      /* not white space, though \s matches it */
    assert_tokens(" \xC2\x85!", " /\xC2\x85/!/"); /* U+0085 is white space */
    assert_tokens("a  <|endoftext|>a", "a/  /<|endoftext|>/a/");
}

static void added_tokens_match_leftmost_then_longest(void **state)
{
    (void)state;
    write_tokenizer_json(
        "", JSON({
            "added_tokens" : [
                {"id" : 256, "content" : "ab"}, {"id" : 257, "content" : "abcd"},
                {"id" : 258, "content" : "bcde"}, {"id" : 259, "content" : "中 文"},
                {"id" : 260, "content" : "d!", "normalized" : false}
            ]
        }));
    assert_tokens("abcde abc bcde中 文", "abcd/e/ /ab/c/ /bcde/中 文/");
    assert_tokens("abcd!", "ab/c/d!/"); /* a token that is not normalized goes first */
}

enum { MERGES = 40, LONGEST_WORD = 300 };

typedef struct merge {
    int32_t left, right, joined;
} merge;

/* Writes a tokenizer for words of a, b and c. Few letters make for many ties and overlaps. */
static void write_random_merges(merge merges[MERGES])
{
    char spellings[3 + MERGES][16] = {"a", "b", "c"}, text[MERGES * 32] = "";
    int32_t ids[3 + MERGES] = {'a', 'b', 'c'};
    for (int count = 0, used = 0; count < MERGES;) {
        int left = below(3 + count), right = below(3 + count), next = 3 + count;
        char joined[32];
        bool is_usable =
            snprintf(joined, sizeof joined, "%s%s", spellings[left], spellings[right]) < 6;
        for (int i = 0; i < next; i++)
            is_usable &= strcmp(joined, spellings[i]) != 0;
        if (!is_usable) continue;
        memcpy(spellings[next], joined, strlen(joined));
        ids[next] = 256 + count;
        merges[count++] = (merge){ids[left], ids[right], ids[next]};
        used += sprintf(text + used, "%s %s\n", spellings[left], spellings[right]);
    }
    write_vocab_and_merges(text);
}

static bool merge_the_best_pair(const merge merges[MERGES], int32_t *ids, int count)
{
    for (const merge *m = merges; m < merges + MERGES; m++)
        for (int at = 0; at + 1 < count; at++)
            if (ids[at] == m->left && ids[at + 1] == m->right) {
                memmove(&ids[at], &ids[at + 1], (count - at - 1) * sizeof *ids);
                ids[at] = m->joined;
                return true;
            }
    return false;
}

static void ids_equal_those_of_naive_bpe(void **state)
{
    (void)state;
    for (int round = 0; round < 20; round++) {
        merge merges[MERGES];
        write_random_merges(merges);
        mesh_tokenizer *tokenizer = open_tokenizer();
        for (int bytes = 1; bytes <= LONGEST_WORD; bytes += 1 + below(3)) {
            char word[LONGEST_WORD];
            int32_t want[LONGEST_WORD], *ids;
            for (int i = 0; i < bytes; i++)
                word[i] = (char)(want[i] = 'a' + below(3));
            int want_count = bytes;
            while (merge_the_best_pair(merges, want, want_count))
                want_count--;

            int64_t count;
            assert_int_equal(mesh_tokenize(tokenizer, word, bytes, &ids, &count), MESH_OK);
            assert_int_equal(count, want_count);
            assert_memory_equal(ids, want, count * sizeof *ids);
            free(ids);
        }
        mesh_tokenizer_close(tokenizer);
    }
}

/* Returns the number of ids. */
static int64_t assert_round_trip(const mesh_tokenizer *tokenizer, const char *text, size_t bytes)
{
    int32_t *ids;
    int64_t count;
    assert_int_equal(mesh_tokenize(tokenizer, text, bytes, &ids, &count), MESH_OK);
    size_t decoded_bytes;
    char *decoded = decode(tokenizer, ids, count, &decoded_bytes);
    assert_int_equal(decoded_bytes, bytes);
    assert_memory_equal(decoded, text, bytes);
    free(decoded);
    free(ids);
    return count;
}

static void any_text_survives_a_round_trip(void **state)
{
    (void)state;
    static const char *const parts[] = {
        "a",    " ",      "'s",         "\r\n",          "é", "\u00AD", "中",
        "🦙", "\uD7FF", "\U0010FFFF", "<|endoftext|>", "<|"};
    write_vocab_and_merges("a a\nĠ a\nĠ Ã\nð Ł\n");
    mesh_tokenizer *tokenizer = open_tokenizer();
    for (int round = 0; round < 1000; round++) {
        char text[512], *end = text;
        for (int i = below(30); i > 0; i--)
            if (below(4))
                end = stpcpy(end, parts[below(MESH_COUNT(parts))]);
            else
                *end++ = (char)below(128); /* NUL too */
        assert_round_trip(tokenizer, text, end - text);
    }
    mesh_tokenizer_close(tokenizer);
}

/* Quadratic time would take hours, and meet the test's time limit. */
static void long_runs_finish(void **state)
{
    (void)state;
    enum { BYTES = 1 << 21 };
    static const struct {
        char pair[3];
        int bytes_per_token;
    } runs[] = {{"aa", 4}, {"  ", 2}, {"a.", 1}, {"<|", 1}};
    static char text[BYTES];
    write_vocab_and_merges("a a\naa aa\nĠ Ġ\n");
    mesh_tokenizer *tokenizer = open_tokenizer();
    for (int run = 0; run < MESH_COUNT(runs); run++) {
        for (int i = 0; i < BYTES; i++)
            text[i] = runs[run].pair[i % 2];
        assert_int_equal(assert_round_trip(tokenizer, text, BYTES),
                         BYTES / runs[run].bytes_per_token);
    }
    mesh_tokenizer_close(tokenizer);
}

static void bad_utf8_is_refused_going_in_and_replaced_coming_out(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"é\x80", "é" BAD},
        {"é\xF0\x9F\xA6", "é" BAD},
        {"é\xE4\xB8中", "é" BAD "中"},
        {"é\xE4\xFF!", "é" BAD BAD "!"},
        {"é\xC0\xAF", "é" BAD BAD},                 /* overlong */
        {"é\xE0\x9F\xBF", "é" BAD BAD BAD},         /* overlong */
        {"é\xF0\x8F\xBF\xBF", "é" BAD BAD BAD BAD}, /* overlong */
        {"é\xED\xA0\x80", "é" BAD BAD BAD},         /* a surrogate */
        {"é\xF4\x90\x80\x80", "é" BAD BAD BAD BAD}, /* past U+10FFFF */
    };
    write_vocab_and_merges("");
    mesh_tokenizer *tokenizer = open_tokenizer();
    for (int i = 0; i < MESH_COUNT(cases); i++) {
        const char *text = cases[i][0];
        int32_t ids[8], *unused;
        int64_t count;
        size_t bytes = strlen(text);
        assert_int_equal(mesh_tokenize(tokenizer, text, bytes, &unused, &count), MESH_ERR_ARGUMENT);
        assert_error_has("invalid UTF-8 at byte offset 2");

        for (count = 0; text[count]; count++)
            ids[count] = (uint8_t)text[count];
        char *decoded = decode(tokenizer, ids, count, &bytes);
        assert_string_equal(decoded, cases[i][1]);
        free(decoded);
    }
    mesh_tokenizer_close(tokenizer);
}

static void a_stream_waits_for_whole_characters(void **state)
{
    (void)state;
    write_vocab_and_merges("");
    mesh_tokenizer *tokenizer = open_tokenizer();
    char text[3] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    setbuf(out, NULL);
    mesh_text_stream stream = {0};
    const int32_t start_then_unknown_ids[] = {0xC3, 257, -1};
    for (int i = 0; i < MESH_COUNT(start_then_unknown_ids); i++)
        assert_false(mesh_text_append(tokenizer, &stream, start_then_unknown_ids[i], out));
    assert_string_equal(text, "");
    assert_int_equal(mesh_text_append(tokenizer, &stream, 0xA9, out), MESH_OK);
    assert_string_equal(text, "é");

    assert_int_equal(mesh_text_append(tokenizer, &stream, 256, out), MESH_ERR_FILE); /* full */
    fclose(out);
    mesh_tokenizer_close(tokenizer);
}

static void too_long_a_text_is_refused_unread(void **state)
{
    (void)state;
    write_vocab_and_merges("");
    mesh_tokenizer *tokenizer = open_tokenizer();
    assert_int_equal(mesh_tokenize(tokenizer, "", MESH_MAX_TEXT_BYTES + 1, NULL, NULL),
                     MESH_ERR_ARGUMENT);
    assert_error_has("the limit is 1073741824");
    mesh_tokenizer_close(tokenizer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(merges_stop_at_the_edges_of_pieces),
        TEST(added_tokens_match_leftmost_then_longest),
        TEST(ids_equal_those_of_naive_bpe),
        TEST(any_text_survives_a_round_trip),
        TEST(long_runs_finish),
        TEST(bad_utf8_is_refused_going_in_and_replaced_coming_out),
        TEST(a_stream_waits_for_whole_characters),
        TEST(too_long_a_text_is_refused_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
