/* What the files of the Vulkan back end share. */
#ifndef GPUSPV_VULKAN_H
#define GPUSPV_VULKAN_H

#include "gpuspv_internal.h"
#include "gpuspv_interop.h"
#include "gpuspv_vulkan_api.h"

BEGIN_HIDDEN

enum {
    VULKAN_FAMILIES = 64, /* the most queue families that are looked at */
    VULKAN_BATCHES = 3,
    VULKAN_BATCH_COMMANDS = 256,
    VULKAN_BATCH_TIMESTAMPS = 2 * VULKAN_BATCH_COMMANDS,
    VULKAN_ALIGNMENT = 256,         /* no device asks for more of a storage buffer's offset */
    VULKAN_STAGING_BYTES = 2 << 20, /* of one staging slab, and so of one staged copy */
    VULKAN_SPARE_BYTES = 64 << 20,  /* of empty slabs, kept for the next buffers */
    VULKAN_PUSH_BYTES = 256         /* gpuspv's own kernels stop at 128, which every device has */
};

/* One allocation under one VkBuffer. It holds equal slots for buffers, or staged data. */
typedef struct vulkan_slab {
    VkBuffer handle;
    VkDeviceMemory memory;
    uint32_t heap;
    VkDeviceSize memory_bytes;
    char *mapped;
    bool cached;       /* the host reads `mapped` quickly */
    uint64_t last_use; /* the latest batch that may use a slot which is now free */
    struct vulkan_slab *next;
    VkDeviceSize staged_bytes;
    VkDeviceSize slot_bytes;
    uint32_t slot_count, free_count;
    uint32_t free_slots[];
} vulkan_slab;

typedef struct vulkan_buffer {
    gpuspv_buffer base;
    VkDescriptorBufferInfo range;
    vulkan_slab *slab; /* null if the buffer is the application's */
    uint64_t last_use; /* the number of a batch */
    bool shared;       /* the application's commands may use it, so `last_use` is not enough */
    struct vulkan_buffer *next_freed; /* while a recording keeps its slot */
} vulkan_buffer;

typedef struct vulkan_pool {
    VkDescriptorPool handle;
    uint32_t sets_left, descriptors_left;
    struct vulkan_pool *next;
} vulkan_pool;

/* How long a kernel's dispatches take. It starts zeroed, and lasts as long as the context. */
typedef struct vulkan_pace {
    double thread_seconds; /* 0 until a batch that ran the kernel has ended */
    /* Its part in each batch that is under way, and the next kernel of that batch. */
    double threads[VULKAN_BATCHES];
    struct vulkan_pace *next[VULKAN_BATCHES];
} vulkan_pace;

/* A command buffer, and what its commands rely on. */
typedef struct vulkan_batch {
    VkCommandBuffer commands;
    VkFence fence;
    uint32_t command_count, timestamp_count;
    double seconds;        /* that its commands are expected to take */
    uint64_t submitted_at; /* on the host's clock */
    vulkan_pace *paces;
    size_t staged_bytes;
    vulkan_slab *staging;
    VkPipeline bound_pipeline;
    const void *bound_sets;
    struct {
        void *to;
        const void *from;
        size_t bytes;
    } readback; /* copied once the batch has ended */
} vulkan_batch;

struct gpuspv_recording {
    vulkan_batch batch;
    vulkan_pool *pools;
    vulkan_buffer *freed;
    gpuspv_recording *older;
};

typedef struct vulkan_context {
    gpuspv_context base;
    vulkan_functions api;
    bool adopted;
    uint32_t instance_version;
    VkInstance instance;
    VkPhysicalDevice *physical_devices;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkQueue queue;

    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceFloatControlsProperties float_controls; /* zeros if modules can use none */
    uint32_t largest_subgroup;
    uint32_t max_subgroups; /* in a block that asks for a subgroup size; 0 if none can ask */

    VkPhysicalDeviceMemoryProperties memory;
    VkDeviceSize heap_bytes[VK_MAX_MEMORY_HEAPS]; /* allocated from each */
    vulkan_slab *slabs;
    uint32_t allocation_count;
    bool heaps_are_full;      /* for the latest slab that was tried */
    VkDeviceSize empty_bytes; /* of the slabs that hold no buffer */
    uint64_t generation;      /* changes whenever a VkBuffer handle may have changed its meaning */
    vulkan_pool *pools;

    /* Batches are numbered from 1, and take turns in `batches`. */
    VkCommandPool command_pool;
    uint32_t queue_family;
    vulkan_batch batches[VULKAN_BATCHES];
    uint64_t submitted, completed;
    vulkan_batch *open;           /* where commands go now, if anywhere */
    gpuspv_recording *recordings; /* the newest first */
    struct vulkan_timing *timing; /* null until something is timed */
    bool in_interval;
} vulkan_context;

gpuspv_status gpuspv_vulkan_check(vulkan_context *vk, const char *call, VkResult result);

