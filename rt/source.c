/* Includes are pasted in here and not by the compiler, so that the cache's key covers them. */
#include "rt/compiler.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rt/util.h"

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* Returns what follows `#word`, or NULL for another line. */
static const char *after_directive(const char *line, const char *word)
{
    line = skip_blanks(line);
    if (*line != '#') return NULL;
    line = skip_blanks(line + 1);
    return strncmp(line, word, strlen(word)) ? NULL : skip_blanks(line + strlen(word));
}

/* Returns the path in `#include "path"`, up to its closing quote, or NULL for another line. */
static const char *included_path(const char *line)
{
    const char *rest = after_directive(line, "include");
    return rest && *rest == '"' ? rest + 1 : NULL;
}

/* A compiler counts the lines of a branch that it skips, but ignores a #line among them. */
static bool ends_branch(const char *line, size_t length)
{
    bool goes_on = memchr(line, '\\', length);
    return !goes_on && (after_directive(line, "else") || after_directive(line, "elif") ||
                        after_directive(line, "endif"));
}

static const struct mesh_embedded_file *find_embedded(const char *path, size_t length)
{
    for (const struct mesh_embedded_file *file = mesh_embedded_files; file->path; file++)
        if (strlen(file->path) == length && !strncmp(file->path, path, length)) return file;
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the embedded files include each other without a cycle. */
static mesh_status paste(FILE *out, const char *name, const char *text)
{
    fprintf(out, "#line 1 \"%s\"\n", name);
    for (int number = 1; *text; number++) {
        size_t length = strcspn(text, "\n");
        const char *path = included_path(text);
        if (path) {
            size_t path_length = strcspn(path, "\"\n");
            const struct mesh_embedded_file *file = find_embedded(path, path_length);
            if (!file)
                return MESH_FAIL(
                    MESH_ERR_KERNEL,
                    "line %d includes \"%.*s\", which is not a device header of meshrt", number,
                    (int)path_length, path);
            mesh_status status = paste(out, file->path, file->text);
            if (status != MESH_OK) return status;
        } else {
            fprintf(out, "%.*s\n", (int)length, text);
        }
        if (path || ends_branch(text, length)) fprintf(out, "#line %d \"%s\"\n", number + 1, name);
        text += length + (text[length] == '\n');
    }
    return MESH_OK;
}

static void define(FILE *out, const char *name, int64_t value)
{
    fprintf(out, "#define %s %" PRId64 "\n", name, value);
}

static const char *skip_byte_order_mark(const char *text)
{
    return strncmp(text, "\xEF\xBB\xBF", 3) ? text : text + 3;
}

mesh_status mesh_assemble_source(const mesh_compiler *compiler, const mesh_kernel_spec *spec,
                                 char **text_out)
{
    mesh_bytes text = {0};
    FILE *out = open_memstream(&text.data, &text.size);
    if (!out) return mesh_out_of_memory();

    define(out, "MESH_THREADS", spec->threads);
    define(out, "MESH_SHARED_BYTES", spec->shared_bytes);
    define(out, "MESH_BLOCKS_PER_UNIT", mesh_max(spec->blocks_per_unit, 1));
    define(out, "MESH_CHECK_BOUNDS", spec->check_bounds);
    define(out, "MESH_PTX_ARCH", compiler->ptx_arch);
    define(out, "MESH_IS_GPU", compiler->for_gpu);
    for (int i = 0; i < spec->define_count; i++)
        define(out, spec->defines[i].name, spec->defines[i].value);

    mesh_status status = paste(out, "prelude", "#include \"rt/ctx.h\"");
    if (status == MESH_OK) status = paste(out, spec->name, skip_byte_order_mark(spec->source));
    if (fclose(out) != 0 && status == MESH_OK) status = mesh_out_of_memory();
    if (status == MESH_OK)
        *text_out = text.data;
    else
        free(text.data);
    return status;
}
