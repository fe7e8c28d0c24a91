/* What Python calls in a library that gpuspv/runner/build.py made, besides its host functions. */
#include <stdlib.h>

#include "program.h"

gpuspv_status gpuspv_runner_open(gpuspv_api api, gpuspv_context **ctx)
{
    return gpuspv_open(api, ctx);
}

gpuspv_api gpuspv_runner_api(const gpuspv_context *ctx)
{
    return gpuspv_device(ctx)->api;
}

void gpuspv_runner_close(gpuspv_context *ctx)
{
    gpuspv_close(ctx);
}

const char *gpuspv_runner_error(const gpuspv_context *ctx)
{
    return gpuspv_error(ctx);
}

void gpuspv_runner_free(void *block)
{
    free(block);
}
