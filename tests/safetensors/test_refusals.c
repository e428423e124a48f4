/* Each fault in a model gets a message that names the file and the cause. */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/safetensors/folder.h"

#define ONLY(dtype, shape, range) "{" ENTRY("w", dtype, shape, range) "}"
#define PAIR(first, second) "{" ENTRY("a", "U8", "4", first) "," ENTRY("b", "U8", "4", second) "}"

typedef struct fault {
    const char *json, *cause;
} fault;

static const char sound_header[] = ONLY("F32", "2", "0,8"), data[8];

static void assert_open_fails(const char *folder, const char *file, const char *cause)
{
    assert_refused(mesh_tensors_open(folder, &tensors), MESH_ERR_FILE, cause);
    assert_non_null(strstr(mesh_error(), file));
    assert_null(tensors);
}

TEST(bad_headers)
{
    const fault faults[] = {
        {"", "JSON is malformed"},
        {"{'w':", "JSON is malformed"},
        {"{'\xff':1}", "JSON is malformed"},
        {"{'w':1,'w':2}", "duplicate"},
        {"[]", "not an object"},
        {"{'w':1}", "tensor w: its data_offsets"},
        {"{'w':{'shape':[2],'data_offsets':[0,8]}}", "tensor w: it has no dtype"},
        {"{'w':{'dtype':'F32','data_offsets':[0,8]}}", "tensor w: its shape is not a list"},
        {ONLY("F32", "1,1,1,1,1,1,1,1,2", "0,8"), "at most 8 sizes"},
        {ONLY("F32", "-1,-2", "0,8"), "not a whole number"},
        {ONLY("F32", "2.0", "0,8"), "not a whole number"},
        {ONLY("F32", "4294967296,4294967296", "0,8"), "2^63 elements"},
        {ONLY("F32", "4611686018427387906", "0,8"), "8 bytes for 4611686018427387906 elements"},
        {ONLY("F16", "2", "0,8"), "8 bytes for 2 elements of F16"},
        {ONLY("F32", "1", "0,7"), "7 bytes for 1 elements"},
        {ONLY("F32", "2", "8,0"), "not a range"},
        {ONLY("F32", "2", "-8,0"), "not a range"},
        {ONLY("F32", "2", "0,8,8"), "not a range"},
        {ONLY("F32", "2", "0,9223372036854775807"), "cut short"},
        {ONLY("F32", "2", "0,18446744073709551616"), "too big"},
        {PAIR("0,4", "3,7"), "tensors a and b overlap"},
        {PAIR("0,4", "0,4"), "overlap"},
        {ONLY("F32", "1", "4,8"), "belongs to no tensor"},
        {"{}", "byte 10 belongs to no tensor"},
    };
    for (int i = 0; i < MESH_COUNT(faults); i++) {
        write_tensors(SINGLE, faults[i].json, data, sizeof data);
        assert_open_fails(".", SINGLE, faults[i].cause);
    }
}

TEST(a_file_cut_anywhere)
{
    write_tensors(SINGLE, sound_header, data, sizeof data);
    for (off_t bytes = 8 + strlen(sound_header) + sizeof data - 1; bytes >= 0; bytes--) {
        assert_int_equal(truncate(SINGLE, bytes), 0);
        assert_open_fails(".", SINGLE, "cut short");
    }
}

TEST(other_things_in_the_files_place)
{
    write_text(SINGLE,
               "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 548105171\n");
    assert_open_fails(".", SINGLE, "Git LFS pointer");
    write_text(SINGLE, "\x01\xE1\xF5\x05");
    assert_int_equal(truncate(SINGLE, 200000000), 0);
    assert_open_fails(".", SINGLE, "claims 100000001 bytes, and the limit is 100000000");
    assert_int_equal(unlink(SINGLE) || mkfifo(SINGLE, 0600), 0);
    assert_open_fails(".", SINGLE, "a pipe");
    assert_int_equal(unlink(SINGLE) || symlink("gone", SINGLE), 0);
    assert_open_fails(".", SINGLE, "No such file");
}

TEST(folders_without_a_model)
{
    char too_long[2 * PATH_MAX] = "";
    assert_open_fails(memset(too_long, '/', sizeof too_long - 1), "//", "too long");
    assert_open_fails("", "", "name is empty");
    assert_open_fails("gpt2", "gpt2", "No such file");
    assert_int_equal(mkdir("gpt2", 0700), 0);
    assert_open_fails("gpt2", "gpt2", "neither " SINGLE " nor " INDEX);
    write_text("gpt2/pytorch_model.bin", "");
    assert_open_fails("gpt2", "gpt2", "only in pytorch_model.bin");
    assert_open_fails("gpt2/pytorch_model.bin", "gpt2", "Not a directory");
}

TEST(bad_indexes)
{
    const fault faults[] = {
        {"", "JSON is malformed"},
        {"{'weight_map':[]}", "no weight_map"},
        {"{'weight_map':{'w':1}}", "tensor w has no file name"},
        {"{'weight_map':{'w':'shard','v':'absent'}}", "absent: No such file"},
        {"{'weight_map':{'w':'shard','v':'shard'}}", "tensor v is not in its shard"},
        {"{'weight_map':{'w':'cut'}}", "cut: tensor w: the file is cut short"},
        {"{'weight_map':{'w':'../gpt2/shard'}}", "../gpt2/shard is not a file directly in"},
        {"{'weight_map':{'w':'/shard'}}", "/shard is not a file directly in"},
        {"{'weight_map':{'w':'..'}}", ".. is not a file directly in"},
    };
    assert_int_equal(mkdir("gpt2", 0700), 0);
    write_tensors("gpt2/shard", sound_header, data, sizeof data);
    write_tensors("gpt2/cut", sound_header, data, sizeof data - 1);
    for (int i = 0; i < MESH_COUNT(faults); i++) {
        write_text("gpt2/" INDEX, faults[i].json);
        assert_open_fails("gpt2", INDEX, faults[i].cause);
    }
}

TEST(reading_another_dtype)
{
    float out = 0;
    write_tensors(SINGLE, ONLY("I64", "1", "0,8"), data, sizeof data);
    assert_refused(read_window("w", (mesh_window){0, 0, 1, 1}, MESH_F32, &out), MESH_ERR_FILE,
                   SINGLE ": tensor w: its dtype is I64");
}

TEST(reading_what_is_not_there)
{
    float out[2];
    write_tensors(SINGLE, sound_header, data, sizeof data);
    assert_refused(read_window("w", (mesh_window){0, 1, 1, 2}, MESH_F32, out), MESH_ERR_ARGUMENT,
                   "tensor w: the window reaches outside");
    assert_int_equal(truncate(SINGLE, 8), 0);
    assert_refused(read_window("w", (mesh_window){0, 0, 1, 2}, MESH_F32, out), MESH_ERR_FILE,
                   "tensor w: the file shrank");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(bad_headers),
        FOLDER_TEST(a_file_cut_anywhere),
        FOLDER_TEST(other_things_in_the_files_place),
        FOLDER_TEST(folders_without_a_model),
        FOLDER_TEST(bad_indexes),
        FOLDER_TEST(reading_another_dtype),
        FOLDER_TEST(reading_what_is_not_there),
    };
    return run_in_folder(tests, MESH_COUNT(tests));
}
