/* Vulkan's timestamps. Each batch has its own part of one query pool. */
#include "gpuspv_vulkan.h"

typedef struct vulkan_timing {
    VkQueryPool pool;
    uint64_t valid_bits;
    uint64_t submitted; /* batches, when the open interval began */
    uint64_t latest;    /* as the device wrote it */
    uint64_t ticks;     /* at that time. They start above 0, which would mean no time */
    uint64_t *destinations[VULKAN_BATCHES][VULKAN_BATCH_TIMESTAMPS];
} vulkan_timing;

gpuspv_status gpuspv_vulkan_enable_timing(gpuspv_context *ctx)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    if (vk->timing) {
        return GPUSPV_OK;
    }
    VkQueueFamilyProperties families[VULKAN_FAMILIES];
    uint32_t count = COUNT_OF(families);
    vk->api.vkGetPhysicalDeviceQueueFamilyProperties(vk->physical_device, &count, families);
    const uint32_t bits = families[vk->queue_family].timestampValidBits;
    if (bits == 0) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_UNSUPPORTED, "the device's queue has no timestamps");
    }
    const VkQueryPoolCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
        .queryType = VK_QUERY_TYPE_TIMESTAMP,
        .queryCount = VULKAN_BATCHES * VULKAN_BATCH_TIMESTAMPS,
    };
    VkQueryPool pool;
    TRY(VULKAN_CALL(vk, vkCreateQueryPool, vk->device, &info, NULL, &pool));
    vk->timing = calloc(1, sizeof *vk->timing);
    if (!vk->timing) {
        vk->api.vkDestroyQueryPool(vk->device, pool, NULL);
        return gpuspv_out_of_memory(ctx);
    }
    vk->timing->pool = pool;
    vk->timing->valid_bits = UINT64_MAX >> (64 - bits);
    return GPUSPV_OK;
}

void gpuspv_vulkan_stop_timing(vulkan_context *vk)
{
    if (vk->timing) {
        vk->api.vkDestroyQueryPool(vk->device, vk->timing->pool, NULL);
        free(vk->timing);
    }
}

/* The time is that at which all earlier commands have ended. */
static gpuspv_status write_timestamp(vulkan_context *vk, uint64_t *destination)
{
    if (vk->open && vk->open->timestamp_count == VULKAN_BATCH_TIMESTAMPS) {
        TRY(gpuspv_vulkan_flush(&vk->base));
    }
    TRY(gpuspv_vulkan_open(vk));
    vulkan_batch *batch = vk->open;
    const uint32_t turn = (uint32_t)(batch - vk->batches);
    const uint32_t query = turn * VULKAN_BATCH_TIMESTAMPS + batch->timestamp_count;
    if (batch->timestamp_count == 0) {
        vk->api.vkCmdResetQueryPool(batch->commands, vk->timing->pool, query,
                                    VULKAN_BATCH_TIMESTAMPS);
    }
    vk->api.vkCmdWriteTimestamp(batch->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                vk->timing->pool, query);
    vk->timing->destinations[turn][batch->timestamp_count++] = destination;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_begin_interval(gpuspv_context *ctx, interval *time)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    TRY(write_timestamp(vk, &time->start));
    vk->in_interval = true;
    vk->timing->submitted = vk->submitted;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_vulkan_end_interval(gpuspv_context *ctx, interval *time)
{
    vulkan_context *vk = (vulkan_context *)ctx;
    vk->in_interval = false;
    TRY(gpuspv_check_context(ctx));
    TRY(write_timestamp(vk, &time->end));
    /* If its start is submitted, the time until this batch is would count too. */
    const bool is_split = vk->timing->submitted != vk->submitted;
    return is_split ? gpuspv_vulkan_flush(ctx) : gpuspv_vulkan_commit(vk);
}

gpuspv_status gpuspv_vulkan_read_timestamps(vulkan_context *vk, const vulkan_batch *batch)
{
    vulkan_timing *timing = vk->timing;
    uint64_t stamps[VULKAN_BATCH_TIMESTAMPS];
    const uint32_t turn = (uint32_t)(batch - vk->batches);
    TRY(VULKAN_CALL(vk, vkGetQueryPoolResults, vk->device, timing->pool,
                    turn * VULKAN_BATCH_TIMESTAMPS, batch->timestamp_count, sizeof stamps, stamps,
                    sizeof *stamps, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT));
    const double period = vk->properties.limits.timestampPeriod;
    for (uint32_t i = 0; i < batch->timestamp_count; i++) {
        /* A counter may have as few as 36 bits, and then wraps within minutes. */
        timing->ticks += timing->ticks ? (stamps[i] - timing->latest) & timing->valid_bits : 1000;
        timing->latest = stamps[i];
        *timing->destinations[turn][i] = (uint64_t)((double)timing->ticks * period);
    }
    return GPUSPV_OK;
}
