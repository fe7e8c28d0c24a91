/* Sharing with the application: its VkBuffers, and recording into its command buffers. */
#include "gpuspv_vulkan.h"

gpuspv_status gpuspv_vulkan_wrap(gpuspv_context *ctx, VkBuffer handle, uint64_t offset,
                                 size_t bytes, gpuspv_buffer **buffer)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_VULKAN, "gpuspv_vulkan_wrap", handle && buffer));
    vulkan_context *vk = (vulkan_context *)ctx;
    const VkDeviceSize alignment = MAX_OF(vk->properties.limits.minStorageBufferOffsetAlignment, 4);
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
    made->shared = true;
    made->base.bytes = bytes;
    gpuspv_vulkan_place(vk, made, handle, offset);
    return gpuspv_own_buffer(ctx, &made->base, buffer);
}

gpuspv_status gpuspv_vulkan_handle(gpuspv_context *ctx, gpuspv_buffer *base, VkBuffer *handle,
                                   uint64_t *offset)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_VULKAN, "gpuspv_vulkan_handle", handle && offset));
    TRY(gpuspv_check_range(ctx, "gpuspv_vulkan_handle", base, 0, 0));
    vulkan_buffer *buffer = (vulkan_buffer *)base->root;
    buffer->shared = true;
    *handle = buffer->range.buffer;
    *offset = buffer->range.offset + base->offset;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_set_recording(gpuspv_context *ctx, bool recording)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    const gpuspv_status status = gpuspv_vulkan_flush(ctx);
    vk->open = recording ? &vk->recordings->batch : NULL;
    ctx->recording = recording;
    return status;
}

gpuspv_status gpuspv_vulkan_begin_recording(gpuspv_context *ctx, VkCommandBuffer commands)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_VULKAN, "gpuspv_vulkan_begin_recording",
                             commands != NULL));
    vulkan_context *vk = (vulkan_context *)ctx;
    if (!vk->adopted || ctx->recording) {
        return REFUSE(ctx, "gpuspv_vulkan_begin_recording: the context %s",
                      ctx->recording ? "is recording already" : "has not adopted a device");
    }
    TRY(gpuspv_vulkan_flush(ctx));
    gpuspv_recording *recording = calloc(1, sizeof *recording);
    if (!recording) {
        return gpuspv_out_of_memory(ctx);
    }
    recording->batch.commands = commands;
    recording->older = vk->recordings;
    vk->recordings = recording;
    return gpuspv_vulkan_set_recording(ctx, true);
}

gpuspv_status gpuspv_vulkan_end_recording(gpuspv_context *ctx, gpuspv_recording **recording)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_VULKAN, "gpuspv_vulkan_end_recording",
                             recording != NULL));
    vulkan_context *vk = (vulkan_context *)ctx;
    if (!ctx->recording) {
        return REFUSE(ctx, "gpuspv_vulkan_end_recording: the context is not recording");
    }
    gpuspv_vulkan_barrier(vk, true, true);
    *recording = vk->recordings;
    return gpuspv_vulkan_set_recording(ctx, false);
}

void gpuspv_vulkan_drop_recording(vulkan_context *vk, gpuspv_recording **link)
{
    gpuspv_recording *recording = *link;
    *link = recording->older;
    while (recording->freed) {
        vulkan_buffer *buffer = recording->freed;
        recording->freed = buffer->next_freed;
        if (recording->older) {
            buffer->next_freed = recording->older->freed;
            recording->older->freed = buffer;
        } else {
            /* The recordings that remain began after this buffer was freed. */
            buffer->shared = false;
            gpuspv_vulkan_release(&vk->base, &buffer->base);
        }
    }
    gpuspv_vulkan_free_pools(vk, recording->pools);
    gpuspv_vulkan_free_slabs(vk, recording->batch.staging);
    free(recording);
}

gpuspv_status gpuspv_vulkan_release_recording(gpuspv_context *ctx, gpuspv_recording *recording)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_VULKAN, "gpuspv_vulkan_release_recording",
                             recording != NULL));
    vulkan_context *vk = (vulkan_context *)ctx;
    gpuspv_recording **link = &vk->recordings;
    while (*link && *link != recording) {
        link = &(*link)->older;
    }
    if (!*link || &recording->batch == vk->open) {
        return REFUSE(ctx, "gpuspv_vulkan_release_recording: the context has no such recording");
    }
    gpuspv_vulkan_drop_recording(vk, link);
    return GPUSPV_OK;
}
