/* Vulkan writes, reads and copies: through a mapping where that is safe, else through staging. */
#include "gpuspv_vulkan.h"

#define BYTES_PER_SECOND 4e9 /* of a slow device's copies and fills */

static void record_copy(vulkan_context *vk, const VkDescriptorBufferInfo *to, size_t to_offset,
                        const VkDescriptorBufferInfo *from, size_t from_offset, size_t bytes)
{
    const VkBufferCopy region = {from->offset + from_offset, to->offset + to_offset, bytes};
    gpuspv_vulkan_order(vk);
    vk->api.vkCmdCopyBuffer(vk->open->commands, from->buffer, to->buffer, 1, &region);
}

/* Gives the buffer's memory if the host may touch it once `last_use` has ended. */
static char *mapping(const vulkan_context *vk, const vulkan_buffer *buffer)
{
    if (vk->base.recording || buffer->shared || !buffer->slab->mapped) {
        return NULL;
    }
    return buffer->slab->mapped + buffer->range.offset;
}

gpuspv_status gpuspv_vulkan_write(gpuspv_context *ctx, gpuspv_buffer *base, size_t offset,
                                  const void *host, size_t bytes)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    const vulkan_buffer *buffer = (vulkan_buffer *)base;
    char *mapped = mapping(vk, buffer);
    if (mapped && (buffer->last_use <= vk->completed || bytes > SMALL_WRITE_BYTES)) {
        TRY(gpuspv_vulkan_wait_for(vk, buffer->last_use));
        memcpy(mapped + offset, host, bytes);
        return GPUSPV_OK;
    }
    for (size_t done = 0; done < bytes; done += VULKAN_STAGING_BYTES) {
        const size_t step = MIN_OF(bytes - done, VULKAN_STAGING_BYTES);
        VkDescriptorBufferInfo staged;
        TRY(gpuspv_vulkan_open(vk));
        TRY(gpuspv_vulkan_stage(vk, step, &staged, &mapped));
        memcpy(mapped, (const char *)host + done, step);
        record_copy(vk, &buffer->range, offset + done, &staged, 0, step);
        gpuspv_vulkan_use(vk, base);
        TRY(gpuspv_vulkan_commit(vk));
    }
    return GPUSPV_OK;
}

/* Each piece has its own batch, so the host copies one while the device copies the next. */
static gpuspv_status read_through_staging(vulkan_context *vk, gpuspv_buffer *base, size_t offset,
                                          char *host, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += VULKAN_STAGING_BYTES) {
        const size_t step = MIN_OF(bytes - done, VULKAN_STAGING_BYTES);
        VkDescriptorBufferInfo staged;
        char *mapped;
        TRY(gpuspv_vulkan_open(vk));
        TRY(gpuspv_vulkan_stage(vk, step, &staged, &mapped));
        record_copy(vk, &staged, 0, &((vulkan_buffer *)base)->range, offset + done, step);
        gpuspv_vulkan_use(vk, base);
        vk->open->readback.to = host + done;
        vk->open->readback.from = mapped;
        vk->open->readback.bytes = step;
        TRY(gpuspv_vulkan_flush(&vk->base));
    }
    return gpuspv_vulkan_wait(&vk->base);
}

gpuspv_status gpuspv_vulkan_read(gpuspv_context *ctx, gpuspv_buffer *base, size_t offset,
                                 void *host, size_t bytes)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    const vulkan_buffer *buffer = (vulkan_buffer *)base;
    if (vk->base.recording) {
        return REFUSE(ctx, "gpuspv_read: recorded work has not run yet; end the recording first");
    }
    const char *mapped = mapping(vk, buffer);
    if (mapped && buffer->slab->cached) {
        TRY(gpuspv_vulkan_wait(ctx));
        memcpy(host, mapped + offset, bytes);
        return GPUSPV_OK;
    }
    const gpuspv_status status = read_through_staging(vk, base, offset, host, bytes);
    /* After a failure, no later wait may write to the caller's memory. */
    for (size_t i = 0; i < VULKAN_BATCHES; i++) {
        vk->batches[i].readback.to = NULL;
    }
    return status;
}

gpuspv_status gpuspv_vulkan_copy(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                                 gpuspv_buffer *from, size_t from_offset, size_t bytes)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    TRY(gpuspv_vulkan_open(vk));
    record_copy(vk, &((vulkan_buffer *)to)->range, to_offset, &((vulkan_buffer *)from)->range,
                from_offset, bytes);
    gpuspv_vulkan_use(vk, to);
    gpuspv_vulkan_use(vk, from);
    return gpuspv_vulkan_commit_work(vk, (double)bytes / BYTES_PER_SECOND);
}

gpuspv_status gpuspv_vulkan_fill(gpuspv_context *ctx, gpuspv_buffer *base, size_t offset,
                                 size_t bytes, uint32_t word)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    const VkDescriptorBufferInfo *range = &((vulkan_buffer *)base)->range;
    TRY(gpuspv_vulkan_open(vk));
    gpuspv_vulkan_order(vk);
    vk->api.vkCmdFillBuffer(vk->open->commands, range->buffer, range->offset + offset, bytes, word);
    gpuspv_vulkan_use(vk, base);
    return gpuspv_vulkan_commit_work(vk, (double)bytes / BYTES_PER_SECOND);
}