/* Calls a function that returns a VkResult, and gives a gpuspv_status. */
#define VULKAN_CALL(vk, function, ...) \
    gpuspv_vulkan_check(vk, #function, (vk)->api.function(__VA_ARGS__))

/* ---- gpuspv_vulkan_features.c ---- */

/* Describes a device with all it supports, or else with what `enabled` turns on. */
gpuspv_status gpuspv_vulkan_describe(vulkan_context *vk, VkPhysicalDevice physical,
                                     const VkDeviceCreateInfo *enabled, gpuspv_device_info *device);
/* Creates `vk->device`, with every feature that a variant could need. */
gpuspv_status gpuspv_vulkan_create_device(vulkan_context *vk, uint32_t queue_family);

/* ---- gpuspv_vulkan_heaps.c ---- */

typedef enum vulkan_placement {
    VULKAN_PLACE_LOCAL,    /* in the device's own memory */
    VULKAN_PLACE_ANYWHERE, /* or else in the host's */
    VULKAN_PLACE_STAGING
} vulkan_placement;

/* Puts a new slab at the front of `*list`. Sets `vk->heaps_are_full` if that is why it fails. */
gpuspv_status gpuspv_vulkan_add_slab(vulkan_context *vk, VkDeviceSize slot_bytes,
                                     uint32_t slot_count, vulkan_placement placement,
                                     vulkan_slab **list);
void gpuspv_vulkan_free_slabs(vulkan_context *vk, vulkan_slab *slabs);

/* ---- gpuspv_vulkan_memory.c ---- */

gpuspv_status gpuspv_vulkan_alloc(gpuspv_context *ctx, gpuspv_buffer *buffer);
void gpuspv_vulkan_release(gpuspv_context *ctx, gpuspv_buffer *buffer);
/* Says where a buffer lies in a VkBuffer. */
void gpuspv_vulkan_place(vulkan_context *vk, vulkan_buffer *buffer, VkBuffer handle,
                         VkDeviceSize offset);
/* Gives back idle slabs until at most `spare_bytes` of empty ones remain. */
void gpuspv_vulkan_trim(vulkan_context *vk, VkDeviceSize spare_bytes);
/* Reserves host-visible memory that lasts as long as the open batch. */
gpuspv_status gpuspv_vulkan_stage(vulkan_context *vk, size_t bytes, VkDescriptorBufferInfo *range,
                                  char **mapped);

/* ---- gpuspv_vulkan_queue.c ---- */

gpuspv_status gpuspv_vulkan_start_queue(vulkan_context *vk, uint32_t queue_family);
void gpuspv_vulkan_drain(gpuspv_context *ctx);
void gpuspv_vulkan_stop_queue(vulkan_context *vk);
/* Each command goes between `open` and `commit`, and after `order`. */
gpuspv_status gpuspv_vulkan_open(vulkan_context *vk);
void gpuspv_vulkan_order(vulkan_context *vk);
void gpuspv_vulkan_use(vulkan_context *vk, gpuspv_buffer *buffer);
/* `seconds` is a guess at how long the command takes. */
gpuspv_status gpuspv_vulkan_commit_work(vulkan_context *vk, double seconds);
gpuspv_status gpuspv_vulkan_commit(vulkan_context *vk);
gpuspv_status gpuspv_vulkan_commit_dispatch(vulkan_context *vk, vulkan_pace *pace, double threads);
gpuspv_status gpuspv_vulkan_flush(gpuspv_context *ctx);
gpuspv_status gpuspv_vulkan_wait(gpuspv_context *ctx);
/* Waits until the batch with this number has ended. */
gpuspv_status gpuspv_vulkan_wait_for(vulkan_context *vk, uint64_t number);
/* Orders the commands so far before those to come. `wide` takes in the application's too. */
void gpuspv_vulkan_barrier(vulkan_context *vk, bool wide, bool to_host);

/* ---- gpuspv_vulkan_interop.c ---- */

gpuspv_status gpuspv_vulkan_set_recording(gpuspv_context *ctx, bool recording);
/* Takes `*link` out of `vk->recordings`, and frees what only it relied on. */
void gpuspv_vulkan_drop_recording(vulkan_context *vk, gpuspv_recording **link);

/* ---- gpuspv_vulkan_timing.c ---- */

gpuspv_status gpuspv_vulkan_enable_timing(gpuspv_context *ctx);
gpuspv_status gpuspv_vulkan_begin_interval(gpuspv_context *ctx, interval *time);
gpuspv_status gpuspv_vulkan_end_interval(gpuspv_context *ctx, interval *time);
/* Hands out the timestamps of a batch that has ended. */
gpuspv_status gpuspv_vulkan_read_timestamps(vulkan_context *vk, const vulkan_batch *batch);
void gpuspv_vulkan_stop_timing(vulkan_context *vk);

/* ---- gpuspv_vulkan_transfer.c ---- */

gpuspv_status gpuspv_vulkan_write(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                  const void *host, size_t bytes);
gpuspv_status gpuspv_vulkan_read(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                 void *host, size_t bytes);
gpuspv_status gpuspv_vulkan_copy(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                                 gpuspv_buffer *from, size_t from_offset, size_t bytes);
gpuspv_status gpuspv_vulkan_fill(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                 size_t bytes, uint32_t word);

/* ---- gpuspv_vulkan_dispatch.c ---- */

extern const struct launcher gpuspv_vulkan_launcher;

/* ---- gpuspv_vulkan_descriptors.c ---- */

void gpuspv_vulkan_free_pools(vulkan_context *vk, vulkan_pool *pools);

END_HIDDEN

#endif
