/* Makes the calls of interpreter.mlir that the file `calls` lists, and writes the file `results`.
 */
enum {
    SIZE = 12000,
    SHIFT = 4000, /* of the right argument in the left one */
    COLUMNS = 15,
    STEPS = 60
};

typedef struct call {
    int64_t context, on_device, largest_buffer;
    int64_t steps[STEPS][COLUMNS];
} call;

typedef struct outcome {
    int8_t both[SHIFT + SIZE], arena[SIZE], variable[SIZE];
    int32_t sums[STEPS];
} outcome;

/* The mirrors go by this limit, so lowering it stands for a device with little memory. */
static void limit_buffers(gpuspv_context *ctx, int64_t bytes)
{
    ((gpuspv_device_info *)gpuspv_device(ctx))->max_allocation = (uint64_t)bytes;
}

static void call_with_pointers(gpuspv_context *ctx, call *next, outcome *now)
{
    int8_t *arena, *variable;
    int64_t size;
    limit_buffers(ctx, next->largest_buffer);
    OK(demo_interpret(ctx, &next->steps[0][0], STEPS, now->both, SIZE, now->both + SHIFT, SIZE,
                      now->sums, STEPS, &arena, &size, &variable));
    memcpy(now->arena, arena, SIZE);
    memcpy(now->variable, variable, SIZE);
    free(arena);
    free(variable);
}

static gpuspv_buffer *upload(gpuspv_context *ctx, const void *host, size_t bytes)
{
    gpuspv_buffer *buffer;
    OK(gpuspv_alloc(ctx, bytes, &buffer));
    OK(gpuspv_write(ctx, buffer, 0, host, bytes));
    return buffer;
}

static void download(gpuspv_context *ctx, gpuspv_buffer *buffer, void *host, size_t bytes)
{
    assert(gpuspv_size(buffer) == bytes);
    OK(gpuspv_read(ctx, buffer, 0, host, bytes));
    OK(gpuspv_free(ctx, buffer));
}

static void call_with_buffers(gpuspv_context *ctx, call *next, outcome *now)
{
    gpuspv_buffer *right, *arena, *variable;
    int64_t size;
    limit_buffers(ctx, 1 << 20);
    gpuspv_buffer *steps = upload(ctx, next->steps, sizeof next->steps);
    gpuspv_buffer *both = upload(ctx, now->both, sizeof now->both);
    gpuspv_buffer *sums = upload(ctx, now->sums, sizeof now->sums);
    OK(gpuspv_view(ctx, both, SHIFT, SIZE, &right));
    OK(gpuspv_queue_demo_interpret(ctx, steps, STEPS, both, SIZE, right, SIZE, sums, STEPS, &arena,
                                   &size, &variable));
    OK(gpuspv_free(ctx, steps));
    OK(gpuspv_free(ctx, right));
    download(ctx, both, now->both, sizeof now->both);
    download(ctx, sums, now->sums, sizeof now->sums);
    download(ctx, arena, now->arena, SIZE);
    download(ctx, variable, now->variable, SIZE);
}

static void interpret(gpuspv_context *ctx, const char *calls_path, const char *results_path)
{
    static call next;
    static outcome now;
    gpuspv_context *contexts[2] = {ctx, NULL};
    FILE *calls = fopen(calls_path, "rb"), *results = fopen(results_path, "wb");
    OK(gpuspv_open(GPUSPV_API_ANY, &contexts[1]));
    while (fread(&next, sizeof next, 1, calls) == 1) {
        (next.on_device ? call_with_buffers : call_with_pointers)(contexts[next.context], &next,
                                                                  &now);
        fwrite(&now, sizeof now, 1, results);
    }
    gpuspv_close(contexts[1]);
    fclose(calls);
    fclose(results);
}
