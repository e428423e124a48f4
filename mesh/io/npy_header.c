/* The header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
#include "mesh/io/npy_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "rt/util.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC = sizeof magic - 1, VERSION = 2 };

#define REFUSE(...) MESH_FAIL(MESH_ERR_FILE, __VA_ARGS__)

static bool starts_with(const char *start, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && !memcmp(start, prefix, strlen(prefix));
}

static size_t length_bytes(const char *start)
{
    return start[MAGIC] == 1 ? 2 : 4;
}

mesh_status mesh_npy_header_size(const char *start, size_t size, size_t *header_size_out)
{
    if (size == 0) return REFUSE("the file is empty");
    if (starts_with(start, size, "PK\3\4") || starts_with(start, size, "PK\5\6"))
        return REFUSE("this is a zip archive, such as .npz: save one array with numpy.save");
    if (memcmp(start, magic, mesh_min((int64_t)size, MAGIC)) != 0)
        return REFUSE("this is not a .npy file");
    if (size < MESH_NPY_PREFIX) return REFUSE("the file is cut short inside its header");

    const unsigned char *version = (const unsigned char *)start + MAGIC;
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
        return REFUSE(".npy version %d.%d is unknown: 1.0 to 3.0 can be read", version[0],
                      version[1]);
    uint32_t length = 0;
    memcpy(&length, version + VERSION, length_bytes(start));
    if (length > MESH_NPY_MAX_HEADER)
        return REFUSE("its header claims %" PRIu32 " bytes, and the limit is %d", length,
                      MESH_NPY_MAX_HEADER);
    *header_size_out = MAGIC + VERSION + length_bytes(start) + length;
    return MESH_OK;
}

/* The text that is still to be read. */
typedef struct text {
    const char *at, *end;
} text;

static void skip_space(text *rest)
{
    while (rest->at < rest->end && *rest->at && strchr(" \t\r\n", *rest->at))
        rest->at++;
}

static bool take(text *rest, const char *word)
{
    skip_space(rest);
    bool found = starts_with(rest->at, rest->end - rest->at, word);
    if (found) rest->at += strlen(word);
    return found;
}

static bool take_string(text *rest, text *contents)
{
    take(rest, "u"); /* Python 2 */
    if (!take(rest, "'") && !take(rest, "\"")) return false;
    *contents = (text){rest->at, memchr(rest->at, rest->at[-1], rest->end - rest->at)};
    if (contents->end) rest->at = contents->end + 1;
    return contents->end != NULL;
}

static bool is(text string, const char *word)
{
    return (size_t)(string.end - string.at) == strlen(word) &&
           !memcmp(string.at, word, strlen(word));
}

static mesh_status malformed(const char *part)
{
    return REFUSE("its header has a malformed %s", part);
}

static const char *kind_name(char code)
{
    static const char *const kinds[][2] = {{"iu", "integers"},       {"b?", "booleans"},
                                           {"SUa", "text"},          {"c", "complex numbers"},
                                           {"Mm", "times"},          {"O", "Python objects"},
                                           {"f", "extended floats"}, {"V", "raw bytes"}};
    for (int i = 0; i < MESH_COUNT(kinds); i++)
        if (code && strchr(kinds[i][0], code)) return kinds[i][1];
    return "an unknown type";
}

static mesh_status parse_descr(text *rest, mesh_npy_header *header)
{
    if (take(rest, "[")) return REFUSE("it holds records, and not f16, f32 or f64");
    text whole;
    if (!take_string(rest, &whole)) return malformed("descr");

    text type = whole;
    header->is_big_endian = take(&type, ">");
    if (!header->is_big_endian && !take(&type, "<") && !take(&type, "=")) take(&type, "|");
    header->element_bytes = is(type, "f2") ? 2 : is(type, "f4") ? 4 : is(type, "f8") ? 8 : 0;
    if (header->element_bytes) return MESH_OK;
    return REFUSE("it holds %s ('%.*s'), and not f16, f32 or f64",
                  kind_name(type.at < type.end ? *type.at : '\0'),
                  (int)mesh_min(whole.end - whole.at, 16), whole.at);
}

static mesh_status parse_order(text *rest, mesh_npy_header *header)
{
    header->is_fortran_order = take(rest, "True");
    return header->is_fortran_order || take(rest, "False") ? MESH_OK : malformed("fortran_order");
}

static mesh_status parse_size(text *rest, int64_t *size)
{
    skip_space(rest);
    const char *first = rest->at;
    for (*size = 0; rest->at < rest->end && *rest->at >= '0' && *rest->at <= '9'; rest->at++)
        if (__builtin_mul_overflow(*size, 10, size) ||
            __builtin_add_overflow(*size, *rest->at - '0', size))
            return REFUSE("its shape is impossibly large");
    if (rest->at == first) return malformed("shape");
    take(rest, "L"); /* Python 2 */
    return MESH_OK;
}

