/* Classifies a smudged digit with a model that was trained in PyTorch. */
#include <stdio.h>
#include <stdlib.h>

#include "net.h"

int main(void)
{
    float image[5][3] = {
        {0.9f, 1.0f, 0.8f}, {0.1f, 0.0f, 1.0f}, {0.0f, 0.2f, 0.7f},
        {0.0f, 0.0f, 1.0f}, {0.1f, 0.0f, 0.9f},
    };
    gpuspv_context *ctx;
    float *chances;
    if (gpuspv_open(GPUSPV_API_ANY, &ctx) || net_main_graph(ctx, image[0], &chances)) {
        fprintf(stderr, "%s\n", gpuspv_error(ctx));
        gpuspv_close(ctx);
        return 1;
    }

    int best = 0;
    for (int digit = 1; digit < 10; digit++) {
        best = chances[digit] > chances[best] ? digit : best;
    }
    printf("This is a %d, with a chance of %.2f\n", best, chances[best]);
    free(chances);
    gpuspv_close(ctx);
    return 0;
}
