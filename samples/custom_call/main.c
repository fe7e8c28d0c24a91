#include <stdio.h>
#include <stdlib.h>

#include "demo.h"

/* target___device___inputs___outputs: the context and a memref of rank 1 in, an f32 out. */
#define MEDIAN_KEY "median___cpu___pvoid_m1df32___f32"

/* Each slot points at its value. A memref takes 3 + 2 * rank of them. */
enum {
    CONTEXT,
    ALLOCATED,
    ALIGNED,
    OFFSET,
    SIZE,
    STRIDE,
    RESULT
};

static int ascending(const void *left, const void *right)
{
    const float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

static gpuspv_status median(gpuspv_context *ctx, void **args, void *user)
{
    float *values = *(void **)args[ALIGNED];
    const int64_t count = *(int64_t *)args[SIZE];
    (void)user;
    if (count == 0) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_ARGUMENT, "no values have no median");
    }
    qsort(values, (size_t)count, sizeof *values, ascending);
    *(float *)args[RESULT] = values[count / 2];
    return GPUSPV_OK;
}

int main(void)
{
    float values[] = {-5, 1, 4, -3, 2}, result = 0;
    gpuspv_context *ctx = NULL;
    gpuspv_status status = gpuspv_open(GPUSPV_API_ANY, &ctx);
    if (status == GPUSPV_OK) {
        status = gpuspv_register(ctx, MEDIAN_KEY, median, NULL);
    }
    if (status == GPUSPV_OK) {
        status = demo_median_square(ctx, values, 5, &result);
    }
    if (status == GPUSPV_OK) {
        printf("the median square is %g\n", result);
    } else {
        fprintf(stderr, "%s\n", gpuspv_error(ctx));
    }
    gpuspv_close(ctx);
    return status != GPUSPV_OK;
}
