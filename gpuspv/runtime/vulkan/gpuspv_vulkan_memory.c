/* Vulkan memory. Devices allow as few as 4096 allocations, so buffers are slots in larger slabs.
 *
 * A freed slot can be handed out at once: commands run in order, and its next owner inherits the
 * number of the last batch that used it. */
#include "gpuspv_vulkan.h"

#define MIB ((VkDeviceSize)1 << 20)
#define FIRST_SLAB_BYTES (MIB / 4)
#define LARGEST_SHARED_SLAB_BYTES (64 * MIB)
#define NO_TYPE UINT32_MAX

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    /* Only coherent memory is mapped, so nothing needs flushing. Every device has some. */
    MAPPED = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT
};

/* Types are ordered so that the first match has the fewest other properties. */
static uint32_t find_type(const vulkan_context *vk, uint32_t allowed, VkMemoryPropertyFlags wanted,
                          VkDeviceSize bytes)
{
    for (uint32_t i = 0; i < vk->memory.memoryTypeCount; i++) {
        const VkMemoryType *type = &vk->memory.memoryTypes[i];
        const bool plain = !(type->propertyFlags & ~(VkFlags)(LOCAL | MAPPED | CACHED));
        if ((allowed >> i & 1) && plain && (type->propertyFlags & wanted) == wanted &&
            bytes <= vk->memory.memoryHeaps[type->heapIndex].size) {
            return i;
        }
    }
    return NO_TYPE;
}

/* A discrete GPU may let the host map its memory too, but only across the bus. */
static bool is_unified(const gpuspv_context *ctx)
{
    const gpuspv_device_kind kind = ctx->device.kind;
    return !ctx->staging && (kind == GPUSPV_DEVICE_INTEGRATED_GPU || kind == GPUSPV_DEVICE_CPU);
}

/* Picks a type, and says whether to map it. */
static uint32_t choose_type(const vulkan_context *vk, const VkMemoryRequirements *needs,
                            bool staging, bool *map)
{
    static const VkMemoryPropertyFlags for_staging[] = {MAPPED | CACHED, MAPPED, 0};
    static const VkMemoryPropertyFlags for_buffers[] = {LOCAL | MAPPED | CACHED, LOCAL | MAPPED,
                                                        LOCAL, 0};
    const VkMemoryPropertyFlags *choice =
        staging ? for_staging : &for_buffers[is_unified(&vk->base) ? 0 : 2];
    for (; *choice; choice++) {
        const uint32_t type = find_type(vk, needs->memoryTypeBits, *choice, needs->size);
        if (type != NO_TYPE) {
            *map = *choice & MAPPED;
            return type;
        }
    }
    return NO_TYPE;
}

