/* Sound models give their tensors' exact values. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ref/scalar.h"
#include "tests/safetensors/folder.h"
#include "tests/support/float_mode.h"
#include "tests/support/numbers.h"

static const float counting[] = {1, 2, 3, 4, 5, 6, 7, 8};

static void assert_holds(const char *name, int dims, int rows, int cols, const float *want)
{
    float got[MESH_COUNT(counting)];
    assert_int_equal(find(name)->dims, dims);
    assert_int_equal(find(name)->source.rows, rows);
    assert_int_equal(find(name)->source.cols, cols);
    assert_ok(read_window(name, (mesh_window){0, 0, rows, cols}, MESH_F32, got));
    assert_same_bits(name, MESH_F32, got, want, rows * cols);
}

TEST(any_shape_is_rows_of_its_last_dimension)
{
    /* clang-format off */
    write_tensors(SINGLE,
                  "{" ENTRY("cube", "F32", "2,1,2", "12,28")
                  "," ENTRY("empty", "F32", "0,3", "12,12")
                  ",'__metadata__':{'format':'pt'}"
                  "," ENTRY("mask", "BOOL", "4", "28,32")
                  "," ENTRY("vector", "F32", "2", "4,12")
                  "," ENTRY("scalar", "F32", "", "0,4") "}",
                  counting, sizeof counting);
    /* clang-format on */
    assert_holds("scalar", 0, 1, 1, counting);
    assert_holds("vector", 1, 1, 2, counting + 1);
    assert_holds("empty", 2, 0, 3, counting);
    assert_holds("cube", 3, 2, 2, counting + 3);
    assert_memory_equal(find("cube")->shape, ((int64_t[]){2, 1, 2}), 3 * sizeof(int64_t));
    assert_null(mesh_tensors_find(tensors, "__metadata__"));
}

static const struct format {
    const char *dtype;
    int bytes, fraction_bits, bias;
} formats[] = {{"F32", 4, 23, 127}, {"F16", 2, 10, 15}, {"BF16", 2, 7, 127}};

/* By IEEE 754's formula, so that it shares nothing with the reader. */
static double value_of(const struct format *format, const char *element)
{
    uint32_t bits = 0, one = 1U << format->fraction_bits, sign = 1U << (8 * format->bytes - 1);
    memcpy(&bits, element, format->bytes);
    uint32_t fraction = bits % one;
    int exponent = (int)(bits % sign / one), scale = -format->bias - format->fraction_bits;
    double value = exponent ? ldexp(one + fraction, exponent + scale) : ldexp(fraction, 1 + scale);
    if (exponent > 2 * format->bias) value = fraction ? NAN : INFINITY;
    return bits & sign ? -value : value;
}

enum { ELEMENTS = 3 << 16 }; /* more than the reader converts at once */

static void check_window(const struct format *format, const char *data, mesh_window window,
                         mesh_type type)
{
    static double got[ELEMENTS], want[ELEMENTS];
    int64_t count = window.rows * window.cols, ld = find("w")->source.cols;
    memset(got, 0x55, sizeof got);
    memset(want, 0x55, sizeof want);
    float_mode_enter(FLUSH_TO_ZERO);
    assert_ok(read_window("w", window, type, got));
    assert_true(float_mode_leave(FLUSH_TO_ZERO));

    for (int64_t i = 0; i < count; i++) {
        int64_t at = (window.row + i / window.cols) * ld + window.col + i % window.cols;
        put(type, want, i, mesh_canonical_f64(value_of(format, data + at * format->bytes)));
        put(type, got, i, mesh_canonical_f64(get(type, got, i)));
    }
    assert_same_bits(format->dtype, type, got, want, mesh_min(count + 64, ELEMENTS));
}

TEST(windows_widen_exactly_at_any_alignment)
{
    static uint16_t data[2 * ELEMENTS];
    for (uint32_t i = 0; i < 2 * ELEMENTS; i++)
        data[i] = i * 40503U + (i >> 16); /* every 16-bit pattern, and no period */

    const int widths[] = {48, 1536, ELEMENTS}; /* rows read whole, one by one, and in pieces */
    for (const struct format *f = formats; f < formats + MESH_COUNT(formats); f++)
        for (int i = 0; i < MESH_COUNT(widths); i++) {
            int cols = widths[i], rows = ELEMENTS / cols;
            char header[128];
            int length = snprintf(header, sizeof header, "{" ENTRY("w", "%s", "%d,%d", "0,%d") "}",
                                  f->dtype, rows, cols, ELEMENTS * f->bytes);
            snprintf(header + length, 8, "%*s", 4 - length % 4 + 1 + i, ""); /* 1 to 3 past */
            assert_int_equal(empty_folder(NULL), 0);
            write_tensors(SINGLE, header, data, ELEMENTS * f->bytes);

            const mesh_window windows[] = {{0, 0, rows, cols},
                                           {rows / 3, 5, rows - rows / 3, cols - 12},
                                           {rows - 1, cols - 1, 1, 1},
                                           {rows, 0, 0, cols}};
            for (int w = 0; w < MESH_COUNT(windows); w++)
                for (mesh_type type = MESH_F32; type <= MESH_F64; type++)
                    check_window(f, (const char *)data, windows[w], type);
        }
}

