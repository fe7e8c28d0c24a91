/* A workaround for PoCL, which crashes if a workgroup's private memory overflows a stack. */
#include "gpuspv_opencl.h"

enum {
    SAFE_STACK_BYTES = 64 << 10,
    SPARE_STACK_BYTES = 8 << 20
};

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
        TRY(gpuspv_opencl_wait(&cl->base));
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
