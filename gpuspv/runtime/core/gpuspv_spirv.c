/* Writing SPIR-V words. */
#include "gpuspv_spirv.h"

void gpuspv_spirv_append(spirv_words *to, const uint32_t *words, size_t count)
{
    if (!to->failed && to->count + count > to->capacity) {
        const size_t capacity = 2 * (to->count + count) + 1024;
        uint32_t *grown = realloc(to->words, capacity * sizeof *grown);
        to->failed = !grown;
        if (grown) {
            to->words = grown;
            to->capacity = capacity;
        }
    }
    if (!to->failed && count) {
        memcpy(to->words + to->count, words, count * sizeof *words);
        to->count += count;
    }
}

void gpuspv_spirv_extend(spirv_words *to, size_t start, const uint32_t *words, size_t count)
{
    gpuspv_spirv_append(to, words, count);
    if (!to->failed) {
        to->words[start] = (uint32_t)(to->count - start) << 16 | OPCODE(to->words + start);
    }
}

size_t gpuspv_spirv_emit(spirv_words *to, const uint32_t *words, size_t count)
{
    const size_t start = to->count;
    gpuspv_spirv_extend(to, start, words, count);
    return start;
}

void gpuspv_spirv_extend_text(spirv_words *to, size_t start, const char *text)
{
    const size_t length = strlen(text);
    for (size_t done = 0; done <= length; done += sizeof(uint32_t)) {
        uint32_t word = 0;
        memcpy(&word, text + done, MIN_OF(sizeof word, length - done));
        gpuspv_spirv_extend(to, start, &word, 1);
    }
}

void gpuspv_spirv_extend_interface(spirv_words *to, size_t start, const uint32_t *entry_point)
{
    const size_t first = 3 + strlen((const char *)&entry_point[3]) / sizeof(uint32_t) + 1;
    gpuspv_spirv_extend(to, start, entry_point + first, LENGTH(entry_point) - first);
}

spirv_writer gpuspv_spirv_begin(const gpuspv_variant *variant)
{
    spirv_writer writer = {.bound = variant->words[SPIRV_BOUND]};
    gpuspv_spirv_append(&writer.head, variant->words, SPIRV_HEADER_WORDS);
    return writer;
}

gpuspv_status gpuspv_spirv_end(gpuspv_context *ctx, spirv_writer *writer)
{
    gpuspv_spirv_append(&writer->head, writer->functions.words, writer->functions.count);
    free(writer->functions.words);
    if (writer->head.failed || writer->functions.failed) {
        free(writer->head.words);
        return gpuspv_out_of_memory(ctx);
    }
    writer->head.words[SPIRV_BOUND] = writer->bound;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_spirv_copy(gpuspv_context *ctx, const gpuspv_variant *variant,
                                spirv_words *code)
{
    *code = (spirv_words){0};
    gpuspv_spirv_append(code, variant->words, variant->word_count);
    return code->failed ? gpuspv_out_of_memory(ctx) : GPUSPV_OK;
}

bool gpuspv_spirv_opens_function(const uint32_t *instruction)
{
    const uint32_t opcode = OPCODE(instruction);
    return opcode == OP_FUNCTION || opcode == OP_FUNCTION_PARAMETER || opcode == OP_LABEL ||
           opcode == OP_VARIABLE || opcode == OP_LINE || opcode == OP_NO_LINE;
}
