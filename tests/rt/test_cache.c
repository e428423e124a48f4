/* The disk cache of kernels, in front of a compiler that only counts its calls. */
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rt/compiler.h"
#include "tests/support/harness.h"

static int compilations;

/* The binary is the text itself, so the wrong entry cannot pass for the right one. */
static mesh_status copy_text(const mesh_compiler *compiler, const mesh_kernel_spec *spec,
                             const char *text, mesh_bytes *binary_out)
{
    compilations++;
    *binary_out = (mesh_bytes){strdup(text), strlen(text) + 1};
    return strcmp(spec->name, "bad") ? MESH_OK
                                     : MESH_FAIL(MESH_ERR_KERNEL, "%s", compiler->identity);
}

typedef struct request {
    mesh_compiler compiler;
    mesh_kernel_spec spec;
} request;

static const request usual = {{"version 1", .compile = copy_text},
                              {"name", "source", .define_count = 1, .defines = {{"SIZE", 1}}}};

/* Fails unless the right binary comes back. Returns whether it came from the cache. */
static bool hits(request wanted)
{
    int before = compilations;
    char *text = NULL;
    mesh_bytes binary = {0};
    assert_ok(mesh_assemble_source(&wanted.compiler, &wanted.spec, &text));
    assert_ok(mesh_compile_cached(&wanted.compiler, &wanted.spec, &binary));
    assert_int_equal(binary.size, strlen(text) + 1);
    assert_string_equal(binary.data, text);
    free(binary.data);
    free(text);
    return compilations == before;
}

static void assert_misses_once(request wanted)
{
    assert_false(hits(wanted));
    assert_true(hits(wanted));
}

/* Fails unless one file matches. The path is valid until the next call. */
static const char *only_file(const char *pattern)
{
    static char path[PATH_MAX];
    glob_t found;
    assert_int_equal(glob(pattern, 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

#define assert_new_entry_for(change) \
    do {                             \
        request other = usual;       \
        other.change;                \
        assert_misses_once(other);   \
    } while (0)

TEST(all_that_shapes_a_binary_is_in_the_key)
{
    assert_misses_once(usual);
    assert_new_entry_for(spec.source = "another source");
    assert_new_entry_for(spec.source = "#include \"rt/block.h\"");
    assert_new_entry_for(spec.defines[0].value = 2);
    assert_new_entry_for(spec.defines[0].name = "DEPTH");
    assert_new_entry_for(spec.define_count = 0);
    assert_new_entry_for(spec.threads = 2);
    assert_new_entry_for(spec.shared_bytes = 16);
    assert_new_entry_for(spec.blocks_per_unit = 2);
    assert_new_entry_for(spec.check_bounds = true);
    assert_new_entry_for(compiler.identity[8] = '2');
    assert_new_entry_for(compiler.ptx_arch = 90);
    assert_new_entry_for(compiler.for_gpu = true);
    assert_true(hits(usual));
}

TEST(a_damaged_entry_is_replaced)
{
    assert_misses_once(usual);
    const char *entry = only_file("cache/*");
    static const off_t lengths[] = {0, 1, 32, 33, 1000, 1 << 20};
    for (int i = 0; i < MESH_COUNT(lengths); i++) {
        assert_int_equal(truncate(entry, lengths[i]), 0);
        assert_misses_once(usual);
    }

    FILE *file = fopen(entry, "r+");
    assert_int_equal(fputc('!', file), '!');
    assert_int_equal(fclose(file), 0);
    assert_misses_once(usual);
}

TEST(a_failed_compilation_is_not_kept)
{
    request bad = usual;
    bad.spec.name = "bad";
    for (int attempt = 0; attempt < 2; attempt++) {
        mesh_bytes binary = {0};
        assert_refused(mesh_compile_cached(&bad.compiler, &bad.spec, &binary), MESH_ERR_KERNEL, "");
        free(binary.data);
    }
}

/* Permissions would not stop root, so things are put in the way instead. */
TEST(an_unwritable_cache_only_costs_time)
{
    assert_misses_once(usual);
    const char *entry = only_file("cache/*");
    assert_true(unlink(entry) == 0 && mkdir(entry, 0700) == 0);
    assert_false(hits(usual) || hits(usual));
    only_file("cache/*"); /* no draft is left */

    char too_long[2 * PATH_MAX] = "";
    memset(too_long, 'x', sizeof too_long - 1);
    assert_int_equal(mknod("file", S_IFREG, 0), 0);
    const char *const folders[] = {"file", "file/cache", too_long};
    for (int i = 0; i < MESH_COUNT(folders); i++) {
        setenv("MESH_CACHE_DIR", folders[i], 1);
        assert_false(hits(usual) || hits(usual));
    }
}

TEST(the_first_variable_that_is_set_names_the_folder)
{
    static const struct {
        const char *variable, *value, *entries;
    } homes[] = {{"MESH_CACHE_DIR", "not/yet/made", "not/yet/made/*"},
                 {"XDG_CACHE_HOME", "xdg", "xdg/meshrt/*"},
                 {"HOME", "home", "home/.cache/meshrt/*"}};
    for (int i = 0; i < MESH_COUNT(homes); i++)
        setenv(homes[i].variable, homes[i].value, 1);
    for (int i = 0; i < MESH_COUNT(homes); i++) {
        assert_misses_once(usual);
        only_file(homes[i].entries);
        setenv(homes[i].variable, "", 1);
    }
    assert_false(hits(usual) || hits(usual));
}

TEST(ranks_may_store_one_entry_at_once)
{
    enum { RANKS = 8 };
    for (int rank = 0; rank < RANKS; rank++)
        if (fork() == 0) {
            mesh_bytes binary = {0};
            _exit(mesh_compile_cached(&usual.compiler, &usual.spec, &binary));
        }
    for (int rank = 0; rank < RANKS; rank++) {
        int status = -1;
        wait(&status);
        assert_int_equal(status, 0);
    }
    only_file("cache/*");
    assert_true(hits(usual));
}

static int enter_new_folder(void **state)
{
    char *folder = *state = strdup("cache-test-XXXXXX");
    return !mkdtemp(folder) || chdir(folder) || setenv("MESH_CACHE_DIR", "cache", 1);
}

static int remove_path(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    int failed = chdir("..") || nftw(*state, remove_path, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return failed;
}

#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(all_that_shapes_a_binary_is_in_the_key),
        IN_NEW_FOLDER(a_damaged_entry_is_replaced),
        IN_NEW_FOLDER(a_failed_compilation_is_not_kept),
        IN_NEW_FOLDER(an_unwritable_cache_only_costs_time),
        IN_NEW_FOLDER(the_first_variable_that_is_set_names_the_folder),
        IN_NEW_FOLDER(ranks_may_store_one_entry_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
