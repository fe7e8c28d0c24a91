/* Vulkan memory. Devices allow as few as 4096 allocations, so buffers are slots in larger slabs.
 *
 * A freed slot can be handed out at once: commands run in order, and its next owner inherits the
 * number of the last batch that used it. */
#include "gpuspv_vulkan.h"

#define MIB ((VkDeviceSize)1 << 20)
#define FIRST_SLAB_BYTES (MIB / 4)
#define LARGEST_SHARED_SLAB_BYTES (64 * MIB)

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

/* Idle slabs give way before a buffer goes to slower memory, or a slab shrinks to one slot. */
static gpuspv_status add_slab(vulkan_context *vk, VkDeviceSize slot_bytes, uint32_t slot_count)
{
    gpuspv_status status =
        gpuspv_vulkan_add_slab(vk, slot_bytes, slot_count, VULKAN_PLACE_LOCAL, &vk->slabs);
    if (vk->heaps_are_full && vk->empty_bytes) {
        TRY(gpuspv_vulkan_wait(&vk->base));
        gpuspv_vulkan_trim(vk, 0);
    }
    if (vk->heaps_are_full) {
        status =
            gpuspv_vulkan_add_slab(vk, slot_bytes, slot_count, VULKAN_PLACE_ANYWHERE, &vk->slabs);
    }
    if (vk->heaps_are_full && slot_count > 1) {
        status = gpuspv_vulkan_add_slab(vk, slot_bytes, 1, VULKAN_PLACE_ANYWHERE, &vk->slabs);
    }
    return status;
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
    TRY(add_slab(vk, slot_bytes, (uint32_t)MAX_OF(room / slot_bytes, 1)));
    vk->empty_bytes += slot_bytes * vk->slabs->slot_count;
    *result = vk->slabs;
    return GPUSPV_OK;
}

/* Kernels may reach small elements through whole words, so a range ends on one. */
void gpuspv_vulkan_place(vulkan_context *vk, vulkan_buffer *buffer, VkBuffer handle,
                         VkDeviceSize offset)
{
    const VkDeviceSize bytes = ROUND_UP((VkDeviceSize)MAX_OF(buffer->base.bytes, 1), 4);
    buffer->range =
        (VkDescriptorBufferInfo){handle, offset, MIN_OF(bytes, vk->base.device.max_memref)};
    buffer->base.storage = (uint64_t)handle;
    buffer->base.start = offset;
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
    gpuspv_vulkan_place(vk, buffer, slab->handle, offset);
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
        TRY(gpuspv_vulkan_add_slab(vk, VULKAN_STAGING_BYTES, 1, VULKAN_PLACE_STAGING,
                                   &batch->staging));
        slab = batch->staging;
    }
    *range = (VkDescriptorBufferInfo){slab->handle, slab->staged_bytes, bytes};
    *mapped = slab->mapped + slab->staged_bytes;
    slab->staged_bytes += ROUND_UP(bytes, VULKAN_ALIGNMENT);
    batch->staged_bytes += bytes;
    return GPUSPV_OK;
}
