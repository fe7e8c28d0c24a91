/* Runs a kernel from a .spv source and one from MLIR, in turn, on views of one buffer. */
#include "demo.h"

#include <stdio.h>

#ifdef FOR_OPENCL
#define SAXPY(ctx, a, x, y) demo_kernels_saxpy(ctx, one, (gpuspv_dim3){64, 1, 1}, a, x, y, 64)
#else
#define SAXPY(ctx, a, x, y) demo_saxpy_main(ctx, one, x, y, a, 64)
#endif

static float values[512];

int main(void)
{
    const gpuspv_dim3 one = {1, 1, 1};
    gpuspv_context *ctx;
    gpuspv_buffer *all, *x, *y, *odd;
    for (int i = 0; i < 512; i++) {
        values[i] = (float)i;
    }
    if (gpuspv_open(GPUSPV_API_ANY, &ctx)) {
        puts(gpuspv_error(NULL));
        return 1;
    }
    if (gpuspv_alloc(ctx, sizeof values, &all) ||
        gpuspv_write(ctx, all, 0, values, sizeof values) || gpuspv_view(ctx, all, 0, 256, &x) ||
        gpuspv_view(ctx, all, 1024, 256, &y) || gpuspv_view(ctx, all, 516, 256, &odd) ||
        SAXPY(ctx, 2.0f, x, y) || demo_own_negate(ctx, one, y, 64) || SAXPY(ctx, 1.0f, y, y) ||
        gpuspv_read(ctx, all, 0, values, sizeof values)) {
        puts(gpuspv_error(ctx));
        return 1;
    }
    printf("%g %g %g %g\n", values[255], values[256], values[319], values[320]);
    puts(SAXPY(ctx, 1.0f, x, odd) ? gpuspv_error(ctx) : "accepted");
    gpuspv_close(ctx);
    return 0;
}
