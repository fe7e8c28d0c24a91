/* Measuring: the timer, and the counts and times behind GPUSPV_PROFILE. */
#include "gpuspv_profile.h"

#include "gpuspv_launch.h"

enum {
    MOST_EVENTS = 1000000 /* in a trace: about as many as viewers can show */
};

/* ---- The timer ---- */

static gpuspv_status mark_time(gpuspv_context *ctx, const char *call, interval *mark)
{
    if (ctx->recording) {
        return REFUSE(ctx, "%s: recorded work has not run yet; end the recording first", call);
    }
    TRY(ctx->backend->enable_timing(ctx));
    TRY(ctx->backend->begin_interval(ctx, mark));
    return ctx->backend->end_interval(ctx, mark);
}

static gpuspv_status start_timer_unlocked(gpuspv_context *ctx)
{
    TRY(gpuspv_check_context(ctx));
    TRY(mark_time(ctx, "gpuspv_start_timer", &ctx->timer[0]));
    ctx->timer_is_running = true;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_start_timer(gpuspv_context *ctx)
{
    return LOCKED(ctx, start_timer_unlocked(ctx));
}

static gpuspv_status stop_timer_unlocked(gpuspv_context *ctx, double *seconds)
{
    TRY(gpuspv_check_context(ctx));
    if (!seconds || !ctx->timer_is_running) {
        return REFUSE(ctx, "gpuspv_stop_timer: %s",
                      seconds ? "the timer was not started" : "the place for the time is null");
    }
    TRY(mark_time(ctx, "gpuspv_stop_timer", &ctx->timer[1]));
    ctx->timer_is_running = false;
    TRY(gpuspv_wait(ctx));
    const uint64_t start = ctx->timer[0].end, end = ctx->timer[1].end;
    *seconds = end > start ? 1e-9 * (double)(end - start) : 0;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_stop_timer(gpuspv_context *ctx, double *seconds)
{
    return LOCKED(ctx, stop_timer_unlocked(ctx, seconds));
}

/* ---- The profile ---- */

gpuspv_status gpuspv_start_profile(gpuspv_context *ctx, const char *output)
{
    const char *suffix = strrchr(output, '.');
    const bool is_trace = suffix && strcmp(suffix, ".json") == 0;
    if (!is_trace && strcmp(output, "1") != 0) {
        return REFUSE(
            ctx, "GPUSPV_PROFILE is '%s'; it must be 1, or a file name that ends in .json", output);
    }
    const gpuspv_status timing = ctx->backend->enable_timing(ctx);
    TRY(timing == GPUSPV_ERROR_UNSUPPORTED ? GPUSPV_OK : timing);
    ctx->profile = calloc(1, sizeof *ctx->profile);
    if (!ctx->profile) {
        return gpuspv_out_of_memory(ctx);
    }
    ctx->profile->has_timestamps = timing == GPUSPV_OK;
    const gpuspv_status status = is_trace ? gpuspv_open_trace(ctx, output) : GPUSPV_OK;
    if (status != GPUSPV_OK) {
        free(ctx->profile);
        ctx->profile = NULL;
    }
    return status;
}

static void keep_event(profile *p, const profile_event *event)
{
    if (!p->trace) {
        return;
    }
    if (p->event_count < MOST_EVENTS &&
        gpuspv_reserve(&p->events, &p->event_capacity, p->event_count + 1, sizeof *event)) {
        p->events[p->event_count++] = *event;
    } else {
        p->dropped_count++;
    }
}

void gpuspv_begin_activity(gpuspv_context *ctx)
{
    ctx->profile->activity_start = gpuspv_clock();
}

gpuspv_status gpuspv_end_activity(gpuspv_context *ctx, activity kind, size_t bytes,
                                  gpuspv_status status)
{
    profile *p = ctx->profile;
    if (status == GPUSPV_OK) {
        p->totals[kind].calls++;
        p->totals[kind].bytes += bytes;
        keep_event(p, &(profile_event){{p->activity_start, gpuspv_clock()}, bytes, kind});
    }
    return status;
}

/* All work has ended. A launch that failed has no time. */
static void add_up_launches(profile *p)
{
    for (const profile_event *each = p->launches; each < p->launches + p->launch_count; each++) {
        if (each->kind >= ACTIVITY_COUNT && each->time.start &&
            each->time.start <= each->time.end) {
            kernel_total *total = &p->kernels[each->kind - ACTIVITY_COUNT];
            const uint64_t nanoseconds = each->time.end - each->time.start;
            total->timed_launches++;
            total->nanoseconds += nanoseconds;
            total->fewest_nanoseconds = MIN_OF(total->fewest_nanoseconds, nanoseconds);
            keep_event(p, each);
        }
    }
    p->launch_count = 0;
}

static gpuspv_status number_kernel(gpuspv_context *ctx, const char *module, const char *name,
                                   size_t *number)
{
    profile *p = ctx->profile;
    const uintptr_t known = (uintptr_t)gpuspv_map_find(&p->kernel_numbers, module, name);
    *number = known ? known - 1 : p->kernel_count;
    if (known) {
        return GPUSPV_OK;
    }
    if (!gpuspv_reserve(&p->kernels, &p->kernel_capacity, *number + 1, sizeof *p->kernels) ||
        !gpuspv_map_add(&p->kernel_numbers, module, name, (void *)(uintptr_t)(*number + 1))) {
        return gpuspv_out_of_memory(ctx);
    }
    p->kernels[p->kernel_count++] =
        (kernel_total){.module = module, .name = name, .fewest_nanoseconds = UINT64_MAX};
    return GPUSPV_OK;
}

static gpuspv_status time_launch(gpuspv_context *ctx, loaded_kernel *kernel, size_t number)
{
    profile *p = ctx->profile;
    if (p->launch_count == COUNT_OF(p->launches)) {
        TRY(ctx->backend->wait(ctx));
        add_up_launches(p);
    }
    profile_event *event = &p->launches[p->launch_count++];
    *event = (profile_event){.amount = gpuspv_clock()};
    TRY(ctx->backend->begin_interval(ctx, &event->time));
    const gpuspv_status launched = ctx->backend->launcher->launch(ctx, kernel);
    const gpuspv_status ended = ctx->backend->end_interval(ctx, &event->time);
    TRY(launched);
    event->kind = (uint32_t)(ACTIVITY_COUNT + number);
    return ended;
}

gpuspv_status gpuspv_profile_launch(gpuspv_context *ctx, loaded_kernel *kernel, const char *module,
                                    const char *name)
{
    size_t number;
    TRY(number_kernel(ctx, module, name, &number));
    TRY(ctx->profile->has_timestamps && !ctx->recording
            ? time_launch(ctx, kernel, number)
            : ctx->backend->launcher->launch(ctx, kernel));
    ctx->profile->kernels[number].launches++;
    return GPUSPV_OK;
}

void gpuspv_finish_profile(gpuspv_context *ctx)
{
    profile *p = ctx->profile;
    add_up_launches(p);
    /* Contexts on other threads may be writing to the same place. */
    gpuspv_lock();
    if (p->trace) {
        gpuspv_close_trace(ctx);
    } else {
        gpuspv_print_table(ctx);
    }
    gpuspv_unlock();
    gpuspv_map_free(&p->kernel_numbers);
    free(p->kernels);
    free(p->events);
    free(p);
    ctx->profile = NULL;
}
