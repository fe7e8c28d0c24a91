/* Takes the runtime's place, and prints each launch as the RAL ABI delivers it. */
#include <stdio.h>

#include "demo.h"
#include "gpuspv_glue.h"

#define VALUE(type, slot) (*(type *)(slot))

static char the_context, the_buffer;

static void print_argument(const gpuspv_argument *argument, void **slots)
{
    switch (argument->kind) {
    case GPUSPV_KIND_BOOL:
        printf(" %d", VALUE(bool, slots[0]));
        return;
    case GPUSPV_KIND_INT8:
        printf(" %d", VALUE(int8_t, slots[0]));
        return;
    case GPUSPV_KIND_INT16:
        printf(" %d", VALUE(int16_t, slots[0]));
        return;
    case GPUSPV_KIND_INT32:
        printf(" %d", VALUE(int32_t, slots[0]));
        return;
    case GPUSPV_KIND_INT64:
    case GPUSPV_KIND_INDEX:
        printf(" %lld", (long long)VALUE(int64_t, slots[0]));
        return;
    case GPUSPV_KIND_FLOAT:
        printf(" %g", VALUE(float, slots[0]));
        return;
    case GPUSPV_KIND_DOUBLE:
        printf(" %g", VALUE(double, slots[0]));
        return;
    default:
        break;
    }
    printf(" [%s", VALUE(char *, slots[GPUSPV_SLOT_ALIGNED]) == &the_buffer ? "buffer" : "null");
    for (uint32_t i = 0; i < 1 + 2 * argument->rank; i++) {
        printf(" %lld", (long long)VALUE(int64_t, slots[GPUSPV_SLOT_OFFSET + i]));
    }
    printf("]");
}

void disc_ral_call(void *ctx, const char *key, void **args)
{
    const gpuspv_module *blob = VALUE(const gpuspv_module *, args[1]);
    const char *name = VALUE(const char *, args[2]);
    void **params = VALUE(void **, args[11]);
    printf("%s\n%s::%s", ctx == VALUE(void *, args[0]) ? key : "wrong context", blob->name, name);
    for (int i = 3; i < 9; i++) {
        printf(" %lld", (long long)VALUE(int64_t, args[i]));
    }
    printf(" %d %d:", VALUE(int32_t, args[9]), VALUE(int32_t, args[10]));
    for (const gpuspv_kernel *k = blob->kernels; k < blob->kernels + blob->kernel_count; k++) {
        for (uint32_t i = 0; k->name == name && i < k->argument_count; i++) {
            print_argument(&k->arguments[i], params + k->arguments[i].slot);
        }
    }
    printf("\n");

    FILE *file = fopen("launched.spv", "wb");
    fwrite(blob->variants[0].words, 4, blob->variants[0].word_count, file);
    fclose(file);
}

gpuspv_status gpuspv_ral_status(const gpuspv_context *ctx)
{
    return ctx ? GPUSPV_OK : GPUSPV_ERROR_ARGUMENT;
}

void gpuspv_row_major(uint32_t rank, const int64_t *sizes, int64_t *strides)
{
    for (int64_t stride = 1; rank--; stride *= sizes[rank]) {
        strides[rank] = stride;
    }
}

static void launch(gpuspv_context *ctx, gpuspv_dim3 grid, gpuspv_buffer *buffer)
{
    (void)buffer;
#include "calls.h"
}

int main(void)
{
    const gpuspv_dim3 grid = {2, 3, 4};
    launch((gpuspv_context *)&the_context, grid, (gpuspv_buffer *)&the_buffer);
    return 0;
}