static mesh_status parse_shape(text *rest, mesh_npy_header *header)
{
    mesh_npy_shape *shape = &header->shape;
    if (!take(rest, "(")) return malformed("shape");
    for (bool may_go_on = true; !take(rest, ")"); may_go_on = take(rest, ",")) {
        int64_t size = 0;
        mesh_status status = may_go_on ? parse_size(rest, &size) : malformed("shape");
        if (status != MESH_OK) return status;
        if (shape->dims < MESH_COUNT(shape->sizes)) shape->sizes[shape->dims] = size;
        shape->dims++;
    }
    if (shape->dims == 1 || shape->dims == 2) return MESH_OK;
    return REFUSE("it has %d dimensions, and a matrix has 2 or a vector 1", shape->dims);
}

static const struct field {
    const char *key;
    mesh_status (*parse)(text *rest, mesh_npy_header *header);
} fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static mesh_status parse_field(text *rest, bool *seen, mesh_npy_header *header)
{
    text key;
    if (!take_string(rest, &key) || !take(rest, ":")) return malformed("dictionary");
    for (int i = 0; i < MESH_COUNT(fields); i++) {
        if (!is(key, fields[i].key)) continue;
        if (seen[i]) return REFUSE("its header gives %s twice", fields[i].key);
        seen[i] = true;
        return fields[i].parse(rest, header);
    }
    return REFUSE("its header has the unknown key '%.*s'", (int)mesh_min(key.end - key.at, 32),
                  key.at);
}

static mesh_status parse_dictionary(text rest, mesh_npy_header *header)
{
    bool seen[MESH_COUNT(fields)] = {false};
    if (!take(&rest, "{")) return malformed("dictionary");
    for (bool may_go_on = true; !take(&rest, "}"); may_go_on = take(&rest, ",")) {
        mesh_status status = may_go_on ? parse_field(&rest, seen, header) : malformed("dictionary");
        if (status != MESH_OK) return status;
    }
    for (int i = 0; i < MESH_COUNT(fields); i++)
        if (!seen[i]) return REFUSE("its header lacks %s", fields[i].key);
    skip_space(&rest);
    return rest.at == rest.end ? MESH_OK : malformed("ending");
}

mesh_status mesh_npy_parse_header(const char *start, size_t size, mesh_npy_header *header_out)
{
    size_t header_size = 0;
    mesh_status status = mesh_npy_header_size(start, size, &header_size);
    if (status != MESH_OK) return status;
    if (size < header_size) return REFUSE("the file is cut short inside its header");

    mesh_npy_header header = {.data_offset = (int64_t)header_size};
    text dictionary = {start + MAGIC + VERSION + length_bytes(start), start + header_size};
    status = parse_dictionary(dictionary, &header);
    if (status != MESH_OK) return status;

    int64_t cols = header.shape.dims == 2 ? header.shape.sizes[1] : 1;
    if (__builtin_mul_overflow(header.shape.sizes[0], cols, &header.data_bytes) ||
        __builtin_mul_overflow(header.data_bytes, header.element_bytes, &header.data_bytes))
        return REFUSE("its shape %s is impossibly large", mesh_npy_shape_text(header.shape).text);
    *header_out = header;
    return MESH_OK;
}

mesh_shape_text mesh_npy_shape_text(mesh_npy_shape shape)
{
    mesh_shape_text out = {"()"};
    if (shape.dims == 1) snprintf(out.text, sizeof out.text, "(%" PRId64 ",)", shape.sizes[0]);
    if (shape.dims == 2)
        snprintf(out.text, sizeof out.text, "(%" PRId64 ", %" PRId64 ")", shape.sizes[0],
                 shape.sizes[1]);
    return out;
}

void mesh_npy_format_header(mesh_type type, mesh_npy_shape shape,
                            char header[MESH_NPY_WRITTEN_HEADER])
{
    enum { PREFIX = MAGIC + VERSION + 2, LENGTH = MESH_NPY_WRITTEN_HEADER - PREFIX };
    char dictionary[LENGTH];
    snprintf(dictionary, sizeof dictionary,
             "{'descr': '<f%zu', 'fortran_order': False, 'shape': %s, }", mesh_type_size(type),
             mesh_npy_shape_text(shape).text);
    snprintf(header, MESH_NPY_WRITTEN_HEADER, "%s%c%c%c%c%-*s", magic, 1, 0, LENGTH, 0, LENGTH - 1,
             dictionary);
    header[MESH_NPY_WRITTEN_HEADER - 1] = '\n';
}
