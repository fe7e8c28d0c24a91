/* A stand-in for an application's Vulkan code. It knows nothing of gpuspv, and exits on failure. */
#ifndef ENGINE_H
#define ENGINE_H

#include <vulkan/vulkan.h>

typedef struct engine {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkQueue queue;
    uint32_t queue_family;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
} engine;

typedef struct engine_buffer {
    VkBuffer handle;
    VkDeviceMemory memory;
    void *mapped; /* if the memory is host-visible */
} engine_buffer;

#define ENGINE_API_VERSION VK_API_VERSION_1_2
#define ENGINE_MAPPED (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)

void engine_check(VkResult result);

/* `info` gives the features and extensions. The engine adds a queue. */
engine engine_start(VkDeviceCreateInfo info);
void engine_stop(engine *e);

engine_buffer engine_make_buffer(engine *e, VkDeviceSize bytes, VkMemoryPropertyFlags properties);
void engine_free_buffer(engine *e, engine_buffer *buffer);

/* These work on `e->commands`. engine_run submits them and waits. */
void engine_begin(engine *e);
void engine_end(engine *e);
void engine_run(engine *e);

#endif
