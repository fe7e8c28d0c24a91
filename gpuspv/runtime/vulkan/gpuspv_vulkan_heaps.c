/* Vulkan's allocations: each slab goes to the best type of memory that still has room.
 *
 * One type is not enough. AMD's integrated GPUs have device-local heaps of as little as 256 MiB,
 * and expect the rest to lie in the host's memory. */
#include "gpuspv_vulkan.h"

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    /* Only coherent memory is mapped, so nothing needs flushing. Every device has some. */
    MAPPED = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT
};

/* What a type must have, from the best choice to the worst. A placement takes a run of these. */
static const VkMemoryPropertyFlags choices[] = {
    LOCAL | MAPPED | CACHED, LOCAL | MAPPED, LOCAL, MAPPED | CACHED, MAPPED, 0,
};

static const struct {
    size_t first, last;
} runs[] = {
    [VULKAN_PLACE_LOCAL] = {0, 2},
    [VULKAN_PLACE_ANYWHERE] = {0, 5},
    [VULKAN_PLACE_STAGING] = {3, 4},
};

/* A discrete GPU may let the host map its memory too, but only across the bus. */
static bool is_unified(const gpuspv_context *ctx)
{
    const gpuspv_device_kind kind = ctx->device.kind;
    return !ctx->staging && (kind == GPUSPV_DEVICE_INTEGRATED_GPU || kind == GPUSPV_DEVICE_CPU);
}

static bool suits(const vulkan_context *vk, const VkMemoryType *type, VkMemoryPropertyFlags wanted,
                  VkDeviceSize bytes, bool may_overflow)
{
    const bool plain = !(type->propertyFlags & ~(VkFlags)(LOCAL | MAPPED | CACHED));
    const VkDeviceSize used = may_overflow ? 0 : vk->heap_bytes[type->heapIndex];
    return plain && (type->propertyFlags & wanted) == wanted &&
           used + bytes <= vk->memory.memoryHeaps[type->heapIndex].size;
}

static gpuspv_status allocate_from(vulkan_context *vk, vulkan_slab *slab, uint32_t type_index,
                                   VkDeviceSize bytes, bool map)
{
    const VkMemoryAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = bytes,
        .memoryTypeIndex = type_index,
    };
    VkDeviceMemory memory;
    const VkResult result = vk->api.vkAllocateMemory(vk->device, &allocation, NULL, &memory);
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
        return GPUSPV_OK; /* The slab stays without memory, so the next type is tried. */
    }
    TRY(gpuspv_vulkan_check(vk, "vkAllocateMemory", result));
    const VkMemoryType *type = &vk->memory.memoryTypes[type_index];
    slab->memory = memory;
    slab->memory_bytes = bytes;
    slab->heap = type->heapIndex;
    vk->heap_bytes[slab->heap] += bytes;
    TRY(VULKAN_CALL(vk, vkBindBufferMemory, vk->device, slab->handle, memory, 0));
    if (map) {
        void *mapped;
        TRY(VULKAN_CALL(vk, vkMapMemory, vk->device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
        slab->mapped = mapped;
        slab->cached = type->propertyFlags & CACHED;
    }
    return GPUSPV_OK;
}

/* Types are ordered so that the first match has the fewest other properties. Each one that is
 * tried leaves `needs->memoryTypeBits`. */
static gpuspv_status try_types(vulkan_context *vk, vulkan_slab *slab, VkMemoryRequirements *needs,
                               vulkan_placement placement, bool may_overflow)
{
    const bool may_map = placement == VULKAN_PLACE_STAGING || is_unified(&vk->base);
    for (size_t choice = runs[placement].first; choice <= runs[placement].last; choice++) {
        const bool map = choices[choice] & MAPPED;
        for (uint32_t i = 0; i < vk->memory.memoryTypeCount && !slab->memory; i++) {
            if ((may_map || !map) && (needs->memoryTypeBits >> i & 1) &&
                suits(vk, &vk->memory.memoryTypes[i], choices[choice], needs->size, may_overflow)) {
                needs->memoryTypeBits &= ~(UINT32_C(1) << i);
                TRY(allocate_from(vk, slab, i, needs->size, map));
            }
        }
    }
    return GPUSPV_OK;
}

static gpuspv_status back_slab(vulkan_context *vk, vulkan_slab *slab, vulkan_placement placement)
{
    const VkBufferCreateInfo description = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = slab->slot_bytes * slab->slot_count,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                 VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    VkBuffer handle;
    TRY(VULKAN_CALL(vk, vkCreateBuffer, vk->device, &description, NULL, &handle));
    slab->handle = handle;

    VkMemoryRequirements needs;
    vk->api.vkGetBufferMemoryRequirements(vk->device, handle, &needs);
    if (vk->allocation_count <= vk->properties.limits.maxMemoryAllocationCount) {
        TRY(try_types(vk, slab, &needs, placement, false));
        /* Some drivers let a full heap take more, by paging. That is the last resort. */
        TRY(try_types(vk, slab, &needs, placement, placement != VULKAN_PLACE_LOCAL));
    }
    if (!slab->memory) {
        vk->heaps_are_full = true;
        return gpuspv_fail(&vk->base, GPUSPV_ERROR_MEMORY,
                           "the device has no memory for an allocation of %" PRIu64 " bytes",
                           needs.size);
    }
    return GPUSPV_OK;
}

void gpuspv_vulkan_free_slabs(vulkan_context *vk, vulkan_slab *slabs)
{
    while (slabs) {
        vulkan_slab *slab = slabs;
        slabs = slab->next;
        vk->api.vkDestroyBuffer(vk->device, slab->handle, NULL);
        vk->api.vkFreeMemory(vk->device, slab->memory, NULL);
        vk->heap_bytes[slab->heap] -= slab->memory_bytes;
        vk->allocation_count--;
        vk->generation++;
        free(slab);
    }
}

gpuspv_status gpuspv_vulkan_add_slab(vulkan_context *vk, VkDeviceSize slot_bytes,
                                     uint32_t slot_count, vulkan_placement placement,
                                     vulkan_slab **list)
{
    vk->heaps_are_full = false;
    vulkan_slab *slab = calloc(1, sizeof *slab + slot_count * sizeof slab->free_slots[0]);
    if (!slab) {
        return gpuspv_out_of_memory(&vk->base);
    }
    vk->allocation_count++;
    slab->slot_bytes = slot_bytes;
    slab->slot_count = slab->free_count = slot_count;
    for (uint32_t i = 0; i < slot_count; i++) {
        slab->free_slots[i] = slot_count - 1 - i;
    }
    const gpuspv_status status = back_slab(vk, slab, placement);
    if (status != GPUSPV_OK) {
        gpuspv_vulkan_free_slabs(vk, slab);
        return status;
    }
    slab->next = *list;
    *list = slab;
    return GPUSPV_OK;
}
