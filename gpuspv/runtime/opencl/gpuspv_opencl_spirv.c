/* Adapts a module for an OpenCL driver: names its kernels, and adds their buffers' starts. */
#include "gpuspv_opencl_launch.h"

#include <stdio.h>

enum {
    CAPABILITY_INT64 = 11,
    READABLE_BYTES = 48 /* of a kernel's own name, in the one that the driver gets */
};

typedef struct id_facts {
    const char *entry_point; /* of a kernel's function */
    const uint32_t *type;    /* a type's declaration */
} id_facts;

typedef struct adapter {
    const loaded_module *module;
    opencl_form form;
    id_facts *ids;
    uint32_t u64;
    uint32_t latest_kernel;
    spirv_words function_types;
    spirv_writer out;
} adapter;

/* Many kernels' fault records share one buffer, so those always have a start. */
bool gpuspv_opencl_takes_start(opencl_form form, const gpuspv_param *param)
{
    return param->role == GPUSPV_ROLE_FAULTS ||
           (param->role == GPUSPV_ROLE_BUFFER && form == OPENCL_SHIFTED);
}

uint32_t gpuspv_opencl_argument_count(opencl_form form, const gpuspv_entry *entry)
{
    uint32_t count = entry->param_count;
    for (uint32_t i = 0; i < entry->param_count; i++) {
        count += gpuspv_opencl_takes_start(form, &entry->params[i]);
    }
    return count;
}

