/* Sharing OpenCL buffers with the application. */
#include "gpuspv_opencl.h"

#define QUERY_MEMORY(cl, handle, name, variable) \
    CL_CALL(cl, clGetMemObjectInfo, handle, name, sizeof(variable), &(variable), NULL)

gpuspv_status gpuspv_opencl_wrap(gpuspv_context *ctx, cl_mem handle, gpuspv_buffer **buffer)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_OPENCL, "gpuspv_opencl_wrap", handle && buffer));
    opencl_context *cl = (opencl_context *)ctx;
    cl_context owner;
    cl_mem_object_type type;
    cl_mem parent;
    size_t start, bytes;
    *buffer = NULL;
    TRY(QUERY_MEMORY(cl, handle, CL_MEM_CONTEXT, owner));
    TRY(QUERY_MEMORY(cl, handle, CL_MEM_TYPE, type));
    TRY(QUERY_MEMORY(cl, handle, CL_MEM_ASSOCIATED_MEMOBJECT, parent));
    TRY(QUERY_MEMORY(cl, handle, CL_MEM_OFFSET, start));
    TRY(QUERY_MEMORY(cl, handle, CL_MEM_SIZE, bytes));
    if (owner != cl->context || type != CL_MEM_OBJECT_BUFFER) {
        return REFUSE(ctx, "gpuspv_opencl_wrap: this is not a buffer of the adopted cl_context");
    }
    TRY(CL_CALL(cl, clRetainMemObject, handle));
    opencl_buffer *made = calloc(1, sizeof *made);
    if (!made) {
        cl->api.clReleaseMemObject(handle);
        return gpuspv_out_of_memory(ctx);
    }
    made->memory = handle;
    made->serial = ++cl->buffer_count;
    made->base.bytes = bytes;
    made->base.storage = (uintptr_t)(parent ? parent : handle);
    made->base.start = start;
    return gpuspv_own_buffer(ctx, &made->base, buffer);
}

/* A sub-buffer cannot have sub-buffers, so it is made of the buffer that the root lies in. */
static gpuspv_status create_sub_buffer(opencl_context *cl, gpuspv_buffer *view)
{
    const gpuspv_buffer *root = view->root;
    const size_t region[] = {(size_t)root->start + view->offset,
                             view->bytes}; /* cl_buffer_region */
    cl_int code;
    view->sub_buffer = cl->api.clCreateSubBuffer((cl_mem)(uintptr_t)root->storage, 0,
                                                 CL_BUFFER_CREATE_TYPE_REGION, region, &code);
    if (code == CL_MISALIGNED_SUB_BUFFER_OFFSET || code == CL_INVALID_BUFFER_SIZE) {
        return REFUSE(&cl->base,
                      "gpuspv_opencl_handle: the device has no sub-buffer of %zu bytes at offset "
                      "%zu; gpuspv_opencl_range gives any view as a buffer and an offset",
                      region[1], region[0]);
    }
    return gpuspv_opencl_check(cl, "clCreateSubBuffer", code);
}

void gpuspv_opencl_release_sub_buffer(gpuspv_context *ctx, void *sub_buffer)
{
    ((opencl_context *)ctx)->api.clReleaseMemObject(sub_buffer);
}

gpuspv_status gpuspv_opencl_handle(gpuspv_context *ctx, gpuspv_buffer *buffer, cl_mem *handle)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_OPENCL, "gpuspv_opencl_handle", handle != NULL));
    TRY(gpuspv_check_range(ctx, "gpuspv_opencl_handle", buffer, 0, 0));
    if (buffer->bytes != buffer->root->bytes && !buffer->sub_buffer) {
        TRY(create_sub_buffer((opencl_context *)ctx, buffer));
    }
    *handle = buffer->sub_buffer ? buffer->sub_buffer : ((opencl_buffer *)buffer->root)->memory;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_opencl_range(gpuspv_context *ctx, gpuspv_buffer *buffer, cl_mem *handle,
                                  size_t *offset)
{
    TRY(gpuspv_check_interop(ctx, GPUSPV_API_OPENCL, "gpuspv_opencl_range", handle && offset));
    TRY(gpuspv_check_range(ctx, "gpuspv_opencl_range", buffer, 0, 0));
    *handle = ((opencl_buffer *)buffer->root)->memory;
    *offset = buffer->offset;
    return GPUSPV_OK;
}
