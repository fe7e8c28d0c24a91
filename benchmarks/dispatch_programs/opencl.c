/* Hand-written OpenCL: arguments set for each dispatch, and no events. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#include "race.h"

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem x, y, big;

static void check(cl_int code)
{
    if (code != CL_SUCCESS) {
        fprintf(stderr, "OpenCL failed with error %d\n", (int)code);
        exit(1);
    }
}

/* A failed creation gives null, which the next checked call refuses. */
void peer_start(const void *spirv, size_t bytes)
{
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithIL(context, spirv, bytes, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    kernel = clCreateKernel(program, "saxpy", NULL);
    float ones[THREADS], zeros[THREADS] = {0};
    for (int i = 0; i < THREADS; i++) {
        ones[i] = 1;
    }
    x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ones, ones, NULL);
    y = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    big = clCreateBuffer(context, CL_MEM_READ_WRITE, BIG_BYTES, NULL, NULL);
}

void peer_dispatch(int count)
{
    const float a = 1.0f;
    const cl_long size = THREADS;
    const size_t threads = THREADS;
    for (int i = 0; i < count; i++) {
        check(clSetKernelArg(kernel, 0, sizeof a, &a));
        check(clSetKernelArg(kernel, 1, sizeof x, &x));
        check(clSetKernelArg(kernel, 2, sizeof size, &size));
        check(clSetKernelArg(kernel, 3, sizeof y, &y));
        check(clSetKernelArg(kernel, 4, sizeof size, &size));
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &threads, &threads, 0, NULL, NULL));
    }
    check(clFinish(queue));
}

void peer_round_trip(const void *from, void *to)
{
    check(clEnqueueWriteBuffer(queue, big, CL_TRUE, 0, BIG_BYTES, from, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, big, CL_TRUE, 0, BIG_BYTES, to, 0, NULL, NULL));
}

float peer_first_result(void)
{
    float result;
    check(clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    return result;
}
