/* The Vulkan queue: batches of commands, transfers, and recording for the application.
 *
 * A barrier lies between any two commands, which is what makes them take effect in call order. */
#include "gpuspv_vulkan.h"

enum {
    BATCH_COMMANDS = 256,
    /* Up to this size, staging a write costs less than waiting for the buffer. */
    SMALL_WRITE_BYTES = 64 << 10,

    OUR_STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
    OUR_WRITES = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
    OUR_READS = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT
};

gpuspv_status gpuspv_vulkan_start_queue(vulkan_context *vk, uint32_t queue_family)
{
    const VkCommandPoolCreateInfo pool_info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
        .queueFamilyIndex = queue_family,
    };
    VkCommandPool pool;
    TRY(VULKAN_CALL(vk, vkCreateCommandPool, vk->device, &pool_info, NULL, &pool));
    vk->command_pool = pool;
    const VkCommandBufferAllocateInfo commands_info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = pool,
        .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
        .commandBufferCount = 1,
    };
    const VkFenceCreateInfo fence_info = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    for (vulkan_batch *batch = vk->batches; batch < vk->batches + VULKAN_BATCHES; batch++) {
        VkFence fence;
        TRY(VULKAN_CALL(vk, vkAllocateCommandBuffers, vk->device, &commands_info,
                        &batch->commands));
        TRY(VULKAN_CALL(vk, vkCreateFence, vk->device, &fence_info, NULL, &fence));
        batch->fence = fence;
    }
    return GPUSPV_OK;
}

/* Orders the commands so far before those to come. `wide` takes in the application's too. */
static void barrier(vulkan_context *vk, bool wide, bool to_host)
{
    const VkPipelineStageFlags stages = wide ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT : OUR_STAGES;
    const VkAccessFlags writes = wide ? VK_ACCESS_MEMORY_WRITE_BIT : OUR_WRITES;
    const VkAccessFlags reads = wide ? VK_ACCESS_MEMORY_READ_BIT : OUR_READS;
    const VkAccessFlags host = VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
    const VkMemoryBarrier memory = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
        .srcAccessMask = writes,
        .dstAccessMask = reads | writes | (to_host ? host : 0),
    };
    vk->api.vkCmdPipelineBarrier(vk->open->commands, stages,
                                 stages | (to_host ? VK_PIPELINE_STAGE_HOST_BIT : 0), 0, 1, &memory,
                                 0, NULL, 0, NULL);
}

static vulkan_batch *batch_numbered(vulkan_context *vk, uint64_t number)
{
    return &vk->batches[number % VULKAN_BATCHES];
}

static gpuspv_status submit(vulkan_context *vk)
{
    vulkan_batch *batch = vk->open;
    const VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .commandBufferCount = 1,
        .pCommandBuffers = &batch->commands,
    };
    /* A fence alone does not make the device's writes visible to the host. */
    barrier(vk, vk->adopted, true);
    vk->open = NULL;
    TRY(VULKAN_CALL(vk, vkEndCommandBuffer, batch->commands));
    TRY(VULKAN_CALL(vk, vkResetFences, vk->device, 1, &batch->fence));
    TRY(VULKAN_CALL(vk, vkQueueSubmit, vk->queue, 1, &info, batch->fence));
    vk->submitted++;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_flush(gpuspv_context *ctx)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    return vk->open && !vk->recording ? gpuspv_vital(ctx, submit(vk)) : GPUSPV_OK;
}

