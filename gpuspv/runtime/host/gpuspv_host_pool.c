/* The device buffers that a context keeps for the temporaries of its next calls.
 *
 * One can be handed out again while queued work still uses it, because work runs in order. */
#include "gpuspv_host_internal.h"

enum {
    SMALLEST_BYTES = 4096,
    CLASSES_PER_DOUBLING = 4,
    MOST_IDLE_CALLS = 256
};

/* Rounds a size up to that of its class, which wastes at most a fifth of a large buffer. */
static size_t class_of(size_t *bytes)
{
    size_t step = SMALLEST_BYTES / CLASSES_PER_DOUBLING, size_class = 0;
    while (2 * CLASSES_PER_DOUBLING * step < *bytes) {
        step *= 2;
        size_class += CLASSES_PER_DOUBLING;
    }
    *bytes = ROUND_UP(MAX_OF(*bytes, SMALLEST_BYTES), step);
    return size_class + *bytes / step - CLASSES_PER_DOUBLING;
}

static void discard(gpuspv_context *ctx, gpuspv_mirror *mirror)
{
    gpuspv_free(ctx, mirror->buffer);
    free(mirror);
}

static void add_idle(gpuspv_host_state *state, gpuspv_mirror *mirror)
{
    size_t bytes = mirror->buffer->bytes;
    state->idle_bytes += bytes;
    gpuspv_mirror **idle = &state->idle[class_of(&bytes)];
    mirror->source = GPUSPV_FROM_POOL;
    mirror->idle_from = state->call_count;
    mirror->next = *idle;
    *idle = mirror;
}

/* Takes back each result that the caller has freed, which leaves the pool's handle alone. */
static void reclaim(gpuspv_host_state *state)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->lent_count; ++i) {
        if (state->lent[i]->buffer->handle_count == 1) {
            add_idle(state, state->lent[i]);
        } else {
            state->lent[kept++] = state->lent[i];
        }
    }
    state->lent_count = kept;
}

/* Frees the buffers that no call from this number on has used. */
static void free_idle(gpuspv_context *ctx, uint64_t call_number)
{
    gpuspv_host_state *state = ctx->host;
    for (size_t size_class = 0; state->idle_bytes != 0 && size_class < POOL_CLASSES; ++size_class) {
        gpuspv_mirror **link = &state->idle[size_class];
        while (*link != NULL) {
            gpuspv_mirror *mirror = *link;
            if (mirror->idle_from >= call_number) {
                link = &mirror->next;
                continue;
            }
            *link = mirror->next;
            state->idle_bytes -= mirror->buffer->bytes;
            discard(ctx, mirror);
        }
    }
}

bool gpuspv_empty_pool(gpuspv_context *ctx)
{
    gpuspv_host_state *state = ctx->host;
    reclaim(state);
    while (state->lent_count > 0) {
        discard(ctx, state->lent[--state->lent_count]);
    }
    const bool had_some = state->idle_bytes != 0;
    free_idle(ctx, UINT64_MAX);
    return had_some;
}

void gpuspv_age_pool(gpuspv_context *ctx)
{
    const uint64_t count = ++ctx->host->call_count;
    if (ctx->recording) {
        /* The application may run that work at any time, so nothing else can have its buffers. */
        gpuspv_empty_pool(ctx);
    } else if (count % MOST_IDLE_CALLS == 0) {
        reclaim(ctx->host);
        free_idle(ctx, count - MOST_IDLE_CALLS);
    }
}

static gpuspv_status make_buffer(gpuspv_call *call, size_t bytes, gpuspv_mirror **result)
{
    const gpuspv_host_state *state = call->state;
    /* Sizes that keep changing would otherwise leave a buffer in every class. */
    if (state->idle_bytes > MOST_FREED_BYTES && state->idle_bytes / 2 > state->most_busy_bytes) {
        gpuspv_empty_pool(call->ctx);
    }
    gpuspv_buffer *buffer;
    TRY(gpuspv_alloc(call->ctx, (size_t)MIN_OF(bytes, call->ctx->device.max_allocation), &buffer));
    if ((*result = malloc(sizeof **result)) == NULL) {
        gpuspv_free(call->ctx, buffer);
        return gpuspv_cannot_allocate(call, sizeof **result);
    }
    **result = (gpuspv_mirror){.buffer = buffer, .source = GPUSPV_FROM_POOL};
    return GPUSPV_OK;
}

gpuspv_status gpuspv_take_from_pool(gpuspv_call *call, size_t bytes, gpuspv_mirror **mirror)
{
    gpuspv_host_state *state = call->state;
    gpuspv_mirror **idle = &state->idle[class_of(&bytes)];
    if (*idle == NULL) {
        reclaim(state);
    }
    if (*idle != NULL) {
        *mirror = *idle;
        *idle = (*mirror)->next;
        state->idle_bytes -= (*mirror)->buffer->bytes;
    } else {
        TRY(make_buffer(call, bytes, mirror));
    }
    state->busy_bytes += (*mirror)->buffer->bytes;
    state->most_busy_bytes = MAX_OF(state->most_busy_bytes, state->busy_bytes);
    return GPUSPV_OK;
}

void gpuspv_return_to_pool(gpuspv_context *ctx, gpuspv_mirror *mirror)
{
    gpuspv_host_state *state = ctx->host;
    state->busy_bytes -= mirror->buffer->bytes;
    if (mirror->source != GPUSPV_LENT) {
        add_idle(state, mirror);
        return;
    }
    /* An application with its own device may go on using a result that it has freed. */
    if (!ctx->was_chosen) {
        discard(ctx, mirror);
        return;
    }
    if (state->lent_count == MOST_LENT) {
        discard(ctx, state->lent[0]);
        memmove(state->lent, state->lent + 1, --state->lent_count * sizeof *state->lent);
    }
    state->lent[state->lent_count++] = mirror;
}
