/* What a profile holds. gpuspv_profile.c gathers it, and gpuspv_report.c writes it out. */
#ifndef GPUSPV_PROFILE_H
#define GPUSPV_PROFILE_H

#include "gpuspv_internal.h"

#include <stdio.h>

BEGIN_HIDDEN

typedef struct kernel_total {
    const char *module, *name;
    uint64_t launches, timed_launches;
    uint64_t nanoseconds, fewest_nanoseconds;
} kernel_total;

typedef struct profile_event {
    interval time;   /* on the device's clock for a launch, and else on the host's */
    uint64_t amount; /* the bytes; for a launch, the host's clock when it was queued */
    uint32_t kind;   /* an activity, or ACTIVITY_COUNT plus the number of a kernel */
} profile_event;

typedef struct profile {
    bool has_timestamps;
    uint64_t activity_start; /* on the host's clock */
    struct {
        uint64_t calls, bytes;
    } totals[ACTIVITY_COUNT];

    kernel_total *kernels;
    size_t kernel_count, kernel_capacity;
    address_map kernel_numbers; /* (module, name) leads to a kernel's number plus 1 */

    /* Launches that wait for their times. The back end points into this array. */
    profile_event launches[1024];
    size_t launch_count;

    /* Only for a trace. */
    FILE *trace;
    profile_event *events;
    size_t event_count, event_capacity, dropped_count;
} profile;

void gpuspv_print_table(const gpuspv_context *ctx);
/* Leaves a valid trace in the file, which is open from then on. */
gpuspv_status gpuspv_open_trace(gpuspv_context *ctx, const char *path);
void gpuspv_close_trace(const gpuspv_context *ctx);

END_HIDDEN

#endif
