/* What the files that adapt a module to one pipeline share. */
#ifndef GPUSPV_VULKAN_SHADER_H
#define GPUSPV_VULKAN_SHADER_H

#include "gpuspv_vulkan_launch.h"

BEGIN_HIDDEN

enum {
    MODE_PRESERVE = 4461,
    MODE_RECONVERGE = 6023,
    DECORATION_ARRAY_STRIDE = 6,
    DECORATION_NON_WRITABLE = 24,
    DECORATION_BINDING = 33,
    DECORATION_DESCRIPTOR_SET = 34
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

/* ---- gpuspv_vulkan_usage.c ---- */

/* Fills in the facts about each id. Returns whether the module has the kernel's entry point. */
bool gpuspv_vulkan_read_shader(adapter *self);
bool gpuspv_vulkan_is_type(const uint32_t *at);
/* Gives the value that a declaration, or an instruction of a function, defines; or 0. */
uint32_t gpuspv_vulkan_result_of(const adapter *self, const uint32_t *at);

/* ---- gpuspv_vulkan_modes.c ---- */

void gpuspv_vulkan_choose_modes(adapter *self, const vulkan_context *vk);
/* These go between the module's own capabilities and its extensions. */
void gpuspv_vulkan_add_requirements(adapter *self);
void gpuspv_vulkan_write_modes(adapter *self);

/* ---- gpuspv_vulkan_shifts.c ---- */

void gpuspv_vulkan_decorate_shifts(adapter *self);
void gpuspv_vulkan_declare_shifts(adapter *self);
/* Only a kernel's own function reaches buffers, so it can load their shifts once, at its start. */
void gpuspv_vulkan_load_buffer_shifts(adapter *self);
/* Copies an instruction of a function, and shifts it if it finds a buffer's cell or a position. */
void gpuspv_vulkan_write_shifted(adapter *self, const uint32_t *at);

END_HIDDEN

#endif
