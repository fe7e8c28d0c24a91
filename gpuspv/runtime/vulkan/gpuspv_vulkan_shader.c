/* Adapts a module to one pipeline, with what only the runtime knows.
 *
 * The result holds just one kernel. It has the float and reconvergence modes that the device
 * offers, promises that buffers do not change where the launch shows it, and may be shifted. */
#include "gpuspv_vulkan_launch.h"

enum {
    CAPABILITY_PRESERVE = 4466,
    CAPABILITY_ROUND_TO_EVEN = 4467,
    CAPABILITY_MATRICES = 6022,
    MODE_PRESERVE = 4461,
    MODE_ROUND_TO_EVEN = 4462,
    MODE_RECONVERGE = 6023,
    DECORATION_BLOCK = 2,
    DECORATION_BUFFER_BLOCK = 3,
    DECORATION_ARRAY_STRIDE = 6,
    DECORATION_BUILT_IN = 11,
    DECORATION_COHERENT = 23,
    DECORATION_NON_WRITABLE = 24,
    DECORATION_BINDING = 33,
    DECORATION_DESCRIPTOR_SET = 34,
    DECORATION_OFFSET = 35,
    BUILT_IN_NUM_WORKGROUPS = 24,
    BUILT_IN_WORKGROUP_ID = 26,
    BUILT_IN_GLOBAL_INVOCATION_ID = 28,
    STORAGE_UNIFORM = 2,
    STORAGE_BUFFER = 12
};

typedef struct id_facts {
    const uint32_t *function;   /* its definition */
    const bound_buffer *buffer; /* of a variable that this kernel uses */
    uint32_t set, binding, built_in;
    uint32_t cell_bytes; /* of a buffer variable, and of the types that lead to its array */
    uint32_t shift;      /* the id of what to add to the variable's indices */
    bool has_binding, is_type, is_non_writable, is_called, is_dropped;
} id_facts;

/* Float widths are 16, 32 and 64, ORed together. */
typedef struct adapter {
    const vulkan_kernel *kernel;
    const gpuspv_variant *variant;
    id_facts *ids;
    uint32_t entry, u32;
    uint32_t declared_widths, preserved_widths;
    bool reconverges;

    /* What is to be added. */
    uint32_t widths_to_preserve, widths_to_round;
    bool adds_reconvergence;
    uint32_t shift_array, shift_block, shifts, shift_pointer, zero;
    spirv_writer out;
} adapter;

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

/* ---- Reading ---- */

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

