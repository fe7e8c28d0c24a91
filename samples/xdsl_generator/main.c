/* Prints the generated polynomial at 0, 1, 2 and 3. */
#include <stdio.h>

#include "demo.h"

int main(void)
{
    float data[4] = {0, 1, 2, 3};
    const gpuspv_dim3 grid = {1, 1, 1}, block = {4, 1, 1}; /* The kernel fixes no block. */
    gpuspv_context *ctx;
    gpuspv_buffer *buffer;
    const int failed = gpuspv_open(GPUSPV_API_ANY, &ctx) ||
                       gpuspv_alloc(ctx, sizeof data, &buffer) ||
                       gpuspv_write(ctx, buffer, 0, data, sizeof data) ||
                       demo_kernels_polynomial(ctx, grid, block, buffer, 4) ||
                       gpuspv_read(ctx, buffer, 0, data, sizeof data);
    if (failed) {
        fprintf(stderr, "%s\n", gpuspv_error(ctx));
    } else {
        printf("%g %g %g %g\n", data[0], data[1], data[2], data[3]);
    }
    gpuspv_close(ctx);
    return failed;
}