static gpuspv_status wait_for_batch(vulkan_context *vk, uint64_t number)
{
    if (number > vk->submitted) {
        TRY(gpuspv_vulkan_flush(&vk->base));
    }
    while (vk->completed < MIN_OF(number, vk->submitted)) {
        vulkan_batch *batch = batch_numbered(vk, vk->completed + 1);
        TRY(gpuspv_vital(&vk->base, VULKAN_CALL(vk, vkWaitForFences, vk->device, 1, &batch->fence,
                                                VK_TRUE, UINT64_MAX)));
        vk->completed++;
        if (batch->readback.to) {
            memcpy(batch->readback.to, batch->readback.from, batch->readback.bytes);
            batch->readback.to = NULL;
        }
    }
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_wait(gpuspv_context *ctx)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    TRY(wait_for_batch(vk, vk->submitted + 1));
    gpuspv_vulkan_trim(vk, VULKAN_SPARE_BYTES);
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_open(vulkan_context *vk)
{
    if (vk->open) {
        return GPUSPV_OK;
    }
    const uint64_t number = vk->submitted + 1;
    if (number > VULKAN_BATCHES) {
        TRY(wait_for_batch(vk, number - VULKAN_BATCHES));
    }
    vulkan_batch *batch = batch_numbered(vk, number);
    const VkCommandBufferBeginInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT,
    };
    TRY(VULKAN_CALL(vk, vkBeginCommandBuffer, batch->commands, &info));
    *batch = (vulkan_batch){
        .commands = batch->commands, .fence = batch->fence, .staging = batch->staging};
    for (vulkan_slab *slab = batch->staging; slab; slab = slab->next) {
        slab->staged_bytes = 0;
    }
    vk->open = batch;
    return GPUSPV_OK;
}

void gpuspv_vulkan_order(vulkan_context *vk)
{
    /* The batch before ended with a barrier, but the application may have submitted since. */
    const bool first = vk->open->command_count++ == 0;
    if (!first || vk->adopted) {
        barrier(vk, first || vk->recording, false);
    }
}

void gpuspv_vulkan_use(vulkan_context *vk, gpuspv_buffer *base)
{
    vulkan_buffer *buffer = (vulkan_buffer *)base;
    if (vk->recording) {
        buffer->shared = true;
    } else {
        buffer->last_use = vk->submitted + 1;
    }
}

gpuspv_status gpuspv_vulkan_commit(vulkan_context *vk)
{
    const bool full = vk->open->command_count >= BATCH_COMMANDS ||
                      vk->open->staged_bytes >= VULKAN_STAGING_BYTES;
    return full ? gpuspv_vulkan_flush(&vk->base) : GPUSPV_OK;
}

/* ---- Transfers ---- */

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
    if (vk->recording || buffer->shared || !buffer->slab->mapped) {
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
        TRY(wait_for_batch(vk, buffer->last_use));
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
    if (vk->recording) {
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
    return gpuspv_vulkan_commit(vk);
}

/* ---- Recording into the application's command buffer ---- */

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
    barrier(vk, true, true);
    vk->open = NULL;
    vk->recording = false;
    *recording = vk->recordings;
    return GPUSPV_OK;
}

static void release_recording(vulkan_context *vk, gpuspv_recording **link)
{
    gpuspv_recording *recording = *link;
    *link = recording->older;
    while (recording->freed) {
        gpuspv_buffer *buffer = recording->freed;
        recording->freed = buffer->next;
        if (recording->older) {
            buffer->next = recording->older->freed;
            recording->older->freed = buffer;
        } else {
            /* The recordings that remain began after this buffer was freed. */
            ((vulkan_buffer *)buffer)->shared = false;
            gpuspv_vulkan_release(&vk->base, buffer);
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
    release_recording(vk, link);
    return GPUSPV_OK;
}

/* ---- Closing ---- */

void gpuspv_vulkan_drain(gpuspv_context *ctx)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    if (vk->command_pool) {
        if (!ctx->loss[0]) {
            gpuspv_vulkan_wait(ctx);
        }
        vk->api.vkQueueWaitIdle(vk->queue);
    }
}

void gpuspv_vulkan_stop_queue(vulkan_context *vk)
{
    if (!vk->command_pool) {
        return;
    }
    vk->api.vkDestroyCommandPool(vk->device, vk->command_pool, NULL);
    while (vk->recordings) {
        release_recording(vk, &vk->recordings);
    }
    for (size_t i = 0; i < VULKAN_BATCHES; i++) {
        vk->api.vkDestroyFence(vk->device, vk->batches[i].fence, NULL);
        gpuspv_vulkan_free_slabs(vk, vk->batches[i].staging);
    }
}
