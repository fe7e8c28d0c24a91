/* Runs y = 2 * x + y on the best device, and checks it against the CPU. */
#include <stdio.h>

#include "demo.h"

enum {
    COUNT = 1000,
    BLOCK = 64
};

int main(void)
{
    static float x[COUNT], y[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i;
        y[i] = 1.0f;
    }

    gpuspv_context *ctx;
    gpuspv_buffer *device_x, *device_y;
    const gpuspv_dim3 grid = {(COUNT + BLOCK - 1) / BLOCK, 1, 1};
    if (gpuspv_open(GPUSPV_API_ANY, &ctx) || gpuspv_alloc(ctx, sizeof x, &device_x) ||
        gpuspv_alloc(ctx, sizeof y, &device_y) || gpuspv_write(ctx, device_x, 0, x, sizeof x) ||
        gpuspv_write(ctx, device_y, 0, y, sizeof y) ||
        demo_kernels_saxpy(ctx, grid, 2.0f, device_x, COUNT, device_y, COUNT) ||
        gpuspv_read(ctx, device_y, 0, y, sizeof y)) {
        fprintf(stderr, "%s\n", gpuspv_error(ctx));
        gpuspv_close(ctx);
        return 1;
    }

    int right = 0;
    for (int i = 0; i < COUNT; i++) {
        right += y[i] == 2.0f * x[i] + 1.0f;
    }
    printf("%d of %d results are right on %s\n", right, COUNT, gpuspv_device(ctx)->name);
    gpuspv_close(ctx); /* This frees the buffers too. */
    return right != COUNT;
}