TEST(a_window_far_into_a_huge_tensor_is_read_alone)
{
    const char *header = "{" ENTRY("w", "F32", "65536,65536", "0,17179869184") "}";
    write_tensors(SINGLE, header, "", 0);
    assert_int_equal(truncate(SINGLE, 8 + strlen(header) + (1L << 34) - sizeof counting), 0);
    FILE *sparse = fopen(SINGLE, "a");
    assert_non_null(sparse);
    fwrite(counting, sizeof counting, 1, sparse);
    assert_int_equal(fclose(sparse), 0);

    float got[4];
    assert_ok(read_window("w", (mesh_window){65534, 65534, 2, 2}, MESH_F32, got));
    assert_same_bits("w", MESH_F32, got, (float[]){0, 0, 7, 8}, 4);
}

TEST(threads_read_at_once)
{
    write_tensors(SINGLE, "{" ENTRY("w", "F32", "8", "0,32") "}", counting, sizeof counting);
    const mesh_source *source = &find("w")->source;
    int wrong = 0;
#pragma omp parallel for num_threads(4) reduction(+ : wrong)
    for (int i = 0; i < 2000; i++) {
        double got = 0;
        mesh_status status = source->read(source, (mesh_window){0, i % 8, 1, 1}, MESH_F64, &got);
        wrong += status != MESH_OK || got != counting[i % 8];
    }
    assert_int_equal(wrong, 0);
}

TEST(the_index_picks_each_tensors_shard)
{
    const char *header = "{" ENTRY("a", "F32", "", "0,4") "," ENTRY("b", "F32", "", "4,8") "}";
    write_tensors("one", header, counting, 8);
    write_tensors("two", header, counting + 2, 8);
    write_text(INDEX, "{'metadata':{'total_size':8},'weight_map':{'a':'two','b':'one'}}");
    assert_holds("a", 0, 1, 1, counting + 2);
    assert_holds("b", 0, 1, 1, counting + 1);
    assert_string_equal(find("a")->path, "./two");
    assert_null(mesh_tensors_find(tensors, "c"));
}

TEST(links_into_a_cache_are_followed)
{
    write_tensors("blob", "{" ENTRY("w", "F32", "2", "0,8") "}", counting, 8);
    write_text("index", "{'weight_map':{'w':'shard'}}");
    assert_int_equal(mkdir("snapshot", 0700), 0);
    assert_int_equal(symlink("../blob", "snapshot/shard"), 0);
    assert_int_equal(symlink("../index", "snapshot/" INDEX), 0);
    assert_ok(mesh_tensors_open("snapshot", &tensors));
    assert_holds("w", 1, 1, 2, counting);
}

TEST(each_of_thousands_is_found)
{
    enum { COUNT = 5000 };
    static char header[COUNT * 80], data[COUNT];
    char *end = header, name[16];
    for (int i = 0; i < COUNT; i++)
        end += sprintf(end, "%c" ENTRY("h.%d", "U8", "%d", "%d,%d"), i ? ',' : '{', i, 1, i, i + 1);
    *end = '}';
    write_tensors(SINGLE, header, data, COUNT);
    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof name, "h.%d", i);
        assert_int_equal(find(name)->array.offset, 8 + (end + 1 - header) + i);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(any_shape_is_rows_of_its_last_dimension),
        FOLDER_TEST(windows_widen_exactly_at_any_alignment),
        FOLDER_TEST(a_window_far_into_a_huge_tensor_is_read_alone),
        FOLDER_TEST(threads_read_at_once),
        FOLDER_TEST(the_index_picks_each_tensors_shard),
        FOLDER_TEST(links_into_a_cache_are_followed),
        FOLDER_TEST(each_of_thousands_is_found),
    };
    return run_in_folder(tests, MESH_COUNT(tests));
}
