/* The OpenCL queue: each command's event, and what it tells of failures and times. */
#include "gpuspv_opencl.h"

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
    return gpuspv_lose_if_failed(&cl->base, status);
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

gpuspv_status gpuspv_opencl_flush(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    return CL_CALL(cl, clFlush, cl->queue);
}

gpuspv_status gpuspv_opencl_wait(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    cl->freed_bytes = cl->staged_bytes = 0;
    return retire(cl, cl->queued - cl->checked);
}

void gpuspv_opencl_drain(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    if (cl->queue) {
        cl->api.clFinish(cl->queue);
        gpuspv_opencl_wait(ctx);
    }
}

/* ---- Timing ---- */

/* Timestamps slow some drivers' commands, so the queue gets them only when they are wanted. */
gpuspv_status gpuspv_opencl_enable_timing(gpuspv_context *ctx)
{
    opencl_context *cl = (opencl_context *)ctx;
    if (cl->has_timestamps) {
        return GPUSPV_OK;
    }
    if (cl->adopted) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_UNSUPPORTED,
                           "to be timed, an adopted queue needs CL_QUEUE_PROFILING_ENABLE");
    }
    TRY(gpuspv_opencl_wait(ctx));
    cl_int code;
    const cl_command_queue queue =
        cl->api.clCreateCommandQueue(cl->context, cl->device, CL_QUEUE_PROFILING_ENABLE, &code);
    TRY(gpuspv_opencl_check(cl, "clCreateCommandQueue", code));
    cl->api.clReleaseCommandQueue(cl->queue);
    cl->queue = queue;
    cl->has_timestamps = true;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_opencl_begin_interval(gpuspv_context *ctx, interval *time)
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

gpuspv_status gpuspv_opencl_end_interval(gpuspv_context *ctx, interval *time)
{
    (void)time;
    opencl_context *cl = (opencl_context *)ctx;
    const gpuspv_status status = cl->queued == cl->interval_start ? add_marker(cl) : GPUSPV_OK;
    cl->open_interval = NULL;
    return status;
}
