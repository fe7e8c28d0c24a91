/* OpenCL buffers and transfers. */
#include "gpuspv_opencl.h"

#define MEMORY(buffer) (((opencl_buffer *)(buffer))->memory)

gpuspv_status gpuspv_opencl_alloc(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    opencl_context *cl = (opencl_context *)ctx;
    if (cl->freed_bytes > MOST_FREED_BYTES) {
        TRY(gpuspv_opencl_wait(ctx));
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
void gpuspv_opencl_release(gpuspv_context *ctx, gpuspv_buffer *buffer)
{
    opencl_context *cl = (opencl_context *)ctx;
    cl->freed_bytes += cl->queued != cl->checked ? buffer->bytes : 0;
    cl->api.clReleaseMemObject(MEMORY(buffer));
    free(buffer);
}

gpuspv_status gpuspv_opencl_write(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                  const void *host, size_t bytes)
{
    opencl_context *cl = (opencl_context *)ctx;
    const cl_bool blocking = bytes > SMALL_WRITE_BYTES;
    if (!blocking) {
        if (cl->staged_bytes + bytes > OPENCL_STAGING_BYTES) {
            TRY(gpuspv_opencl_wait(ctx));
        }
        host = memcpy(cl->staging + cl->staged_bytes, host, bytes);
        cl->staged_bytes += bytes;
    }
    TRY(CL_CALL(cl, clEnqueueWriteBuffer, cl->queue, MEMORY(buffer), blocking, offset, bytes, host,
                0, NULL, gpuspv_opencl_next_event(cl)));
    return gpuspv_opencl_track(cl, "a write");
}

gpuspv_status gpuspv_opencl_read(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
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
    TRY(gpuspv_opencl_wait(ctx));
    return gpuspv_opencl_check(cl, "clEnqueueReadBuffer", code);
}

gpuspv_status gpuspv_opencl_copy(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                                 gpuspv_buffer *from, size_t from_offset, size_t bytes)
{
    opencl_context *cl = (opencl_context *)ctx;
    TRY(CL_CALL(cl, clEnqueueCopyBuffer, cl->queue, MEMORY(from), MEMORY(to), from_offset,
                to_offset, bytes, 0, NULL, gpuspv_opencl_next_event(cl)));
    return gpuspv_opencl_track(cl, "a copy");
}

gpuspv_status gpuspv_opencl_fill(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                 size_t bytes, uint32_t word)
{
    opencl_context *cl = (opencl_context *)ctx;
    TRY(CL_CALL(cl, clEnqueueFillBuffer, cl->queue, MEMORY(buffer), &word, sizeof word, offset,
                bytes, 0, NULL, gpuspv_opencl_next_event(cl)));
    return gpuspv_opencl_track(cl, "a fill");
}