static gpuspv_status fill_slab(vulkan_context *vk, vulkan_slab *slab, bool staging)
{
    const VkBufferCreateInfo description = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = slab->slot_bytes * slab->slot_count,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                 VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    VkBuffer handle;
    TRY(VULKAN_CALL(vk, vkCreateBuffer, vk->device, &description, NULL, &handle));
    slab->handle = handle;

    VkMemoryRequirements needs;
    bool map = false;
    vk->api.vkGetBufferMemoryRequirements(vk->device, handle, &needs);
    const VkMemoryAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex = choose_type(vk, &needs, staging, &map),
    };
    if (allocation.memoryTypeIndex == NO_TYPE ||
        vk->allocation_count > vk->properties.limits.maxMemoryAllocationCount) {
        return gpuspv_fail(&vk->base, GPUSPV_ERROR_MEMORY,
                           "the device has no memory for an allocation of %" PRIu64 " bytes",
                           needs.size);
    }
    VkDeviceMemory memory;
    TRY(VULKAN_CALL(vk, vkAllocateMemory, vk->device, &allocation, NULL, &memory));
    slab->memory = memory;
    TRY(VULKAN_CALL(vk, vkBindBufferMemory, vk->device, handle, memory, 0));
    if (map) {
        void *mapped;
        TRY(VULKAN_CALL(vk, vkMapMemory, vk->device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
        slab->mapped = mapped;
        slab->cached = vk->memory.memoryTypes[allocation.memoryTypeIndex].propertyFlags & CACHED;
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
        vk->allocation_count--;
        vk->generation++;
        free(slab);
    }
}

/* Puts a new slab at the front of `*list`. */
static gpuspv_status add_slab(vulkan_context *vk, VkDeviceSize slot_bytes, uint32_t slot_count,
                              vulkan_slab **list)
{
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
    const gpuspv_status status = fill_slab(vk, slab, list != &vk->slabs);
    if (status != GPUSPV_OK) {
        gpuspv_vulkan_free_slabs(vk, slab);
        return status;
    }
    slab->next = *list;
    *list = slab;
    return GPUSPV_OK;
}

void gpuspv_vulkan_trim(vulkan_context *vk, VkDeviceSize spare_bytes)
{
    vulkan_slab **link = &vk->slabs;
    while (*link && vk->empty_bytes > spare_bytes) {
        vulkan_slab *slab = *link;
        if (slab->free_count == slab->slot_count && slab->last_use <= vk->completed) {
            *link = slab->next;
            slab->next = NULL;
            vk->empty_bytes -= slab->slot_bytes * slab->slot_count;
            gpuspv_vulkan_free_slabs(vk, slab);
        } else {
            link = &slab->next;
        }
    }
}

/* There are four sizes to each power of two, so a slot wastes at most a fifth. */
static VkDeviceSize slot_size(VkDeviceSize bytes)
{
    VkDeviceSize step = VULKAN_ALIGNMENT;
    while (8 * step < bytes && bytes <= LARGEST_SHARED_SLAB_BYTES / 2) {
        step *= 2;
    }
    return ROUND_UP(bytes, step);
}

/* Each new slab doubles the room for its size, so a few buffers cost little. */
static gpuspv_status find_slab(vulkan_context *vk, VkDeviceSize slot_bytes, vulkan_slab **result)
{
    VkDeviceSize room = 0;
    for (vulkan_slab *slab = vk->slabs; slab; slab = slab->next) {
        if (slab->slot_bytes == slot_bytes && slab->free_count) {
            *result = slab;
            return GPUSPV_OK;
        }
        room += slab->slot_bytes == slot_bytes ? slot_bytes * slab->slot_count : 0;
    }
    if (vk->empty_bytes > MOST_FREED_BYTES) {
        TRY(gpuspv_vulkan_wait(&vk->base));
    }
    room = MIN_OF(MAX_OF(room, FIRST_SLAB_BYTES), LARGEST_SHARED_SLAB_BYTES);
    uint32_t slot_count = (uint32_t)MAX_OF(room / slot_bytes, 1);
    gpuspv_status status = add_slab(vk, slot_bytes, slot_count, &vk->slabs);
    if (status == GPUSPV_ERROR_MEMORY && vk->empty_bytes) {
        TRY(gpuspv_vulkan_wait(&vk->base));
        gpuspv_vulkan_trim(vk, 0);
        slot_count = 1;
        status = add_slab(vk, slot_bytes, slot_count, &vk->slabs);
    }
    TRY(status);
    vk->empty_bytes += slot_bytes * slot_count;
    *result = vk->slabs;
    return GPUSPV_OK;
}

/* Kernels may reach small elements through whole words, so a range ends on one. */
static VkDeviceSize bound_bytes(const vulkan_context *vk, size_t bytes)
{
    return MIN_OF(ROUND_UP((VkDeviceSize)MAX_OF(bytes, 1), 4), vk->base.device.max_memref);
}

gpuspv_status gpuspv_vulkan_alloc(gpuspv_context *ctx, gpuspv_buffer *base)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vulkan_buffer *buffer = (vulkan_buffer *)base;
    vulkan_slab *slab;
    TRY(find_slab(vk, slot_size(MAX_OF(base->bytes, 1)), &slab));
    if (slab->free_count == slab->slot_count) {
        vk->empty_bytes -= slab->slot_bytes * slab->slot_count;
    }
    const VkDeviceSize offset = slab->free_slots[--slab->free_count] * slab->slot_bytes;
    buffer->range = (VkDescriptorBufferInfo){slab->handle, offset, bound_bytes(vk, base->bytes)};
    buffer->slab = slab;
    buffer->last_use = slab->last_use;
    return GPUSPV_OK;
}

