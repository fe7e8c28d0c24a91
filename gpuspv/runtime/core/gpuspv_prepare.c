/* Compiling a program's kernels ahead of their first launch. */
#include "gpuspv_launch.h"

typedef struct preparation {
    gpuspv_context *ctx;
    gpuspv_status status;
} preparation;

static void prepare_unless_failed(const gpuspv_module *module, void *user)
{
    preparation *state = user;
    if (state->status == GPUSPV_OK) {
        state->status = LOCKED(state->ctx, gpuspv_prepare_module(state->ctx, module));
    }
}

gpuspv_status gpuspv_prepare_program(gpuspv_program *program, gpuspv_context *ctx)
{
    preparation state = {ctx, gpuspv_check_context(ctx)};
    program(prepare_unless_failed, &state);
    return state.status;
}
