/* The OpenCL back end: buffers and the queue. */
#include "gpuspv_opencl.h"

#define MEMORY(buffer) (((opencl_buffer *)(buffer))->memory)

enum {
    SAFE_STACK_BYTES = 64 << 10,
    SPARE_STACK_BYTES = 8 << 20
};

/* ---- The queue ---- */

static gpuspv_status extend_interval(opencl_context *cl, interval *time, cl_event event)
{
    cl_ulong start, end;
    TRY(CL_CALL(cl, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof start,
                &start, NULL));
    TRY(CL_CALL(cl, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof end, &end,
                NULL));
    *time = (interval){time->start ? time->start : start, end};
    return GPUSPV_OK;
}

/* Waits for the `count` oldest commands, and looks at how each ended. */
static gpuspv_status retire(opencl_context *cl, size_t count)
{
    if (count == 0) {
        return GPUSPV_OK;
    }
    const cl_event *newest = &cl->pending[(cl->checked + count - 1) % OPENCL_PENDING].event;
    gpuspv_status status = CL_CALL(cl, clWaitForEvents, 1, newest);
    bool blamed = false;
    for (; count > 0; count--, cl->checked++) {
        const size_t place = cl->checked % OPENCL_PENDING;
        cl_int outcome = CL_COMPLETE;
        const cl_int code =
            cl->api.clGetEventInfo(cl->pending[place].event, CL_EVENT_COMMAND_EXECUTION_STATUS,
                                   sizeof outcome, &outcome, NULL);
        if (cl->pending[place].time && status == GPUSPV_OK && outcome == CL_COMPLETE) {
            status = extend_interval(cl, cl->pending[place].time, cl->pending[place].event);
        }
        cl->api.clReleaseEvent(cl->pending[place].event);
        if (outcome < 0 && !blamed) {
            blamed = true;
            status = gpuspv_fail(&cl->base, GPUSPV_ERROR_DEVICE,
                                 "%s failed on the device, with OpenCL status %d",
                                 cl->pending[place].name, (int)outcome);
        } else if (code != CL_SUCCESS && status == GPUSPV_OK) {
            status = gpuspv_opencl_check(cl, "clGetEventInfo", code);
        }
    }
    return gpuspv_vital(&cl->base, status);
}

cl_event *gpuspv_opencl_next_event(opencl_context *cl)
{
    return &cl->pending[cl->queued % OPENCL_PENDING].event;
}

gpuspv_status gpuspv_opencl_track(opencl_context *cl, const char *name)
{
    cl->pending[cl->queued % OPENCL_PENDING].time = cl->open_interval;
    cl->pending[cl->queued++ % OPENCL_PENDING].name = name;
    return cl->queued - cl->checked == OPENCL_PENDING ? retire(cl, OPENCL_PENDING / 2) : GPUSPV_OK;
}

static gpuspv_status flush(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    return CL_CALL(cl, clFlush, cl->queue);
}

static gpuspv_status wait_for_all(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    cl->freed_bytes = cl->staged_bytes = 0;
    return retire(cl, cl->queued - cl->checked);
}

static void drain(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    if (cl->queue) {
        cl->api.clFinish(cl->queue);
        wait_for_all(ctx);
    }
}

/* ---- Timing ---- */

/* Timestamps slow some drivers' commands, so the queue gets them only when they are wanted. */
static gpuspv_status enable_timing(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    if (cl->has_timestamps) {
        return GPUSPV_OK;
    }
    if (cl->adopted) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_UNSUPPORTED,
                           "to be timed, an adopted queue needs CL_QUEUE_PROFILING_ENABLE");
    }
    TRY(wait_for_all(ctx));
    cl_int code;
    const cl_command_queue queue =
        cl->api.clCreateCommandQueue(cl->context, cl->device, CL_QUEUE_PROFILING_ENABLE, &code);
    TRY(gpuspv_opencl_check(cl, "clCreateCommandQueue", code));
    cl->api.clReleaseCommandQueue(cl->queue);
    cl->queue = queue;
    cl->has_timestamps = true;
    return GPUSPV_OK;
}

static gpuspv_status begin_interval(gpuspv_context *ctx, interval *time)
{
    opencl_context *cl = (opencl_context *)ctx;
    cl->open_interval = time;
    cl->interval_start = cl->queued;
    return GPUSPV_OK;
}

static gpuspv_status add_marker(opencl_context *cl)
{
    TRY(CL_CALL(cl, clEnqueueMarkerWithWaitList, cl->queue, 0, NULL, gpuspv_opencl_next_event(cl)));
    return gpuspv_opencl_track(cl, "a timestamp");
}

static gpuspv_status end_interval(gpuspv_context *ctx, interval *time)
{
    (void)time;
    opencl_context *cl = (opencl_context *)ctx;
    const gpuspv_status status = cl->queued == cl->interval_start ? add_marker(cl) : GPUSPV_OK;
    cl->open_interval = NULL;
    return status;
}

/* ---- Private memory ---- */

static void CL_CALLBACK measure_stack(void *argument)
{
    size_t *bytes;
    memcpy(&bytes, argument, sizeof bytes);
    *bytes = gpuspv_stack_bytes();
}