void gpuspv_vulkan_release(gpuspv_context *ctx, gpuspv_buffer *base)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vulkan_buffer *buffer = (vulkan_buffer *)base;
    vulkan_slab *slab = buffer->slab;
    if (!slab) {
        /* The application may now wait for its queue and destroy the VkBuffer. */
        if (buffer->last_use > vk->submitted && !ctx->loss[0]) {
            gpuspv_vulkan_flush(ctx);
        }
        vk->generation++;
    } else if (buffer->shared && vk->recordings) {
        /* The application may still submit those, so the slot must stay as it is. */
        buffer->next_freed = vk->recordings->freed;
        vk->recordings->freed = buffer;
        return;
    } else {
        /* Our next batch ends after whatever the application has submitted. */
        if (buffer->shared && !ctx->loss[0] && gpuspv_vulkan_open(vk) == GPUSPV_OK) {
            gpuspv_vulkan_use(vk, base);
        }
        slab->last_use = MAX_OF(slab->last_use, buffer->last_use);
        slab->free_slots[slab->free_count++] = (uint32_t)(buffer->range.offset / slab->slot_bytes);
        if (slab->free_count == slab->slot_count) {
            vk->empty_bytes += slab->slot_bytes * slab->slot_count;
            gpuspv_vulkan_trim(vk, VULKAN_SPARE_BYTES);
        }
    }
    free(buffer);
}

gpuspv_status gpuspv_vulkan_stage(vulkan_context *vk, size_t bytes, VkDescriptorBufferInfo *range,
                                  char **mapped)
{
    vulkan_batch *batch = vk->open;
    vulkan_slab *slab = batch->staging;
    while (slab && slab->staged_bytes + bytes > VULKAN_STAGING_BYTES) {
        slab = slab->next;
    }
    if (!slab) {
        TRY(add_slab(vk, VULKAN_STAGING_BYTES, 1, &batch->staging));
        slab = batch->staging;
    }
    *range = (VkDescriptorBufferInfo){slab->handle, slab->staged_bytes, bytes};
    *mapped = slab->mapped + slab->staged_bytes;
    slab->staged_bytes += ROUND_UP(bytes, VULKAN_ALIGNMENT);
    batch->staged_bytes += bytes;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_wrap(gpuspv_context *ctx, VkBuffer handle, uint64_t offset,
                                 size_t bytes, gpuspv_buffer **buffer)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_VULKAN, "gpuspv_vulkan_wrap", handle && buffer));
    vulkan_context *vk = (vulkan_context *)ctx;
    const VkDeviceSize alignment = vk->properties.limits.minStorageBufferOffsetAlignment;
    *buffer = NULL;
    if (offset % alignment != 0 || bytes == 0 || bytes % 4 != 0) {
        return REFUSE(ctx,
                      "gpuspv_vulkan_wrap: the offset must be a multiple of %" PRIu64
                      ", and the size a positive multiple of 4",
                      alignment);
    }
    /* Vulkan cannot be asked for a buffer's size, but this bounds it. */
    VkMemoryRequirements needs;
    vk->api.vkGetBufferMemoryRequirements(vk->device, handle, &needs);
    if (offset > needs.size || bytes > needs.size - offset) {
        return REFUSE(ctx, "gpuspv_vulkan_wrap: the range goes past the end of the VkBuffer");
    }
    vulkan_buffer *made = calloc(1, sizeof *made);
    if (!made) {
        return gpuspv_out_of_memory(ctx);
    }
    made->range = (VkDescriptorBufferInfo){handle, offset, bound_bytes(vk, bytes)};
    made->shared = true;
    made->base.bytes = bytes;
    return gpuspv_own_buffer(ctx, &made->base, buffer);
}

gpuspv_status gpuspv_vulkan_handle(gpuspv_context *ctx, gpuspv_buffer *base, VkBuffer *handle,
                                   uint64_t *offset)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_VULKAN, "gpuspv_vulkan_handle", handle && offset));
    TRY(gpuspv_check_range(ctx, "gpuspv_vulkan_handle", base, 0, 0));
    vulkan_buffer *buffer = (vulkan_buffer *)base;
    buffer->shared = true;
    *handle = buffer->range.buffer;
    *offset = buffer->range.offset;
    return GPUSPV_OK;
}
