#include <stdio.h>

#include "app.h"

enum {
    COUNT = 4,
    BLOCK = 64
};

int main(void)
{
    float data[COUNT] = {1, 2, 3, 4};
    const gpuspv_dim3 grid = {(COUNT + BLOCK - 1) / BLOCK, 1, 1};
    gpuspv_context *ctx;
    gpuspv_buffer *buffer;

    /* Each call returns GPUSPV_OK, which is 0, or a reason to stop. */
    const int failed = gpuspv_open(GPUSPV_API_ANY, &ctx) ||
                       gpuspv_alloc(ctx, sizeof data, &buffer) ||
                       gpuspv_write(ctx, buffer, 0, data, sizeof data) ||
                       app_kernels_scale(ctx, grid, 10.0f, buffer, COUNT) ||
                       gpuspv_read(ctx, buffer, 0, data, sizeof data);
    if (failed) {
        fprintf(stderr, "%s\n", gpuspv_error(ctx));
    } else {
        printf("%g %g %g %g\n", data[0], data[1], data[2], data[3]);
    }
    gpuspv_close(ctx);
    return failed;
}
