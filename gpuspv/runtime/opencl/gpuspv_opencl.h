/* What the files of the OpenCL back end share. */
#ifndef GPUSPV_OPENCL_H
#define GPUSPV_OPENCL_H

#include "gpuspv_internal.h"
#include "gpuspv_interop.h"
#include "gpuspv_opencl_api.h"

BEGIN_HIDDEN

enum {
    OPENCL_PENDING = 4096, /* the most commands in the queue, so that memory stays flat */
    OPENCL_STAGING_BYTES = 4 * SMALL_WRITE_BYTES
};

typedef struct opencl_buffer {
    gpuspv_buffer base;
    cl_mem memory;
    uint64_t serial; /* unlike an address or a handle, it never comes back */
} opencl_buffer;

typedef struct opencl_context {
    gpuspv_context base;
    opencl_functions api;
    cl_device_id *devices; /* of all platforms */
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    PFN_clCreateProgramWithIL create_program;
    const char *build_options;
    uint64_t driver_hash;
    bool has_stack_limit;  /* a workgroup's private memory must fit the stack of one thread */
    size_t stack_bytes;    /* of those threads; 0 until it matters */
    uint64_t buffer_count; /* ever made */

    /* A ring. A command can fail with no sign but its event, so every event is looked at. */
    struct {
        cl_event event;
        const char *name;
        interval *time; /* that it is part of, if any */
    } pending[OPENCL_PENDING];
    size_t queued, checked;
    bool adopted, has_timestamps; /* of the queue */
    interval *open_interval;
    size_t interval_start; /* the number of its first command */

    /* Since the queue was last empty. */
    uint64_t freed_bytes;
    size_t staged_bytes;
    char staging[OPENCL_STAGING_BYTES]; /* the data of small writes */
} opencl_context;

gpuspv_status gpuspv_opencl_check(opencl_context *cl, const char *call, cl_int code);

/* Calls a function that returns an error code, and gives a gpuspv_status. */
#define CL_CALL(cl, function, ...) \
    gpuspv_opencl_check(cl, #function, (cl)->api.function(__VA_ARGS__))

/* ---- gpuspv_opencl_queue.c ---- */

/* Each command puts its event in `next_event`, and `track` then takes charge of it. */
cl_event *gpuspv_opencl_next_event(opencl_context *cl);
gpuspv_status gpuspv_opencl_track(opencl_context *cl, const char *name);

gpuspv_status gpuspv_opencl_flush(gpuspv_context *ctx);
gpuspv_status gpuspv_opencl_wait(gpuspv_context *ctx);
void gpuspv_opencl_drain(gpuspv_context *ctx);
gpuspv_status gpuspv_opencl_enable_timing(gpuspv_context *ctx);
gpuspv_status gpuspv_opencl_begin_interval(gpuspv_context *ctx, interval *time);
gpuspv_status gpuspv_opencl_end_interval(gpuspv_context *ctx, interval *time);

/* ---- gpuspv_opencl_memory.c ---- */

gpuspv_status gpuspv_opencl_alloc(gpuspv_context *ctx, gpuspv_buffer *buffer);
void gpuspv_opencl_release(gpuspv_context *ctx, gpuspv_buffer *buffer);
gpuspv_status gpuspv_opencl_write(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                  const void *host, size_t bytes);
gpuspv_status gpuspv_opencl_read(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                 void *host, size_t bytes);
gpuspv_status gpuspv_opencl_copy(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                                 gpuspv_buffer *from, size_t from_offset, size_t bytes);
gpuspv_status gpuspv_opencl_fill(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                 size_t bytes, uint32_t word);

/* ---- gpuspv_opencl_stack.c ---- */

/* Refuses a workgroup whose private memory would crash the driver. */
gpuspv_status gpuspv_opencl_check_stack(opencl_context *cl, uint64_t thread_bytes,
                                        uint64_t threads);

/* ---- gpuspv_opencl_interop.c ---- */

void gpuspv_opencl_release_sub_buffer(gpuspv_context *ctx, void *sub_buffer);

/* ---- gpuspv_opencl_dispatch.c ---- */

extern const struct launcher gpuspv_opencl_launcher;

/* ---- gpuspv_opencl_features.c ---- */

gpuspv_status gpuspv_opencl_describe(opencl_context *cl, cl_device_id id,
                                     gpuspv_device_info *device);
/* Finds how `cl->device` takes SPIR-V, and what tells its compiled programs from others'. */
gpuspv_status gpuspv_opencl_configure(opencl_context *cl, cl_platform_id *platform);

END_HIDDEN

#endif
