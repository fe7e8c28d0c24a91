/* Adapts a module to one pipeline, with what only the runtime knows.
 *
 * The result holds just one kernel. It has the float and reconvergence modes that the device
 * offers, promises that buffers do not change where the launch shows it, and may be shifted. */
#include "gpuspv_vulkan_shader.h"

enum {
    CAPABILITY_MATRICES = 6022,
    DECORATION_COHERENT = 23
};

bool gpuspv_vulkan_uses_subgroups(const gpuspv_variant *variant)
{
    for (uint32_t i = 0; i < variant->need_count; i++) {
        const char *need = variant->needs[i];
        if (strstr(need, "GroupNonUniform") || strcmp(need, "CooperativeMatrixKHR") == 0) {
            return true;
        }
    }
    return false;
}

/* The validation layer takes a longer name for one that lacks its end. */
const char *gpuspv_vulkan_name(const vulkan_kernel *kernel)
{
    const char *name = kernel->base.entry_point;
    return kernel->base.entry->foreign || strlen(name) < 256 ? name : "main";
}

/* ---- Buffers that do not change ---- */

static bool is_unchanging(const adapter *self, const id_facts *variable)
{
    const vulkan_kernel *kernel = self->kernel;
    return variable->buffer && !variable->buffer->param->writes && !variable->is_non_writable &&
           !(kernel->overwritten & BUFFER_BIT(variable->buffer - kernel->buffers));
}

static void write_decoration(adapter *self, const uint32_t *at)
{
    const bool unchanging = is_unchanging(self, &self->ids[at[1]]);
    if (!unchanging || at[2] != DECORATION_COHERENT) {
        COPY(&self->out.head, at);
    }
    if (unchanging && at[2] == DECORATION_BINDING) {
        EMIT(&self->out.head, OP_DECORATE, at[1], DECORATION_NON_WRITABLE);
    }
}

/* ---- Writing ---- */

static void write_entry_point(adapter *self, const uint32_t *at)
{
    spirv_words *head = &self->out.head;
    const size_t start = EMIT(head, OP_ENTRY_POINT, at[1], at[2]);
    gpuspv_spirv_extend_text(head, start, gpuspv_vulkan_name(self->kernel));
    gpuspv_spirv_extend_interface(head, start, at);
    if (self->shifts && self->variant->words[SPIRV_VERSION] >= 0x10400) {
        gpuspv_spirv_extend(head, start, &self->shifts, 1);
    }
    gpuspv_vulkan_write_modes(self);
}

/* Each of these writes one part of the module, and returns where the next part starts. */

static const uint32_t *write_preamble(adapter *self, const uint32_t *at)
{
    for (; OPCODE(at) == OP_CAPABILITY; at += LENGTH(at)) {
        if (at[1] != CAPABILITY_MATRICES || self->kernel->base.entry->has_matrices) {
            COPY(&self->out.head, at);
        }
    }
    gpuspv_vulkan_add_requirements(self);
    for (; !gpuspv_vulkan_is_type(at); at += LENGTH(at)) {
        const uint32_t opcode = OPCODE(at);
        const bool has_target =
            opcode == OP_EXECUTION_MODE || opcode == OP_NAME || opcode == OP_DECORATE;
        if (opcode == OP_ENTRY_POINT) {
            if (at[2] == self->entry) {
                write_entry_point(self, at);
            }
        } else if (has_target && self->ids[at[1]].is_dropped) {
            continue;
        } else if (opcode == OP_DECORATE) {
            write_decoration(self, at);
        } else {
            COPY(&self->out.head, at);
        }
    }
    if (self->shifts) {
        gpuspv_vulkan_decorate_shifts(self);
    }
    return at;
}

static const uint32_t *write_declarations(adapter *self, const uint32_t *at)
{
    for (; OPCODE(at) != OP_FUNCTION; at += LENGTH(at)) {
        if (!self->ids[gpuspv_vulkan_result_of(self, at)].is_dropped) {
            COPY(&self->out.head, at);
        }
    }
    if (self->shifts) {
        gpuspv_vulkan_declare_shifts(self);
    }
    return at;
}

static void write_function(adapter *self, const uint32_t *at)
{
    spirv_words *code = &self->out.functions;
    const bool loads_shifts = self->shifts && at[2] == self->entry;
    for (; gpuspv_spirv_opens_function(at); at += LENGTH(at)) {
        COPY(code, at);
    }
    if (loads_shifts) {
        gpuspv_vulkan_load_buffer_shifts(self);
    }
    for (; OPCODE(at) != OP_FUNCTION_END; at += LENGTH(at)) {
        if (self->shifts) {
            gpuspv_vulkan_write_shifted(self, at);
        } else {
            COPY(code, at);
        }
    }
    COPY(code, at);
}

static void write_module(adapter *self)
{
    self->out = gpuspv_spirv_begin(self->variant);
    if (self->kernel->form->is_shifted) {
        self->shift_array = self->out.bound++;
        self->shift_block = self->out.bound++;
        self->shifts = self->out.bound++;
    }
    write_declarations(self, write_preamble(self, self->variant->words + SPIRV_HEADER_WORDS));
    FOR_EACH_INSTRUCTION(at, self->variant)
    {
        if (OPCODE(at) == OP_FUNCTION && self->ids[at[2]].is_called) {
            write_function(self, at);
        }
    }
}

gpuspv_status gpuspv_vulkan_adapt(vulkan_context *vk, const vulkan_kernel *kernel,
                                  spirv_words *code)
{
    const gpuspv_variant *variant = kernel->base.module->variant;
    if (IS_FOREIGN(variant)) {
        return gpuspv_spirv_copy(&vk->base, variant, code);
    }
    adapter self = {kernel, variant, .ids = calloc(variant->words[SPIRV_BOUND], sizeof(id_facts))};
    if (!self.ids) {
        return gpuspv_out_of_memory(&vk->base);
    }
    if (!gpuspv_vulkan_read_shader(&self)) {
        free(self.ids);
        return REFUSE(&vk->base, "the SPIR-V has no such entry point");
    }
    gpuspv_vulkan_choose_modes(&self, vk);
    write_module(&self);
    free(self.ids);
    TRY(gpuspv_spirv_end(&vk->base, &self.out));
    *code = self.out.head;
    return GPUSPV_OK;
}
