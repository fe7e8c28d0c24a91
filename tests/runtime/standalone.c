/* A whole program, without the spy: it says why it could not open a device. */
#include <stdio.h>

#include "demo.h"

int main(void)
{
    gpuspv_context *ctx;
    const gpuspv_status status = gpuspv_open(GPUSPV_API_ANY, &ctx);
    puts(gpuspv_error(ctx));
    gpuspv_close(ctx);
    return status;
}
