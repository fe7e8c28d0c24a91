/* Finds what one kernel uses of its module. */
#include "gpuspv_vulkan_shader.h"

enum {
    DECORATION_BUILT_IN = 11
};

static void read_decoration(id_facts *target, const uint32_t *at)
{
    if (at[2] == DECORATION_ARRAY_STRIDE) {
        target->cell_bytes = at[3];
    } else if (at[2] == DECORATION_BUILT_IN) {
        target->built_in = at[3];
    } else if (at[2] == DECORATION_DESCRIPTOR_SET) {
        target->set = at[3];
    } else if (at[2] == DECORATION_BINDING) {
        target->binding = at[3];
        target->has_binding = true;
    } else if (at[2] == DECORATION_NON_WRITABLE) {
        target->is_non_writable = true;
    }
}

/* Vulkan's rules for matrices bind every kernel whose module has their type. */
static void read_type(adapter *self, const uint32_t *at)
{
    id_facts *type = &self->ids[at[1]];
    const uint32_t opcode = OPCODE(at);
    type->is_type = true;
    if (opcode == OP_TYPE_INT && at[2] == 32 && !at[3]) {
        self->u32 = at[1];
    } else if (opcode == OP_TYPE_FLOAT) {
        self->declared_widths |= at[2];
    } else if (opcode == OP_TYPE_COOPERATIVE_MATRIX) {
        type->is_dropped = !self->kernel->base.entry->has_matrices;
    } else if (opcode >= OP_TYPE_STRUCT) {
        for (uint32_t i = opcode == OP_TYPE_POINTER ? 3 : 2; i < LENGTH(at); i++) {
            type->is_dropped |= self->ids[at[i]].is_dropped;
            type->cell_bytes |= self->ids[at[i]].cell_bytes;
        }
    }
}

bool gpuspv_vulkan_is_type(const uint32_t *at)
{
    const uint32_t opcode = OPCODE(at);
    return (opcode >= OP_TYPE_VOID && opcode <= OP_TYPE_FUNCTION) ||
           opcode == OP_TYPE_COOPERATIVE_MATRIX;
}

static void read_module(adapter *self)
{
    FOR_EACH_INSTRUCTION(at, self->variant)
    {
        const uint32_t opcode = OPCODE(at);
        if (opcode == OP_ENTRY_POINT) {
            const bool is_ours = strcmp((const char *)&at[3], self->kernel->base.entry_point) == 0;
            self->entry = is_ours ? at[2] : self->entry;
        } else if (opcode == OP_EXECUTION_MODE && at[1] == self->entry) {
            self->preserved_widths |= at[2] == MODE_PRESERVE ? at[3] : 0;
            self->reconverges |= at[2] == MODE_RECONVERGE;
        } else if (opcode == OP_DECORATE) {
            read_decoration(&self->ids[at[1]], at);
        } else if (gpuspv_vulkan_is_type(at)) {
            read_type(self, at);
        } else if (opcode == OP_VARIABLE) {
            self->ids[at[2]].cell_bytes = self->ids[at[1]].cell_bytes;
        } else if (opcode == OP_FUNCTION) {
            self->ids[at[2]].function = at;
        }
    }
}

static void find_buffer(const vulkan_kernel *kernel, id_facts *variable)
{
    for (uint32_t i = 0; variable->has_binding && i < kernel->buffer_count; i++) {
        const gpuspv_param *param = kernel->buffers[i].param;
        if (param->set == variable->set && param->binding == variable->binding) {
            variable->buffer = &kernel->buffers[i];
        }
    }
    variable->has_binding = false; /* so as to look only once */
}

static void follow_calls(adapter *self, id_facts *function)
{
    function->is_called = true;
    for (const uint32_t *at = function->function; OPCODE(at) != OP_FUNCTION_END; at += LENGTH(at)) {
        if (OPCODE(at) == OP_FUNCTION_CALL && !self->ids[at[3]].is_called) {
            follow_calls(self, &self->ids[at[3]]);
        } else if (OPCODE(at) == OP_ACCESS_CHAIN) {
            find_buffer(self->kernel, &self->ids[at[3]]);
        }
    }
}

uint32_t gpuspv_vulkan_result_of(const adapter *self, const uint32_t *at)
{
    if (OPCODE(at) == OP_LABEL || gpuspv_vulkan_is_type(at)) {
        return at[1];
    }
    return LENGTH(at) > 2 && self->ids[at[1]].is_type ? at[2] : 0;
}

static void drop_what_is_unused(adapter *self)
{
    bool is_past_annotations = false, is_unused = false;
    FOR_EACH_INSTRUCTION(at, self->variant)
    {
        is_past_annotations |= gpuspv_vulkan_is_type(at);
        if (OPCODE(at) == OP_FUNCTION) {
            is_unused = !self->ids[at[2]].is_called;
        }
        const uint32_t result = is_past_annotations ? gpuspv_vulkan_result_of(self, at) : 0;
        if (result) {
            self->ids[result].is_dropped = is_unused || self->ids[at[1]].is_dropped;
        }
    }
}

bool gpuspv_vulkan_read_shader(adapter *self)
{
    read_module(self);
    if (self->entry) {
        follow_calls(self, &self->ids[self->entry]);
        drop_what_is_unused(self);
    }
    return self->entry != 0;
}
