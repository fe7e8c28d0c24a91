/* Measures a foreign shader's workgroup memory where specialization constants decide its size. */
#include "gpuspv_vulkan_launch.h"

enum {
    OP_TYPE_BOOL = 20,
    OP_TYPE_MATRIX = 24,
    OP_TYPE_ARRAY = 28,
    OP_CONSTANT_TRUE = 41,
    OP_CONSTANT_FALSE = 42,
    OP_CONSTANT_COMPOSITE = 44,
    OP_SPEC_CONSTANT_TRUE = 48,
    OP_SPEC_CONSTANT_FALSE = 49,
    OP_SPEC_CONSTANT = 50,
    OP_SPEC_CONSTANT_COMPOSITE = 51,
    OP_SPEC_CONSTANT_OP = 52,
    OP_COMPOSITE_EXTRACT = 81,
    OP_I_SUB = 130,
    OP_I_MUL = 132,
    OP_S_DIV = 135,
    OP_U_MOD = 137,
    OP_SELECT = 169,
    OP_I_EQUAL = 170,
    OP_I_NOT_EQUAL = 171,
    OP_U_GREATER = 172, /* Each of these is followed by its signed form. */
    OP_U_GREATER_EQUAL = 174,
    OP_U_LESS = 176,
    OP_U_LESS_EQUAL = 178,
    OP_SHIFT_RIGHT = 194,
    OP_SHIFT_LEFT = 196,
    OP_BITWISE_OR = 197,
    OP_BITWISE_AND = 199,
    DECORATION_SPEC_ID = 1,
    CAPABILITY_EXPLICIT_WORKGROUP_LAYOUT = 4428
};

/* Only numbers from 0 to 2^31 - 1 are followed, so that their signs and widths do not matter. */
#define UNKNOWN (-1)
#define MOST_BYTES ((int64_t)1 << 31)

typedef struct evaluated_id {
    int64_t number; /* the value of a constant; the bytes of a type or a variable */
    const uint32_t *composite;
    const VkSpecializationMapEntry *given;
} evaluated_id;

typedef struct evaluation {
    evaluated_id *ids;
    uint32_t bound;
    const vulkan_kernel *kernel;
} evaluation;

static evaluated_id *facts_of(const evaluation *state, uint32_t id)
{
    return &state->ids[id < state->bound ? id : 0];
}

static int64_t combine(uint32_t opcode, int64_t a, int64_t b)
{
    switch (opcode >= OP_U_GREATER && opcode <= OP_U_LESS_EQUAL + 1 ? opcode & ~1u : opcode) {
    case OP_I_ADD:
        return a + b;
    case OP_I_SUB:
        return a - b;
    case OP_I_MUL:
        return a * b;
    case OP_U_DIV:
    case OP_S_DIV:
        return b ? a / b : UNKNOWN;
    case OP_U_MOD:
    case OP_U_MOD + 1: /* The two signed forms. */
    case OP_U_MOD + 2:
        return b ? a % b : UNKNOWN;
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_RIGHT + 1:
        return b < 32 ? a >> b : UNKNOWN;
    case OP_SHIFT_LEFT:
        return b < 32 ? a << b : UNKNOWN;
    case OP_BITWISE_OR:
        return a | b;
    case OP_BITWISE_AND:
        return a & b;
    case OP_I_EQUAL:
        return a == b;
    case OP_I_NOT_EQUAL:
        return a != b;
    case OP_U_GREATER:
        return a > b;
    case OP_U_GREATER_EQUAL:
        return a >= b;
    case OP_U_LESS:
        return a < b;
    case OP_U_LESS_EQUAL:
        return a <= b;
    default:
        return UNKNOWN;
    }
}

static int64_t operation_value(const evaluation *state, const uint32_t *at)
{
    if (LENGTH(at) < 6) {
        return UNKNOWN;
    }
    const evaluated_id *first = facts_of(state, at[4]);
    if (at[3] == OP_COMPOSITE_EXTRACT) {
        const bool is_there = first->composite && at[5] < LENGTH(first->composite) - 3;
        return is_there ? facts_of(state, first->composite[3 + at[5]])->number : UNKNOWN;
    }
    const int64_t a = first->number, b = facts_of(state, at[5])->number;
    if (at[3] == OP_SELECT && LENGTH(at) > 6 && a != UNKNOWN) {
        return a ? b : facts_of(state, at[6])->number;
    }
    return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : combine(at[3], a, b);
}

/* Takes a constant's value from the launch, if that gives one. */
static int64_t constant_value(const evaluation *state, const uint32_t *at, uint64_t written)
{
    const VkSpecializationMapEntry *given = facts_of(state, at[2])->given;
    uint64_t value = given ? 0 : written;
    if (given) {
        memcpy(&value, (const char *)state->kernel->constants + given->offset, given->size);
    }
    return value <= INT32_MAX ? (int64_t)value : UNKNOWN;
}