/* The application may have started the driver's threads, so one of them is asked for its size. */
gpuspv_status gpuspv_opencl_check_stack(opencl_context *cl, uint64_t thread_bytes, uint64_t threads)
{
    if (!cl->has_stack_limit || thread_bytes <= SAFE_STACK_BYTES / threads) {
        return GPUSPV_OK;
    }
    if (!cl->stack_bytes) {
        size_t *answer = &cl->stack_bytes;
        TRY(CL_CALL(cl, clEnqueueNativeKernel, cl->queue, measure_stack, &answer, sizeof answer, 0,
                    NULL, NULL, 0, NULL, gpuspv_opencl_next_event(cl)));
        TRY(gpuspv_opencl_track(cl, "measuring the stack"));
        cl->pending[(cl->queued - 1) % OPENCL_PENDING].time =
            NULL; /* It is no part of the launch. */
        TRY(wait_for_all(&cl->base));
    }
    /* The rest is for the values that live across a barrier, and for the driver's own calls. */
    const size_t room = cl->stack_bytes - MIN_OF(cl->stack_bytes / 4, SPARE_STACK_BYTES);
    if (thread_bytes > room / threads) {
        return REFUSE(&cl->base,
                      "%" PRIu64 " threads with %" PRIu64 " bytes of private memory each exceed "
                      "the device's limit of %zu bytes for a block: use a smaller block",
                      threads, thread_bytes, room);
    }
    return GPUSPV_OK;
}

/* ---- Buffers ---- */

static gpuspv_status alloc(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    opencl_context *cl = (opencl_context *)ctx;
    if (cl->freed_bytes > MOST_FREED_BYTES) {
        TRY(wait_for_all(ctx));
    }
    /* Kernels may reach small elements through whole words. */
    const size_t bytes = ROUND_UP(MAX_OF(buffer->bytes, 1), 4);
    cl_int code;
    MEMORY(buffer) = cl->api.clCreateBuffer(cl->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    ((opencl_buffer *)buffer)->serial = ++cl->buffer_count;
    buffer->storage = (uintptr_t)MEMORY(buffer);
    return gpuspv_opencl_check(cl, "clCreateBuffer", code);
}

/* OpenCL itself keeps the memory until the commands that use it have ended. */
static void release(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    opencl_context *cl = (opencl_context *)ctx;
    cl->freed_bytes += cl->queued != cl->checked ? buffer->bytes : 0;
    cl->api.clReleaseMemObject(MEMORY(buffer));
    free(buffer);
}

static gpuspv_status write_buffer(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                  const void *host, size_t bytes)
{
    opencl_context *cl = (opencl_context *)ctx;
    const cl_bool blocking = bytes > SMALL_WRITE_BYTES;
    if (!blocking) {
        if (cl->staged_bytes + bytes > OPENCL_STAGING_BYTES) {
            TRY(wait_for_all(ctx));
        }
        host = memcpy(cl->staging + cl->staged_bytes, host, bytes);
        cl->staged_bytes += bytes;
    }
    TRY(CL_CALL(cl, clEnqueueWriteBuffer, cl->queue, MEMORY(buffer), blocking, offset, bytes, host,
                0, NULL, gpuspv_opencl_next_event(cl)));
    return gpuspv_opencl_track(cl, "a write");
}

static gpuspv_status read_buffer(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                 void *host, size_t bytes)
{
    opencl_context *cl = (opencl_context *)ctx;
    const cl_int code =
        cl->api.clEnqueueReadBuffer(cl->queue, MEMORY(buffer), CL_TRUE, offset, bytes, host, 0,
                                    NULL, gpuspv_opencl_next_event(cl));
    if (code == CL_SUCCESS) {
        TRY(gpuspv_opencl_track(cl, "a read"));
    }
    /* An earlier command's failure is the better explanation. */
    TRY(wait_for_all(ctx));
    return gpuspv_opencl_check(cl, "clEnqueueReadBuffer", code);
}

static gpuspv_status copy_buffer(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                                 gpuspv_buffer *from, size_t from_offset, size_t bytes)
{
    opencl_context *cl = (opencl_context *)ctx;
    TRY(CL_CALL(cl, clEnqueueCopyBuffer, cl->queue, MEMORY(from), MEMORY(to), from_offset,
                to_offset, bytes, 0, NULL, gpuspv_opencl_next_event(cl)));
    return gpuspv_opencl_track(cl, "a copy");
}

static gpuspv_status fill_buffer(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                 size_t bytes, uint32_t word)
{
    opencl_context *cl = (opencl_context *)ctx;
    TRY(CL_CALL(cl, clEnqueueFillBuffer, cl->queue, MEMORY(buffer), &word, sizeof word, offset,
                bytes, 0, NULL, gpuspv_opencl_next_event(cl)));
    return gpuspv_opencl_track(cl, "a fill");
}

const backend gpuspv_opencl_backend = {
    .api = GPUSPV_API_OPENCL,
    .context_bytes = sizeof(opencl_context),
    .buffer_bytes = sizeof(opencl_buffer),
    .launcher = &gpuspv_opencl_launcher,
    .connect = gpuspv_opencl_connect,
    .describe = gpuspv_opencl_describe,
    .start = gpuspv_opencl_start,
    .drain = drain,
    .stop = gpuspv_opencl_stop,
    .alloc = alloc,
    .release = release,
    .write = write_buffer,
    .read = read_buffer,
    .copy = copy_buffer,
    .fill = fill_buffer,
    .release_sub_buffer = gpuspv_opencl_release_sub_buffer,
    .flush = flush,
    .wait = wait_for_all,
    .enable_timing = enable_timing,
    .begin_interval = begin_interval,
    .end_interval = end_interval,
};