/* Drivers use a kernel's name for files, and link it with functions of their own such as `sin`. */
void gpuspv_opencl_name(const char *entry_point, char name[OPENCL_NAME_BYTES])
{
    static const char plain[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
    snprintf(name, OPENCL_NAME_BYTES, "k_%.*s_%016" PRIx64, READABLE_BYTES, entry_point,
             gpuspv_hash(HASH_START, entry_point, strlen(entry_point)));
    for (char *odd = name; *(odd += strspn(odd, plain));) {
        *odd = '_';
    }
}

/* Functions come in the table's order, so the search starts where the last one ended. */
static const gpuspv_entry *find_entry(adapter *self, const char *entry_point)
{
    const gpuspv_module *table = self->module->table;
    for (uint32_t tried = 0; entry_point && tried < table->kernel_count; tried++) {
        const uint32_t index = (self->latest_kernel + tried) % table->kernel_count;
        const gpuspv_entry *entry = &self->module->variant->entries[index];
        for (; entry; entry = entry->specialized) {
            const char *name = entry->entry_point ? entry->entry_point : table->kernels[index].name;
            if (strcmp(name, entry_point) == 0) {
                self->latest_kernel = index;
                return entry;
            }
        }
    }
    return NULL;
}

static void write_name(adapter *self, size_t start, uint32_t function)
{
    char name[OPENCL_NAME_BYTES];
    gpuspv_opencl_name(self->ids[function].entry_point, name);
    gpuspv_spirv_extend_text(&self->out.head, start, name);
}

static void write_declaration(adapter *self, const uint32_t *at)
{
    spirv_words *head = &self->out.head;
    const uint32_t opcode = OPCODE(at);
    if (opcode == OP_ENTRY_POINT) {
        self->ids[at[2]].entry_point = (const char *)&at[3];
        const size_t start = EMIT(head, OP_ENTRY_POINT, at[1], at[2]);
        write_name(self, start, at[2]);
        gpuspv_spirv_extend_interface(head, start, at);
    } else if (opcode == OP_NAME && self->ids[at[1]].entry_point) {
        write_name(self, EMIT(head, OP_NAME, at[1]), at[1]);
    } else if (opcode != OP_CAPABILITY || at[1] != CAPABILITY_INT64) {
        COPY(head, at);
    }
    if (opcode >= OP_TYPE_VOID && opcode <= OP_TYPE_FUNCTION) {
        self->ids[at[1]].type = at;
        self->u64 = opcode == OP_TYPE_INT && at[2] == 64 ? at[1] : self->u64;
    }
    if (opcode == OP_TYPE_FUNCTION) {
        COPY(&self->function_types, at);
    }
}

/* SPIR-V declares each function type once. */
static uint32_t shifted_type(adapter *self, uint32_t plain, uint32_t argument_count)
{
    spirv_words *head = &self->out.head;
    if (!self->u64) {
        self->u64 = self->out.bound++;
        EMIT(head, OP_TYPE_INT, self->u64, 64, 0);
    }
    uint32_t words[3 + OPENCL_MAX_ARGUMENTS];
    const uint32_t *type = self->ids[plain].type, length = 3 + argument_count;
    for (uint32_t i = 1; i < length; i++) {
        words[i] = i < LENGTH(type) ? type[i] : self->u64;
    }
    words[0] = length << 16 | OP_TYPE_FUNCTION;
    for (size_t i = 0; !self->function_types.failed && i < self->function_types.count;) {
        const uint32_t *known = &self->function_types.words[i];
        if (known[0] == words[0] && memcmp(known + 2, words + 2, (length - 2) * 4) == 0) {
            return known[1];
        }
        i += LENGTH(known);
    }
    words[1] = self->out.bound++;
    COPY(head, words);
    COPY(&self->function_types, words);
    return words[1];
}

static uint32_t bytes_of(const adapter *self, uint32_t id)
{
    const uint32_t *type = self->ids[id].type;
    return OPCODE(type) == OP_TYPE_VECTOR ? type[3] * bytes_of(self, type[2]) : type[2] / 8;
}

/* A shifted pointer takes over the id of its parameter. The new parameters have the ids from
 * `first` on: for each param, its buffer and its start. */
static void shift_pointer(adapter *self, const uint32_t *parameter, uint32_t first)
{
    const uint32_t cell_bytes = self->out.bound++, cells = self->out.bound++;
    const uint32_t cell = self->ids[parameter[1]].type[3];
    EMIT(&self->out.head, OP_CONSTANT, self->u64, cell_bytes, bytes_of(self, cell), 0);
    EMIT(&self->out.functions, OP_U_DIV, self->u64, cells, first + 1, cell_bytes);
    EMIT(&self->out.functions, OP_IN_BOUNDS_PTR_ACCESS_CHAIN, parameter[1], parameter[2], first,
         cells);
}

/* Writes a kernel's function up to its first statement, and returns where that is. */
static const uint32_t *write_opening(adapter *self, const uint32_t *at, const gpuspv_entry *entry,
                                     uint32_t argument_count)
{
    spirv_words *code = &self->out.functions;
    const uint32_t *parameters[OPENCL_MAX_ARGUMENTS];
    const uint32_t type = shifted_type(self, at[4], argument_count), first = self->out.bound;
    self->out.bound += 2 * entry->param_count;
    EMIT(code, OP_FUNCTION, at[1], at[2], at[3], type);
    at += LENGTH(at);
    for (uint32_t i = 0; i < entry->param_count; at += LENGTH(at)) {
        if (OPCODE(at) == OP_FUNCTION_PARAMETER) {
            const bool is_shifted = gpuspv_opencl_takes_start(self->form, &entry->params[i]);
            EMIT(code, OP_FUNCTION_PARAMETER, at[1], is_shifted ? first + 2 * i : at[2]);
            parameters[i++] = at;
        }
    }
    for (uint32_t i = 0; i < entry->param_count; i++) {
        if (gpuspv_opencl_takes_start(self->form, &entry->params[i])) {
            EMIT(code, OP_FUNCTION_PARAMETER, self->u64, first + 2 * i + 1);
        }
    }
    for (; gpuspv_spirv_opens_function(at); at += LENGTH(at)) {
        COPY(code, at);
    }
    for (uint32_t i = 0; i < entry->param_count; i++) {
        if (gpuspv_opencl_takes_start(self->form, &entry->params[i])) {
            shift_pointer(self, parameters[i], first + 2 * i);
        }
    }
    return at;
}

gpuspv_status gpuspv_opencl_adapt(gpuspv_context *ctx, const loaded_module *module,
                                  opencl_form form, spirv_words *code)
{
    const gpuspv_variant *variant = module->variant;
    if (IS_FOREIGN(variant)) {
        return gpuspv_spirv_copy(ctx, variant, code);
    }
    adapter self = {module, form, .ids = calloc(variant->words[SPIRV_BOUND], sizeof(id_facts))};
    if (!self.ids) {
        return gpuspv_out_of_memory(ctx);
    }
    self.out = gpuspv_spirv_begin(variant);
    EMIT(&self.out.head, OP_CAPABILITY, CAPABILITY_INT64);
    bool is_in_functions = false;
    FOR_EACH_INSTRUCTION(at, variant)
    {
        if (OPCODE(at) == OP_FUNCTION) {
            is_in_functions = true;
            const gpuspv_entry *entry = find_entry(&self, self.ids[at[2]].entry_point);
            const uint32_t count = entry ? gpuspv_opencl_argument_count(form, entry) : 0;
            if (entry && count > entry->param_count && count <= OPENCL_MAX_ARGUMENTS) {
                at = write_opening(&self, at, entry, count);
            }
        }
        if (is_in_functions) {
            COPY(&self.out.functions, at);
        } else {
            write_declaration(&self, at);
        }
    }
    free(self.ids);
    free(self.function_types.words);
    self.out.head.failed |= self.function_types.failed;
    TRY(gpuspv_spirv_end(ctx, &self.out));
    *code = self.out.head;
    return GPUSPV_OK;
}
