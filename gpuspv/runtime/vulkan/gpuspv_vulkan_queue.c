/* The Vulkan queue, which takes commands in batches.
 *
 * A barrier lies between any two commands, which is what makes them take effect in call order.
 *
 * A watchdog resets a GPU whose submission takes too long: amdgpu's allows as little as 2 seconds
 * for a whole batch. So a batch also ends when its commands are expected to take a small part of
 * that, going by how long each kernel has taken so far. */
#include "gpuspv_vulkan.h"

#define BATCH_SECONDS 0.125
/* Until a kernel has run, a batch takes 16 dispatches of it or 65,536 threads. */
#define FIRST_DISPATCH_SECONDS (BATCH_SECONDS / 16)
#define FIRST_THREAD_SECONDS (BATCH_SECONDS / 65536)
/* Other arguments can make a quick kernel slow. Even then, a batch has only this many threads. */
#define LEAST_THREAD_SECONDS (BATCH_SECONDS / (1 << 25))

enum {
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
    vk->queue_family = queue_family;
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

void gpuspv_vulkan_barrier(vulkan_context *vk, bool wide, bool to_host)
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
    gpuspv_vulkan_barrier(vk, vk->adopted, true);
    vk->open = NULL;
    TRY(VULKAN_CALL(vk, vkEndCommandBuffer, batch->commands));
    TRY(VULKAN_CALL(vk, vkResetFences, vk->device, 1, &batch->fence));
    batch->submitted_at = gpuspv_clock();
    TRY(VULKAN_CALL(vk, vkQueueSubmit, vk->queue, 1, &info, batch->fence));
    vk->submitted++;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_flush(gpuspv_context *ctx)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    return vk->open && !vk->base.recording ? gpuspv_lose_if_failed(ctx, submit(vk)) : GPUSPV_OK;
}

/* The batch took at least as long as the host waited, and at most all the time since it was
 * submitted. Each of its kernels is blamed for the whole of that. */
static void update_paces(vulkan_batch *batch, ptrdiff_t turn, uint64_t waited_from)
{
    const uint64_t now = gpuspv_clock();
    const double least = 1e-9 * (double)(now - waited_from + 1);
    const double most = 1e-9 * (double)(now - batch->submitted_at + 1);
    for (vulkan_pace *pace = batch->paces; pace; pace = pace->next[turn]) {
        const double threads = pace->threads[turn];
        const double before = pace->thread_seconds > 0 ? pace->thread_seconds * threads : most;
        pace->thread_seconds = MAX_OF(least, MIN_OF(before, most)) / threads;
        pace->threads[turn] = 0;
    }
}

gpuspv_status gpuspv_vulkan_wait_for(vulkan_context *vk, uint64_t number)
{
    if (number > vk->submitted) {
        TRY(gpuspv_vulkan_flush(&vk->base));
    }
    while (vk->completed < MIN_OF(number, vk->submitted)) {
        vulkan_batch *batch = batch_numbered(vk, vk->completed + 1);
        const uint64_t waited_from = gpuspv_clock();
        TRY(gpuspv_lose_if_failed(&vk->base, VULKAN_CALL(vk, vkWaitForFences, vk->device, 1,
                                                         &batch->fence, VK_TRUE, UINT64_MAX)));
        vk->completed++;
        update_paces(batch, batch - vk->batches, waited_from);
        if (batch->timestamp_count) {
            TRY(gpuspv_lose_if_failed(&vk->base, gpuspv_vulkan_read_timestamps(vk, batch)));
        }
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
    TRY(gpuspv_vulkan_wait_for(vk, vk->submitted + 1));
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
        TRY(gpuspv_vulkan_wait_for(vk, number - VULKAN_BATCHES));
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
        gpuspv_vulkan_barrier(vk, first || vk->base.recording, false);
    }
}

void gpuspv_vulkan_use(vulkan_context *vk, gpuspv_buffer *base)
{
    vulkan_buffer *buffer = (vulkan_buffer *)base;
    if (vk->base.recording) {
        buffer->shared = true;
    } else {
        buffer->last_use = vk->submitted + 1;
    }
}

/* An interval stays in one batch if it can, or its time would include the host's. */
gpuspv_status gpuspv_vulkan_commit_work(vulkan_context *vk, double seconds)
{
    vulkan_batch *batch = vk->open;
    batch->seconds += seconds;
    const bool is_long =
        batch->command_count >= VULKAN_BATCH_COMMANDS || batch->seconds >= BATCH_SECONDS;
    const bool is_full =
        (is_long && !vk->in_interval) || batch->staged_bytes >= VULKAN_STAGING_BYTES;
    return is_full ? gpuspv_vulkan_flush(&vk->base) : GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_commit(vulkan_context *vk)
{
    return gpuspv_vulkan_commit_work(vk, 0);
}

gpuspv_status gpuspv_vulkan_commit_dispatch(vulkan_context *vk, vulkan_pace *pace, double threads)
{
    if (vk->base.recording) {
        return GPUSPV_OK;
    }
    const ptrdiff_t turn = vk->open - vk->batches;
    if (pace->threads[turn] == 0) {
        pace->next[turn] = vk->open->paces;
        vk->open->paces = pace;
    }
    pace->threads[turn] += threads;
    const double guess = MAX_OF(threads * FIRST_THREAD_SECONDS, FIRST_DISPATCH_SECONDS);
    const double known = threads * MAX_OF(pace->thread_seconds, LEAST_THREAD_SECONDS);
    return gpuspv_vulkan_commit_work(vk, pace->thread_seconds > 0 ? known : guess);
}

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
        gpuspv_vulkan_drop_recording(vk, &vk->recordings);
    }
    for (size_t i = 0; i < VULKAN_BATCHES; i++) {
        vk->api.vkDestroyFence(vk->device, vk->batches[i].fence, NULL);
        gpuspv_vulkan_free_slabs(vk, vk->batches[i].staging);
    }
}
