#include <stdio.h>

#include "demo.h"

int main(void)
{
    int32_t squares[8];
    gpuspv_context *ctx;
    gpuspv_buffer *out;
    const int failed = gpuspv_open(GPUSPV_API_ANY, &ctx) ||
                       gpuspv_alloc(ctx, sizeof squares, &out) ||
                       demo_kernels_squares(ctx, (gpuspv_dim3){1, 1, 1}, out) ||
                       gpuspv_read(ctx, out, 0, squares, sizeof squares);
    if (failed) {
        fprintf(stderr, "%s\n", gpuspv_error(ctx));
    } else {
        for (int i = 0; i < 8; i++) {
            printf("%d%c", (int)squares[i], i < 7 ? ' ' : '\n');
        }
    }
    gpuspv_close(ctx);
    return failed;
}
