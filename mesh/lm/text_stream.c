/* Ids to text. One U+FFFD stands for each longest start of a character that goes wrong, which is
 * Unicode's advice and Hugging Face's practice. */
#include <errno.h>
#include <string.h>

#include "mesh/lm/tokenizer_parts.h"
#include "mesh/lm/utf8.h"

static mesh_status release(mesh_text_stream *stream, const char *text, size_t bytes, FILE *out)
{
    stream->held_bytes = 0;
    if (fwrite(text, 1, bytes, out) == bytes) return MESH_OK;
    return MESH_FAIL(MESH_ERR_FILE, "cannot write the text: %s", strerror(errno));
}

mesh_status mesh_text_finish(mesh_text_stream *stream, FILE *out)
{
    static const char replacement[] = u8"\uFFFD";
    return stream->held_bytes ? release(stream, replacement, strlen(replacement), out) : MESH_OK;
}

static bool continues_held(mesh_text_stream trial, char byte)
{
    trial.held[trial.held_bytes++] = byte;
    return mesh_utf8_first(trial.held, trial.held_bytes).bytes == trial.held_bytes;
}

static mesh_status append_byte(mesh_text_stream *stream, char byte, FILE *out)
{
    mesh_status status = continues_held(*stream, byte) ? MESH_OK : mesh_text_finish(stream, out);
    if (status != MESH_OK) return status;

    stream->held[stream->held_bytes++] = byte;
    mesh_utf8_start first = mesh_utf8_first(stream->held, stream->held_bytes);
    if (first.is_whole) return release(stream, stream->held, first.bytes, out);
    return first.bytes ? MESH_OK : mesh_text_finish(stream, out);
}

mesh_status mesh_text_append(const mesh_tokenizer *tokenizer, mesh_text_stream *stream, int32_t id,
                             FILE *out)
{
    if (id < 0 || id >= tokenizer->token_count) return MESH_OK;
    const mesh_token *token = &tokenizer->tokens[id];
    mesh_status status = MESH_OK;
    for (int32_t i = 0; i < token->bytes && status == MESH_OK; i++)
        status = append_byte(stream, token->text[i], out);
    return status;
}
