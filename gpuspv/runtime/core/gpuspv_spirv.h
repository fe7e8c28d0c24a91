/* Reading and writing SPIR-V words, for adapting a module to a device or to a launch.
 *
 * The modules come from gpuspv's compiler, so they are taken to be valid. */
#ifndef GPUSPV_SPIRV_H
#define GPUSPV_SPIRV_H

#include "gpuspv_launch.h"

BEGIN_HIDDEN

enum {
    SPIRV_VERSION = 1, /* positions in the header */
    SPIRV_BOUND = 3,
    SPIRV_HEADER_WORDS = 5
};

enum {
    OP_NAME = 5,
    OP_LINE = 8,
    OP_EXTENSION = 10,
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CAPABILITY = 17,
    OP_TYPE_VOID = 19,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_RUNTIME_ARRAY = 29,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_TYPE_FUNCTION = 33,
    OP_CONSTANT = 43,
    OP_FUNCTION = 54,
    OP_FUNCTION_PARAMETER = 55,
    OP_FUNCTION_END = 56,
    OP_FUNCTION_CALL = 57,
    OP_VARIABLE = 59,
    OP_LOAD = 61,
    OP_ACCESS_CHAIN = 65,
    OP_IN_BOUNDS_PTR_ACCESS_CHAIN = 70,
    OP_DECORATE = 71,
    OP_MEMBER_DECORATE = 72,
    OP_COMPOSITE_CONSTRUCT = 80,
    OP_I_ADD = 128,
    OP_U_DIV = 134,
    OP_LABEL = 248,
    OP_NO_LINE = 317,
    OP_TYPE_COOPERATIVE_MATRIX = 4456
};

#define OPCODE(instruction) ((instruction)[0] & 0xffff)
#define LENGTH(instruction) ((instruction)[0] >> 16)

/* Loops over a variant's instructions. */
#define FOR_EACH_INSTRUCTION(at, variant)                            \
    for (const uint32_t *at = (variant)->words + SPIRV_HEADER_WORDS; \
         at < (variant)->words + (variant)->word_count; at += LENGTH(at))

/* Words that grow at their end. Once memory has run out, it takes no more. */
typedef struct spirv_words {
    uint32_t *words;
    size_t count, capacity;
    bool failed;
} spirv_words;

/* A module being written. Declarations can be added to `head` while a function is being written. */
typedef struct spirv_writer {
    spirv_words head, functions;
    uint32_t bound;
} spirv_writer;

/* Starts with the header of the module that is to be adapted. */
spirv_writer gpuspv_spirv_begin(const gpuspv_variant *variant);
/* Leaves the whole module in `head`, whose words the caller frees. A failure leaves none. */
gpuspv_status gpuspv_spirv_end(gpuspv_context *ctx, spirv_writer *writer);

/* Gives a copy of a variant's words, which the caller frees. */
gpuspv_status gpuspv_spirv_copy(gpuspv_context *ctx, const gpuspv_variant *variant,
                                spirv_words *code);

void gpuspv_spirv_append(spirv_words *to, const uint32_t *words, size_t count);
/* Appends an instruction, and returns its position. Its first word is `words[0]`, the opcode. */
size_t gpuspv_spirv_emit(spirv_words *to, const uint32_t *words, size_t count);
/* These add operands to the latest instruction, which is at position `start`. */
void gpuspv_spirv_extend(spirv_words *to, size_t start, const uint32_t *words, size_t count);
void gpuspv_spirv_extend_text(spirv_words *to, size_t start, const char *text);
void gpuspv_spirv_extend_interface(spirv_words *to, size_t start, const uint32_t *entry_point);

#define EMIT(to, ...)                                      \
    gpuspv_spirv_emit(to, (const uint32_t[]){__VA_ARGS__}, \
                      sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))
#define COPY(to, instruction) gpuspv_spirv_emit(to, instruction, LENGTH(instruction))

/* Whether an instruction belongs to the opening of a function, where no other code may go. */
bool gpuspv_spirv_opens_function(const uint32_t *instruction);

END_HIDDEN

#endif