static bool is_type(const uint32_t *at)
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
        } else if (is_type(at)) {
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

/* Gives the value that a declaration, or an instruction of a function, defines; or 0. */
static uint32_t result_of(const adapter *self, const uint32_t *at)
{
    if (OPCODE(at) == OP_LABEL || is_type(at)) {
        return at[1];
    }
    return LENGTH(at) > 2 && self->ids[at[1]].is_type ? at[2] : 0;
}

static void drop_what_is_unused(adapter *self)
{
    bool is_past_annotations = false, is_unused = false;
    FOR_EACH_INSTRUCTION(at, self->variant)
    {
        is_past_annotations |= is_type(at);
        if (OPCODE(at) == OP_FUNCTION) {
            is_unused = !self->ids[at[2]].is_called;
        }
        const uint32_t result = is_past_annotations ? result_of(self, at) : 0;
        if (result) {
            self->ids[result].is_dropped = is_unused || self->ids[at[1]].is_dropped;
        }
    }
}

/* ---- Modes ---- */

static uint32_t widths(VkBool32 has_16, VkBool32 has_32, VkBool32 has_64)
{
    return (has_16 ? 16 : 0) | (has_32 ? 32 : 0) | (has_64 ? 64 : 0);
}

/* A device may tie the rounding of some widths together. They get the mode all or none. */
static uint32_t roundable_widths(const VkPhysicalDeviceFloatControlsProperties *floats,
                                 uint32_t wanted, uint32_t declared)
{
    const uint32_t offered =
        widths(floats->shaderRoundingModeRTEFloat16, floats->shaderRoundingModeRTEFloat32,
               floats->shaderRoundingModeRTEFloat64);
    uint32_t tied = 16 | 32 | 64;
    if (floats->roundingModeIndependence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL) {
        tied = 0;
    } else if (floats->roundingModeIndependence ==
               VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY) {
        tied = 16 | 64;
    }
    const bool rounds_tied = (wanted & tied) && !(declared & tied & ~offered);
    return offered & ((wanted & ~tied) | (rounds_tied ? tied : 0));
}

static void choose_modes(adapter *self, const vulkan_context *vk)
{
    const VkPhysicalDeviceFloatControlsProperties *floats = &vk->float_controls;
    const uint32_t wanted = self->kernel->base.entry->float_widths;
    self->widths_to_preserve = wanted & ~self->preserved_widths &
                               widths(floats->shaderSignedZeroInfNanPreserveFloat16,
                                      floats->shaderSignedZeroInfNanPreserveFloat32,
                                      floats->shaderSignedZeroInfNanPreserveFloat64);
    self->widths_to_round = roundable_widths(floats, wanted, self->declared_widths);
    /* Otherwise the lanes that a branch has parted need not meet again for a subgroup op. */
    self->adds_reconvergence =
        !self->reconverges && gpuspv_vulkan_uses_subgroups(self->variant) &&
        gpuspv_lists(vk->base.device.offers, "SPV_KHR_maximal_reconvergence");
}

/* These go between the module's own capabilities and its extensions. */
static void add_requirements(adapter *self)
{
    spirv_words *head = &self->out.head;
    if (self->widths_to_preserve && !self->preserved_widths) {
        EMIT(head, OP_CAPABILITY, CAPABILITY_PRESERVE);
    }
    if (self->widths_to_round) {
        EMIT(head, OP_CAPABILITY, CAPABILITY_ROUND_TO_EVEN);
    }
    if ((self->widths_to_preserve || self->widths_to_round) && !self->preserved_widths &&
        self->variant->words[SPIRV_VERSION] < 0x10400) {
        gpuspv_spirv_extend_text(head, EMIT(head, OP_EXTENSION), "SPV_KHR_float_controls");
    }
    if (self->adds_reconvergence) {
        gpuspv_spirv_extend_text(head, EMIT(head, OP_EXTENSION), "SPV_KHR_maximal_reconvergence");
    }
}

static void write_entry_point(adapter *self, const uint32_t *at)
{
    spirv_words *head = &self->out.head;
    const size_t start = EMIT(head, OP_ENTRY_POINT, at[1], at[2]);
    gpuspv_spirv_extend_text(head, start, gpuspv_vulkan_name(self->kernel));
    gpuspv_spirv_extend_interface(head, start, at);
    if (self->shifts && self->variant->words[SPIRV_VERSION] >= 0x10400) {
        gpuspv_spirv_extend(head, start, &self->shifts, 1);
    }
    for (uint32_t width = 16; width <= 64; width *= 2) {
        if (width & self->widths_to_preserve) {
            EMIT(head, OP_EXECUTION_MODE, self->entry, MODE_PRESERVE, width);
        }
        if (width & self->widths_to_round) {
            EMIT(head, OP_EXECUTION_MODE, self->entry, MODE_ROUND_TO_EVEN, width);
        }
    }
    if (self->adds_reconvergence) {
        EMIT(head, OP_EXECUTION_MODE, self->entry, MODE_RECONVERGE);
    }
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

/* ---- The shifted form ---- */

static bool has_storage_buffers(const adapter *self)
{
    return self->variant->words[SPIRV_VERSION] >= 0x10300;
}

static void decorate_shifts(adapter *self)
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

static void declare_shifts(adapter *self)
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

/* Only a kernel's own function reaches buffers, so it can load their shifts once, at its start. */
static void load_buffer_shifts(adapter *self)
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

/* ---- Writing ---- */

/* Each of these writes one part of the module, and returns where the next part starts. */

static const uint32_t *write_preamble(adapter *self, const uint32_t *at)
{
    for (; OPCODE(at) == OP_CAPABILITY; at += LENGTH(at)) {
        if (at[1] != CAPABILITY_MATRICES || self->kernel->base.entry->has_matrices) {
            COPY(&self->out.head, at);
        }
    }
    add_requirements(self);
    for (; !is_type(at); at += LENGTH(at)) {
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
        decorate_shifts(self);
    }
    return at;
}

static const uint32_t *write_declarations(adapter *self, const uint32_t *at)
{
    for (; OPCODE(at) != OP_FUNCTION; at += LENGTH(at)) {
        if (!self->ids[result_of(self, at)].is_dropped) {
            COPY(&self->out.head, at);
        }
    }
    if (self->shifts) {
        declare_shifts(self);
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
        load_buffer_shifts(self);
    }
    for (; OPCODE(at) != OP_FUNCTION_END; at += LENGTH(at)) {
        if (OPCODE(at) == OP_ACCESS_CHAIN && self->ids[at[3]].shift) {
            shift_access(self, at);
        } else if (OPCODE(at) == OP_LOAD && self->shifts) {
            shift_load(self, at);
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
    read_module(&self);
    if (!self.entry) {
        free(self.ids);
        return REFUSE(&vk->base, "the SPIR-V has no such entry point");
    }
    follow_calls(&self, &self.ids[self.entry]);
    drop_what_is_unused(&self);
    choose_modes(&self, vk);
    write_module(&self);
    free(self.ids);
    TRY(gpuspv_spirv_end(&vk->base, &self.out));
    *code = self.out.head;
    return GPUSPV_OK;
}
