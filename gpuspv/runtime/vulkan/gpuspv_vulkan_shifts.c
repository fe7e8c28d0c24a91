/* The shifted form of a kernel, which reads from a buffer where its views and its grid start. */
#include "gpuspv_vulkan_shader.h"

enum {
    DECORATION_BLOCK = 2,
    DECORATION_BUFFER_BLOCK = 3,
    DECORATION_OFFSET = 35,
    BUILT_IN_NUM_WORKGROUPS = 24,
    BUILT_IN_WORKGROUP_ID = 26,
    BUILT_IN_GLOBAL_INVOCATION_ID = 28,
    STORAGE_UNIFORM = 2,
    STORAGE_BUFFER = 12
};

static bool has_storage_buffers(const adapter *self)
{
    return self->variant->words[SPIRV_VERSION] >= 0x10300;
}

void gpuspv_vulkan_decorate_shifts(adapter *self)
{
    spirv_words *head = &self->out.head;
    const vulkan_binding *place = &self->kernel->bindings[self->kernel->plain.binding_count];
    EMIT(head, OP_DECORATE, self->shift_array, DECORATION_ARRAY_STRIDE, sizeof(uint32_t));
    EMIT(head, OP_DECORATE, self->shift_block,
         has_storage_buffers(self) ? DECORATION_BLOCK : DECORATION_BUFFER_BLOCK);
    EMIT(head, OP_MEMBER_DECORATE, self->shift_block, 0, DECORATION_OFFSET, 0);
    EMIT(head, OP_DECORATE, self->shifts, DECORATION_DESCRIPTOR_SET, place->set);
    EMIT(head, OP_DECORATE, self->shifts, DECORATION_BINDING, place->binding);
    EMIT(head, OP_DECORATE, self->shifts, DECORATION_NON_WRITABLE);
}

static uint32_t constant(adapter *self, uint32_t value)
{
    const uint32_t id = self->out.bound++;
    EMIT(&self->out.head, OP_CONSTANT, self->u32, id, value);
    return id;
}

void gpuspv_vulkan_declare_shifts(adapter *self)
{
    spirv_words *head = &self->out.head;
    const uint32_t storage = has_storage_buffers(self) ? STORAGE_BUFFER : STORAGE_UNIFORM;
    const uint32_t block_pointer = self->out.bound++;
    if (!self->u32) {
        self->u32 = self->out.bound++;
        EMIT(head, OP_TYPE_INT, self->u32, 32, 0);
    }
    self->shift_pointer = self->out.bound++;
    self->zero = constant(self, 0);
    EMIT(head, OP_TYPE_RUNTIME_ARRAY, self->shift_array, self->u32);
    EMIT(head, OP_TYPE_STRUCT, self->shift_block, self->shift_array);
    EMIT(head, OP_TYPE_POINTER, block_pointer, storage, self->shift_block);
    EMIT(head, OP_TYPE_POINTER, self->shift_pointer, storage, self->u32);
    EMIT(head, OP_VARIABLE, block_pointer, self->shifts, storage);
}

static uint32_t load_shift(adapter *self, uint32_t position)
{
    spirv_words *code = &self->out.functions;
    const uint32_t index = constant(self, position);
    const uint32_t pointer = self->out.bound++, value = self->out.bound++;
    EMIT(code, OP_ACCESS_CHAIN, self->shift_pointer, pointer, self->shifts, self->zero, index);
    EMIT(code, OP_LOAD, self->u32, value, pointer);
    return value;
}

void gpuspv_vulkan_load_buffer_shifts(adapter *self)
{
    for (uint32_t id = 0; id < self->variant->words[SPIRV_BOUND]; id++) {
        id_facts *variable = &self->ids[id];
        if (variable->buffer && variable->buffer->param->role == GPUSPV_ROLE_BUFFER) {
            uint32_t position = (uint32_t)(variable->buffer - self->kernel->buffers) * CELL_SIZES;
            for (uint32_t bytes = 1; bytes < variable->cell_bytes; bytes *= 2) {
                position++;
            }
            variable->shift = load_shift(self, SHIFT_BUFFERS + position);
        }
    }
}

/* The operands are the variable, its only member, and the cell. */
static void shift_access(adapter *self, const uint32_t *at)
{
    const uint32_t cell = self->out.bound++;
    EMIT(&self->out.functions, OP_I_ADD, self->u32, cell, at[5], self->ids[at[3]].shift);
    EMIT(&self->out.functions, OP_ACCESS_CHAIN, at[1], at[2], at[3], at[4], cell);
}

static void load_triple(adapter *self, uint32_t position, uint32_t type, uint32_t result)
{
    uint32_t axes[3];
    for (uint32_t axis = 0; axis < 3; axis++) {
        axes[axis] = load_shift(self, position + axis);
    }
    EMIT(&self->out.functions, OP_COMPOSITE_CONSTRUCT, type, result, axes[0], axes[1], axes[2]);
}

static void shift_load(adapter *self, const uint32_t *at)
{
    spirv_words *code = &self->out.functions;
    const uint32_t built_in = self->ids[at[3]].built_in;
    if (built_in == BUILT_IN_NUM_WORKGROUPS) {
        load_triple(self, SHIFT_GRID, at[1], at[2]);
    } else if (built_in == BUILT_IN_WORKGROUP_ID || built_in == BUILT_IN_GLOBAL_INVOCATION_ID) {
        const uint32_t own = self->out.bound++, first = self->out.bound++;
        EMIT(code, OP_LOAD, at[1], own, at[3]);
        load_triple(self, built_in == BUILT_IN_WORKGROUP_ID ? SHIFT_WORKGROUP : SHIFT_THREAD, at[1],
                    first);
        EMIT(code, OP_I_ADD, at[1], at[2], own, first);
    } else {
        COPY(code, at);
    }
}

void gpuspv_vulkan_write_shifted(adapter *self, const uint32_t *at)
{
    if (OPCODE(at) == OP_ACCESS_CHAIN && self->ids[at[3]].shift) {
        shift_access(self, at);
    } else if (OPCODE(at) == OP_LOAD) {
        shift_load(self, at);
    } else {
        COPY(&self->out.functions, at);
    }
}
