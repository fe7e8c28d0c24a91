/* Running kernels on the application's own Vulkan device or OpenCL context.
 *
 * Handles are declared as Khronos' headers declare them, so this header needs neither of those,
 * and can come before or after them. */
#ifndef GPUSPV_INTEROP_H
#define GPUSPV_INTEROP_H

#include "gpuspv.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Vulkan ---- */

struct VkCommandBuffer_T;
struct VkDeviceCreateInfo;

#if UINTPTR_MAX > UINT32_MAX
typedef struct VkBuffer_T *gpuspv_vk_buffer;
#else
typedef uint64_t gpuspv_vk_buffer;
#endif

typedef struct gpuspv_vulkan_device {
    struct VkInstance_T *instance;
    struct VkPhysicalDevice_T *physical_device;
    struct VkDevice_T *device;
    struct VkQueue_T *queue;
    uint32_t queue_family; /* one that supports compute */
    uint32_t api_version;  /* the instance's VkApplicationInfo::apiVersion; 0 means 1.0 */
    /* What the device was created with. Variants may use the features and extensions that it
     * enables, and none if it is null. It is read only during the call. */
    const struct VkDeviceCreateInfo *create_info;
} gpuspv_vulkan_device;

/* Makes a context on a device that outlives it. `options` may be null. While a call on the
 * context runs, no other thread may use the queue. */
GPUSPV_EXPORT gpuspv_status gpuspv_vulkan_adopt(const gpuspv_vulkan_device *device,
                                                const gpuspv_options *options,
                                                gpuspv_context **ctx);

/* Wraps a range of a storage buffer, which gpuspv_free leaves alone. `offset` is a multiple of
 * minStorageBufferOffsetAlignment, and `bytes` of 4. Reads, writes, copies and fills also need
 * the transfer usage flags. */
GPUSPV_EXPORT gpuspv_status gpuspv_vulkan_wrap(gpuspv_context *ctx, gpuspv_vk_buffer handle,
                                               uint64_t offset, size_t bytes,
                                               gpuspv_buffer **buffer);

/* Gives where a buffer or view lies, for the application's storage and transfer commands. */
GPUSPV_EXPORT gpuspv_status gpuspv_vulkan_handle(gpuspv_context *ctx, gpuspv_buffer *buffer,
                                                 gpuspv_vk_buffer *handle, uint64_t *offset);

/* What recorded commands rely on: descriptors, staged data, and buffers freed since. */
typedef struct gpuspv_recording gpuspv_recording;

/* Until the matching end, dispatches, writes, copies and fills go into `commands`, with barriers
 * around them, and reads are refused. `commands` is recording, outside a render pass. Its compute
 * pipeline, descriptor sets and push constants are changed. */
GPUSPV_EXPORT gpuspv_status gpuspv_vulkan_begin_recording(gpuspv_context *ctx,
                                                          struct VkCommandBuffer_T *commands);
GPUSPV_EXPORT gpuspv_status gpuspv_vulkan_end_recording(gpuspv_context *ctx,
                                                        gpuspv_recording **recording);

/* Call this once the command buffer has run for the last time. gpuspv_close releases the rest. */
GPUSPV_EXPORT gpuspv_status gpuspv_vulkan_release_recording(gpuspv_context *ctx,
                                                            gpuspv_recording *recording);

/* ---- OpenCL ---- */

struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;

/* Makes a context that retains both and works through the queue, which must be in-order.
 * `options` may be null. */
GPUSPV_EXPORT gpuspv_status gpuspv_opencl_adopt(struct _cl_context *context,
                                                struct _cl_command_queue *queue,
                                                const gpuspv_options *options,
                                                gpuspv_context **ctx);

/* Wraps a buffer or sub-buffer, and retains it until gpuspv_free. */
GPUSPV_EXPORT gpuspv_status gpuspv_opencl_wrap(gpuspv_context *ctx, struct _cl_mem *handle,
                                               gpuspv_buffer **buffer);

/* For a view this is a sub-buffer, which lasts as long as the view. OpenCL has those only at
 * multiples of CL_DEVICE_MEM_BASE_ADDR_ALIGN. */
GPUSPV_EXPORT gpuspv_status gpuspv_opencl_handle(gpuspv_context *ctx, gpuspv_buffer *buffer,
                                                 struct _cl_mem **handle);

/* Gives where any buffer or view lies: in which cl_mem, and how many bytes into it. */
GPUSPV_EXPORT gpuspv_status gpuspv_opencl_range(gpuspv_context *ctx, gpuspv_buffer *buffer,
                                                struct _cl_mem **handle, size_t *offset);

#ifdef __cplusplus
}
#endif

#endif
