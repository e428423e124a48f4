/* Each test runs in an empty folder of its own, and writes a small tokenizer there. Each byte is
 * its own id, and the tokens that the merges make follow in order. */
#ifndef MESH_TESTS_TOKENIZER_FIXTURE_H
#define MESH_TESTS_TOKENIZER_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <jansson.h>

#include "mesh/lm/tokenizer.h"
#include "rt/util.h"

#define JSON(...) #__VA_ARGS__
#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)

int enter_folder(void **state);
int leave_folder(void **state);

/** Returns a seeded random number. */
int below(size_t limit);

void write_bytes(const char *name, const char *text, size_t bytes);
void write_text(const char *name, const char *text);

/** Writes tokenizer.json, with the JSON object `changes` laid over it. */
void write_tokenizer_json(const char *merges, const char *changes);

/** Writes vocab.json, which ends with <|endoftext|>, and merges.txt. */
void write_vocab_and_merges(const char *merges);

mesh_tokenizer *open_tokenizer(void);

/** Returns the text of some ids, for the caller to free. */
char *decode(const mesh_tokenizer *tokenizer, const int32_t *ids, int64_t count, size_t *bytes_out);

/** Checks that the folder's tokenizer cuts a text as `tokens` shows: "a/b/c/". */
void assert_tokens(const char *text, const char *tokens);

void assert_error_has(const char *words);

#endif
