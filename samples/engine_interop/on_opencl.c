/* Runs a kernel between an application's own commands, on its own queue and cl_mem. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#include "effects.h"
#include "gpuspv_interop.h"

static gpuspv_context *ctx;

static void check(gpuspv_status status)
{
    if (status != GPUSPV_OK) {
        fprintf(stderr, "%s\n", gpuspv_error(ctx));
        exit(1);
    }
}

static void check_opencl(cl_int code)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL failed with error %d\n", (int)code);
        exit(1);
    }
}

int main(void)
{
    float now[4] = {8, 16, 24, 32};
    cl_platform_id platform;
    cl_device_id device;
    cl_int code;
    check_opencl(clGetPlatformIDs(1, &platform, NULL));
    check_opencl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check_opencl(code);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
    check_opencl(code);
    cl_mem image = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof now, now, &code);
    check_opencl(code);

    gpuspv_buffer *pixels;
    check(gpuspv_opencl_adopt(context, queue, NULL, &ctx));
    check(gpuspv_opencl_wrap(ctx, image, &pixels));

    for (int frame = 1; frame <= 3; frame++) {
        check(effects_image_fade(ctx, (gpuspv_dim3){1, 1, 1}, 0.5f, pixels, 4));
        check_opencl(clEnqueueReadBuffer(queue, image, CL_TRUE, 0, sizeof now, now, 0, NULL, NULL));
        printf("frame %d: %g %g %g %g\n", frame, now[0], now[1], now[2], now[3]);
    }

    check(gpuspv_wait(ctx)); /* This is where a kernel's failure would show. */
    gpuspv_close(ctx);
    clReleaseMemObject(image);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
