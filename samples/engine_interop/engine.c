#include "engine.h"

#include <stdio.h>
#include <stdlib.h>

void engine_check(VkResult result)
{
    if (result < VK_SUCCESS) {
        fprintf(stderr, "Vulkan failed with VkResult %d\n", (int)result);
        exit(1);
    }
}

static void choose_device(engine *e)
{
    uint32_t count = 1;
    engine_check(vkEnumeratePhysicalDevices(e->instance, &count, &e->physical_device));
    engine_check(count ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED);
    VkQueueFamilyProperties families[16];
    count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(e->physical_device, &count, families);
    while (e->queue_family + 1 < count &&
           !(families[e->queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
        e->queue_family++;
    }
}

engine engine_start(VkDeviceCreateInfo info)
{
    engine e = {0};
    const VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
        .apiVersion = ENGINE_API_VERSION,
    };
    const VkInstanceCreateInfo instance = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo = &application,
    };
    engine_check(vkCreateInstance(&instance, NULL, &e.instance));
    choose_device(&e);

    const VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = e.queue_family,
        .queueCount = 1,
        .pQueuePriorities = &(float){1.0f},
    };
    info.queueCreateInfoCount = 1;
    info.pQueueCreateInfos = &queue;
    engine_check(vkCreateDevice(e.physical_device, &info, NULL, &e.device));
    vkGetDeviceQueue(e.device, e.queue_family, 0, &e.queue);

    const VkCommandPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
        .queueFamilyIndex = e.queue_family,
    };
    engine_check(vkCreateCommandPool(e.device, &pool, NULL, &e.pool));
    const VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = e.pool,
        .commandBufferCount = 1,
    };
    engine_check(vkAllocateCommandBuffers(e.device, &commands, &e.commands));
    const VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    engine_check(vkCreateFence(e.device, &fence, NULL, &e.fence));
    return e;
}

void engine_stop(engine *e)
{
    vkDestroyFence(e->device, e->fence, NULL);
    vkDestroyCommandPool(e->device, e->pool, NULL);
    vkDestroyDevice(e->device, NULL);
    vkDestroyInstance(e->instance, NULL);
}

static uint32_t memory_type(engine *e, uint32_t allowed, VkMemoryPropertyFlags properties)
{
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(e->physical_device, &memory);
    uint32_t type = 0;
    while (type < memory.memoryTypeCount &&
           !(allowed >> type & 1 &&
             (memory.memoryTypes[type].propertyFlags & properties) == properties)) {
        type++;
    }
    engine_check(type < memory.memoryTypeCount ? VK_SUCCESS : VK_ERROR_FEATURE_NOT_PRESENT);
    return type;
}

engine_buffer engine_make_buffer(engine *e, VkDeviceSize bytes, VkMemoryPropertyFlags properties)
{
    engine_buffer buffer = {0};
    const VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = bytes,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                 VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    engine_check(vkCreateBuffer(e->device, &info, NULL, &buffer.handle));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(e->device, buffer.handle, &needs);
    const VkMemoryAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex = memory_type(e, needs.memoryTypeBits, properties),
    };
    engine_check(vkAllocateMemory(e->device, &allocation, NULL, &buffer.memory));
    engine_check(vkBindBufferMemory(e->device, buffer.handle, buffer.memory, 0));
    if (properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) {
        engine_check(vkMapMemory(e->device, buffer.memory, 0, bytes, 0, &buffer.mapped));
    }
    return buffer;
}

void engine_free_buffer(engine *e, engine_buffer *buffer)
{
    vkDestroyBuffer(e->device, buffer->handle, NULL);
    vkFreeMemory(e->device, buffer->memory, NULL);
}

void engine_begin(engine *e)
{
    const VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    engine_check(vkBeginCommandBuffer(e->commands, &info));
}

void engine_end(engine *e)
{
    engine_check(vkEndCommandBuffer(e->commands));
}

void engine_run(engine *e)
{
    const VkSubmitInfo submit = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
        .commandBufferCount = 1,
        .pCommandBuffers = &e->commands,
    };
    engine_check(vkQueueSubmit(e->queue, 1, &submit, e->fence));
    engine_check(vkWaitForFences(e->device, 1, &e->fence, VK_TRUE, UINT64_MAX));
    engine_check(vkResetFences(e->device, 1, &e->fence));
}