static void note_constant(const evaluation *state, const uint32_t *at)
{
    evaluated_id *facts = facts_of(state, at[2]);
    int64_t value = UNKNOWN;
    switch (OPCODE(at)) {
    case OP_CONSTANT_TRUE:
    case OP_SPEC_CONSTANT_TRUE:
        value = constant_value(state, at, 1);
        break;
    case OP_CONSTANT_FALSE:
    case OP_SPEC_CONSTANT_FALSE:
        value = constant_value(state, at, 0);
        break;
    case OP_CONSTANT:
    case OP_SPEC_CONSTANT:
        value = constant_value(state, at, at[3] | (LENGTH(at) > 4 ? (uint64_t)at[4] << 32 : 0));
        break;
    case OP_CONSTANT_COMPOSITE:
    case OP_SPEC_CONSTANT_COMPOSITE:
        facts->composite = at;
        break;
    case OP_SPEC_CONSTANT_OP:
        value = operation_value(state, at);
        break;
    }
    facts->number = value >= 0 && value <= INT32_MAX ? value : UNKNOWN;
}

/* Padding is left out, as is an array of unknown length, so no launch is refused by mistake. */
static int64_t type_bytes(const evaluation *state, const uint32_t *at)
{
    int64_t bytes = 0;
    switch (OPCODE(at)) {
    case OP_TYPE_BOOL:
        return 1;
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT:
        return at[2] / 8;
    case OP_TYPE_VECTOR:
    case OP_TYPE_MATRIX:
        return facts_of(state, at[2])->number * at[3];
    case OP_TYPE_ARRAY:
        return facts_of(state, at[2])->number * MAX_OF(facts_of(state, at[3])->number, 0);
    case OP_TYPE_STRUCT:
        for (uint32_t i = 2; i < LENGTH(at); i++) {
            bytes += facts_of(state, at[i])->number;
        }
        return bytes;
    case OP_TYPE_POINTER:
        return facts_of(state, at[3])->number;
    default:
        return 0;
    }
}

static void note_declaration(const evaluation *state, const uint32_t *at)
{
    const uint32_t opcode = OPCODE(at);
    if (opcode == OP_DECORATE && at[2] == DECORATION_SPEC_ID) {
        for (uint32_t i = 0; i < state->kernel->constant_id_count; i++) {
            if (state->kernel->constant_ids[i].constantID == at[3]) {
                facts_of(state, at[1])->given = &state->kernel->constant_ids[i];
            }
        }
    } else if (opcode >= OP_TYPE_BOOL && opcode <= OP_TYPE_POINTER) {
        facts_of(state, at[1])->number = MIN_OF(type_bytes(state, at), MOST_BYTES);
    } else if (opcode >= OP_CONSTANT_TRUE && opcode <= OP_SPEC_CONSTANT_OP) {
        note_constant(state, at);
    } else if (opcode == OP_VARIABLE) {
        facts_of(state, at[2])->number = facts_of(state, at[1])->number;
    }
}

gpuspv_status gpuspv_vulkan_check_shared(vulkan_context *vk, const vulkan_kernel *kernel)
{
    const gpuspv_foreign *foreign = kernel->base.entry->foreign;
    if (!foreign || !foreign->shared_count) {
        return GPUSPV_OK;
    }
    const gpuspv_variant *variant = kernel->base.module->variant;
    const uint32_t bound = variant->words[SPIRV_BOUND];
    const evaluation state = {calloc(bound, sizeof(evaluated_id)), bound, kernel};
    if (!state.ids) {
        return gpuspv_out_of_memory(&vk->base);
    }
    bool may_overlap = false;
    FOR_EACH_INSTRUCTION(at, variant)
    {
        may_overlap |= OPCODE(at) == OP_CAPABILITY && at[1] == CAPABILITY_EXPLICIT_WORKGROUP_LAYOUT;
        note_declaration(&state, at);
    }
    int64_t total = 0;
    for (uint32_t i = 0; i < foreign->shared_count; i++) {
        const int64_t bytes = facts_of(&state, foreign->shared_ids[i])->number;
        total = may_overlap ? MAX_OF(total, bytes) : total + bytes;
    }
    free(state.ids);
    const uint32_t limit = vk->base.device.max_workgroup_memory;
    if (total <= limit) {
        return GPUSPV_OK;
    }
    return REFUSE(&vk->base,
                  "with this block and these constants, %s has at least %" PRId64
                  " bytes of workgroup memory; the device allows %" PRIu32,
                  kernel->base.entry_point, total, limit);
}
