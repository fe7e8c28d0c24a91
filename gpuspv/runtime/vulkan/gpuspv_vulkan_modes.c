/* Gives a kernel the float and reconvergence modes that the device offers. */
#include "gpuspv_vulkan_shader.h"

enum {
    CAPABILITY_PRESERVE = 4466,
    CAPABILITY_ROUND_TO_EVEN = 4467,
    MODE_ROUND_TO_EVEN = 4462
};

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

void gpuspv_vulkan_choose_modes(adapter *self, const vulkan_context *vk)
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

void gpuspv_vulkan_add_requirements(adapter *self)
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

void gpuspv_vulkan_write_modes(adapter *self)
{
    spirv_words *head = &self->out.head;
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
