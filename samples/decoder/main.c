/* Decodes 100 tokens. The weights and the cache stay on the device, so a step moves only its input
 * and its output. Run it with GPUSPV_PROFILE=1 to see that. */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

enum {
    WIDTH = 128,
    STEPS = 100
};

static gpuspv_context *ctx;

static void check(gpuspv_status status)
{
    if (status != GPUSPV_OK) {
        fprintf(stderr, "%s\n", gpuspv_error(ctx));
        exit(1);
    }
}

/* Stands for trained numbers, between -1 and 1. */
static float made_up(int seed, int position)
{
    return (float)((seed * 37 + position * (seed + 11)) % 101 - 50) / 50;
}

static gpuspv_buffer *new_buffer(size_t floats)
{
    gpuspv_buffer *buffer;
    check(gpuspv_alloc(ctx, floats * sizeof(float), &buffer));
    return buffer;
}

static gpuspv_buffer *load_weights(int seed)
{
    static float weights[WIDTH * WIDTH];
    for (int i = 0; i < WIDTH * WIDTH; i++) {
        weights[i] = made_up(seed, i) / 8;
    }
    gpuspv_buffer *buffer = new_buffer(WIDTH * WIDTH);
    check(gpuspv_write(ctx, buffer, 0, weights, sizeof weights));
    return buffer;
}

int main(void)
{
    check(gpuspv_open(GPUSPV_API_ANY, &ctx));
    gpuspv_buffer *wq = load_weights(1), *wk = load_weights(2), *wv = load_weights(3);
    gpuspv_buffer *keys = new_buffer(STEPS * WIDTH), *values = new_buffer(STEPS * WIDTH);
    gpuspv_buffer *x = new_buffer(WIDTH), *y = new_buffer(WIDTH);

    float input[WIDTH], output[WIDTH] = {0};
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < WIDTH; i++) {
            input[i] = made_up(step, i) + output[i] / 2;
        }
        check(gpuspv_write(ctx, x, 0, input, sizeof input));
        check(gpuspv_queue_model_step(ctx, x, step, wq, wk, wv, keys, values, y));
        check(gpuspv_read(ctx, y, 0, output, sizeof output));
    }

    printf("after %d steps: %.4f %.4f %.4f ...\n", STEPS, output[0], output[1], output[2]);
    gpuspv_close(ctx); /* This frees the buffers too. */
    return 0;
}
