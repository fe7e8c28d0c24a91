/* Prints the file that gpuspv_open_loader opens, on a system where only $INSTALLED exists. */
#include "gpuspv_internal.h"

#include <stdio.h>

void *gpuspv_open_library(const char *file, char *reason, size_t capacity)
{
    snprintf(reason, capacity, "no such file");
    return strcmp(file, getenv("INSTALLED")) == 0 ? getenv("INSTALLED") : NULL;
}

gpuspv_status gpuspv_fail(gpuspv_context *ctx, gpuspv_status status, const char *format, ...)
{
    return status;
}

int main(void)
{
    static const backend vulkan = {.api = GPUSPV_API_VULKAN};
    static gpuspv_context ctx = {.backend = &vulkan};
    void *library;
    TRY(gpuspv_open_loader(&ctx, &library));
    puts(library);
}
