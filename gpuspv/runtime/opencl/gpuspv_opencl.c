/* The OpenCL back end: finding devices, and opening or adopting one. */
#include "gpuspv_opencl.h"

gpuspv_status gpuspv_opencl_check(opencl_context *cl, const char *call, cl_int code)
{
    if (code == CL_SUCCESS) {
        return GPUSPV_OK;
    }
    const bool memory = code == CL_OUT_OF_HOST_MEMORY || code == CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return gpuspv_fail(&cl->base, memory ? GPUSPV_ERROR_MEMORY : GPUSPV_ERROR_DEVICE,
                       "%s failed with OpenCL error %d%s", call, (int)code,
                       memory ? " (out of memory)" : "");
}

static gpuspv_status load_functions(opencl_context *cl)
{
    void *library;
    const char *missing = NULL;
    TRY(gpuspv_open_loader(&cl->base, &library));
#define LOAD(name, required)                                  \
    cl->api.name = (PFN_##name)gpuspv_symbol(library, #name); \
    missing = (required) && !cl->api.name ? #name : missing;
    OPENCL_FUNCTIONS(LOAD)
#undef LOAD
    if (missing) {
        return gpuspv_fail(&cl->base, GPUSPV_ERROR_NO_DEVICE, "the loader lacks %s", missing);
    }
    return GPUSPV_OK;
}

static gpuspv_status add_devices(opencl_context *cl, cl_platform_id platform, uint32_t *total)
{
    cl_uint count = 0;
    const cl_int code = cl->api.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count);
    if (code == CL_DEVICE_NOT_FOUND || (code == CL_SUCCESS && count == 0)) {
        return GPUSPV_OK;
    }
    TRY(gpuspv_opencl_check(cl, "clGetDeviceIDs", code));
    cl_device_id *devices = realloc(cl->devices, (*total + count) * sizeof *devices);
    if (!devices) {
        return gpuspv_out_of_memory(&cl->base);
    }
    cl->devices = devices;
    TRY(CL_CALL(cl, clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, devices + *total, NULL));
    *total += count;
    return GPUSPV_OK;
}

static gpuspv_status connect_to_loader(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    uint32_t *device_count = &ctx->device_count;
    TRY(load_functions(cl));
    cl_platform_id platforms[64];
    cl_uint count = 0;
    const cl_int code = cl->api.clGetPlatformIDs(COUNT_OF(platforms), platforms, &count);
    if (code == CL_PLATFORM_NOT_FOUND_KHR) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_NO_DEVICE, "the loader found no driver");
    }
    TRY(gpuspv_opencl_check(cl, "clGetPlatformIDs", code));
    gpuspv_status failure = GPUSPV_OK;
    for (size_t i = 0; i < MIN_OF(count, COUNT_OF(platforms)); i++) {
        const gpuspv_status status = add_devices(cl, platforms[i], device_count);
        failure = status == GPUSPV_OK ? failure : status;
    }
    /* One broken driver does not hide the others. */
    return *device_count ? GPUSPV_OK : failure;
}

static gpuspv_status describe(gpuspv_context *ctx, gpuspv_device_info *device)
{
    opencl_context *cl = (opencl_context *)ctx;
    return gpuspv_opencl_describe(cl, cl->devices[device->index], device);
}

static gpuspv_status start(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    cl_platform_id platform;
    cl_int code;
    cl->device = cl->devices[ctx->device.index];
    TRY(gpuspv_opencl_configure(cl, &platform));
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platform, 0};
    cl->context = cl->api.clCreateContext(properties, 1, &cl->device, NULL, NULL, &code);
    TRY(gpuspv_opencl_check(cl, "clCreateContext", code));
    cl->queue = cl->api.clCreateCommandQueue(cl->context, cl->device, 0, &code);
    return gpuspv_opencl_check(cl, "clCreateCommandQueue", code);
}

static void stop(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    if (cl->queue) {
        cl->api.clReleaseCommandQueue(cl->queue);
    }
    if (cl->context) {
        cl->api.clReleaseContext(cl->context);
    }
    free(cl->devices);
}

static gpuspv_status adopt(opencl_context *cl, cl_context context, cl_command_queue queue)
{
    cl_context owner;
    cl_command_queue_properties properties;
    cl_platform_id platform;
    TRY(load_functions(cl));
    TRY(CL_CALL(cl, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof owner, &owner, NULL));
    TRY(CL_CALL(cl, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof cl->device, &cl->device,
                NULL));
    TRY(CL_CALL(cl, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
                &properties, NULL));
    if (owner != context) {
        return REFUSE(&cl->base, "gpuspv_opencl_adopt: the queue belongs to another cl_context");
    }
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        return REFUSE(&cl->base, "gpuspv_opencl_adopt: the queue must be in-order");
    }
    cl->base.device.api = GPUSPV_API_OPENCL;
    TRY(gpuspv_opencl_describe(cl, cl->device, &cl->base.device));
    TRY(gpuspv_opencl_configure(cl, &platform));
    gpuspv_separate_llvms();
    TRY(CL_CALL(cl, clRetainContext, context));
    cl->context = context;
    TRY(CL_CALL(cl, clRetainCommandQueue, queue));
    cl->queue = queue;
    cl->adopted = true;
    cl->has_timestamps = properties & CL_QUEUE_PROFILING_ENABLE;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_opencl_adopt(cl_context context, cl_command_queue queue,
                                  const gpuspv_options *options, gpuspv_context **ctx)
{
    if (ctx) {
        *ctx = NULL;
    }
    if (!context || !queue || !ctx) {
        return REFUSE(NULL, "gpuspv_opencl_adopt: an argument is null");
    }
    gpuspv_options resolved;
    gpuspv_context *made;
    TRY(gpuspv_resolve_options(options, &resolved));
    TRY(gpuspv_create(&gpuspv_opencl_backend, &resolved, &made));
    const gpuspv_status status = adopt((opencl_context *)made, context, queue);
    return gpuspv_finish_opening(made, status, &resolved, ctx);
}

const backend gpuspv_opencl_backend = {
    .api = GPUSPV_API_OPENCL,
    .context_bytes = sizeof(opencl_context),
    .buffer_bytes = sizeof(opencl_buffer),
    .launcher = &gpuspv_opencl_launcher,
    .connect = connect_to_loader,
    .describe = describe,
    .start = start,
    .drain = gpuspv_opencl_drain,
    .stop = stop,
    .alloc = gpuspv_opencl_alloc,
    .release = gpuspv_opencl_release,
    .write = gpuspv_opencl_write,
    .read = gpuspv_opencl_read,
    .copy = gpuspv_opencl_copy,
    .fill = gpuspv_opencl_fill,
    .release_sub_buffer = gpuspv_opencl_release_sub_buffer,
    .flush = gpuspv_opencl_flush,
    .wait = gpuspv_opencl_wait,
    .enable_timing = gpuspv_opencl_enable_timing,
    .begin_interval = gpuspv_opencl_begin_interval,
    .end_interval = gpuspv_opencl_end_interval,
};
