/* Recording into the application's Vulkan command buffer. */
#include "gpuspv_vulkan.h"

gpuspv_status gpuspv_vulkan_begin_recording(gpuspv_context *ctx, VkCommandBuffer commands)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_VULKAN, "gpuspv_vulkan_begin_recording",
                             commands != NULL));
    vulkan_context *vk = (vulkan_context *)ctx;
    if (!vk->adopted || vk->recording) {
        return REFUSE(ctx, "gpuspv_vulkan_begin_recording: the context %s",
                      vk->recording ? "is recording already" : "has not adopted a device");
    }
    TRY(gpuspv_vulkan_flush(ctx));
    gpuspv_recording *recording = calloc(1, sizeof *recording);
    if (!recording) {
        return gpuspv_out_of_memory(ctx);
    }
    recording->batch.commands = commands;
    recording->older = vk->recordings;
    vk->recordings = recording;
    vk->open = &recording->batch;
    vk->recording = true;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_end_recording(gpuspv_context *ctx, gpuspv_recording **recording)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_VULKAN, "gpuspv_vulkan_end_recording",
                             recording != NULL));
    vulkan_context *vk = (vulkan_context *)ctx;
    if (!vk->recording) {
        return REFUSE(ctx, "gpuspv_vulkan_end_recording: the context is not recording");
    }
    gpuspv_vulkan_barrier(vk, true, true);
    vk->open = NULL;
    vk->recording = false;
    *recording = vk->recordings;
    return GPUSPV_OK;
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
    if (!*link) {
        return REFUSE(ctx, "gpuspv_vulkan_release_recording: the context has no such recording");
    }
    gpuspv_vulkan_drop_recording(vk, link);
    return GPUSPV_OK;
}
