/* Writing a profile out, as a table or in Chrome's trace format. */
#include "gpuspv_profile.h"

#include <errno.h>

/* ---- The table ---- */

static const char *const activity_titles[] = {
    [ACTIVITY_WRITE] = "host to device",
    [ACTIVITY_READ] = "device to host",
    [ACTIVITY_COPY] = "within the device",
    [ACTIVITY_ALLOC] = "allocated",
};

static int slowest_first(const void *first, const void *second)
{
    const kernel_total *a = first, *b = second;
    return (a->nanoseconds < b->nanoseconds) - (a->nanoseconds > b->nanoseconds);
}

static void print_kernels(kernel_total *kernels, size_t count)
{
    double all = 0;
    for (size_t i = 0; i < count; i++) {
        all += (double)kernels[i].nanoseconds;
    }
    qsort(kernels, count, sizeof *kernels, slowest_first);
    fprintf(stderr, "%10s %14s %7s %12s %12s  kernel\n", "launches", "total ms", "share", "mean us",
            "fastest us");
    for (const kernel_total *each = kernels; each < kernels + count; each++) {
        const double time = (double)each->nanoseconds;
        fprintf(stderr, "%10" PRIu64, each->launches);
        if (each->timed_launches) {
            fprintf(stderr, " %14.3f %6.1f%% %12.1f %12.1f", time / 1e6,
                    100 * time / MAX_OF(all, 1), time / 1e3 / (double)each->timed_launches,
                    (double)each->fewest_nanoseconds / 1e3);
        } else {
            fprintf(stderr, " %14s %7s %12s %12s", "-", "-", "-", "-");
        }
        fprintf(stderr, "  %s::%s\n", each->module, each->name);
    }
}

void gpuspv_print_table(const gpuspv_context *ctx)
{
    const profile *p = ctx->profile;
    fprintf(stderr, "gpuspv: profile of the %s device %s%s\n", gpuspv_api_name(ctx->device.api),
            ctx->device.name, p->has_timestamps ? "" : ", whose queue has no timestamps");
    if (p->kernel_count) {
        print_kernels(p->kernels, p->kernel_count);
    }
    fprintf(stderr, "%10s %14s\n", "calls", "bytes");
    for (size_t i = 0; i < ACTIVITY_COUNT; i++) {
        fprintf(stderr, "%10" PRIu64 " %14" PRIu64 "  %s\n", p->totals[i].calls, p->totals[i].bytes,
                activity_titles[i]);
    }
}

/* ---- The trace ----
 *
 * A process may have many contexts, and many copies of the runtime. So the file's first line says
 * which process wrote it, and each context of that process adds its events before the last line. */

#define TRACE_MARK "{\"otherData\": {\"writer\": \"gpuspv\", "
#define TRACE_HEAD TRACE_MARK "\"process\": \"%016" PRIx64 "\"}, \"traceEvents\": ["
#define TRACE_TAIL "\n]}\n"

enum {
    HOST_TRACK = 1,
    DEVICE_TRACK = 2
};

static const char *const activity_names[] = {
    [ACTIVITY_WRITE] = "write",
    [ACTIVITY_READ] = "read",
    [ACTIVITY_COPY] = "copy",
    [ACTIVITY_ALLOC] = "alloc",
};

/* Each run in a container may get the same process id, but not the same addresses. */
static void format_head(char head[128])
{
    const uint64_t process[] = {gpuspv_process_id(), (uintptr_t)stderr};
    snprintf(head, 128, TRACE_HEAD, gpuspv_hash(HASH_START, process, sizeof process));
}

static bool starts_with(FILE *file, const char *text)
{
    rewind(file);
    while (*text && getc(file) == *text) {
        text++;
    }
    return !*text;
}

static gpuspv_status open_trace(gpuspv_context *ctx, const char *path)
{
    char head[128];
    format_head(head);
    FILE *file = fopen(path, "r+b");
    if (file && starts_with(file, head)) {
        ctx->profile->trace = file;
        return GPUSPV_OK;
    }
    if (file) {
        const bool is_ours = starts_with(file, TRACE_MARK) || ftell(file) == 0;
        fclose(file);
        if (!is_ours) {
            return REFUSE(ctx, "GPUSPV_PROFILE names '%s', which gpuspv did not write", path);
        }
    }
    file = fopen(path, "w+b");
    if (file && fprintf(file, "%s" TRACE_TAIL, head) > 0 && fflush(file) == 0) {
        ctx->profile->trace = file;
        return GPUSPV_OK;
    }
    REFUSE(ctx, "GPUSPV_PROFILE: cannot write '%s': %s", path, strerror(errno));
    if (file) {
        fclose(file);
    }
    return GPUSPV_ERROR_ARGUMENT;
}

gpuspv_status gpuspv_open_trace(gpuspv_context *ctx, const char *path)
{
    gpuspv_lock();
    const gpuspv_status status = open_trace(ctx, path);
    gpuspv_unlock();
    return status;
}

/* Gives the length of the UTF-8 character that `text` starts with, or 0 if it is not valid. */
static size_t character_bytes(const unsigned char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const size_t length = text[0] < 0xc0 ? 0 : text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code = text[0] & (0xffu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (text[i] & 0x3fu);
    }
    const bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code >= smallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

/* Writes any bytes as the inside of a JSON string. */
static void write_text(FILE *file, const char *text)
{
    const unsigned char *next = (const unsigned char *)text;
    while (*next) {
        const bool is_plain = *next >= ' ' && *next < 0x7f && *next != '"' && *next != '\\';
        const size_t length = is_plain ? 1 : character_bytes(next);
        if (length) {
            fwrite(next, 1, length, file);
        } else {
            fprintf(file, "\\u%04x", *next);
        }
        next += MAX_OF(length, 1);
    }
}

/* In whole numbers, since the locale may make a decimal point a comma. */
static void write_microseconds(FILE *file, const char *key, uint64_t nanoseconds)
{
    fprintf(file, ", \"%s\": %" PRIu64 ".%03u", key, nanoseconds / 1000,
            (unsigned)(nanoseconds % 1000));
}

/* Gives what to add to the device's clock so that no kernel starts before it was queued. */
static uint64_t clock_offset(const profile *p)
{
    int64_t offset = INT64_MIN;
    for (size_t i = 0; i < p->event_count; i++) {
        const profile_event *event = &p->events[i];
        if (event->kind >= ACTIVITY_COUNT) {
            offset = MAX_OF(offset, (int64_t)(event->amount - event->time.start));
        }
    }
    return (uint64_t)offset;
}

static void write_event(const profile *p, const profile_event *event, long id, uint64_t offset)
{
    FILE *file = p->trace;
    const bool is_launch = event->kind >= ACTIVITY_COUNT;
    fprintf(file, ",\n{\"ph\": \"X\", \"pid\": %ld, \"tid\": %d, \"name\": \"", id,
            is_launch ? DEVICE_TRACK : HOST_TRACK);
    if (is_launch) {
        const kernel_total *kernel = &p->kernels[event->kind - ACTIVITY_COUNT];
        write_text(file, kernel->module);
        fputs("::", file);
        write_text(file, kernel->name);
        fputs("\", \"cat\": \"kernel\"", file);
    } else {
        fprintf(file, "%s\", \"cat\": \"memory\", \"args\": {\"bytes\": %" PRIu64 "}",
                activity_names[event->kind], event->amount);
    }
    write_microseconds(file, "ts", event->time.start + (is_launch ? offset : 0));
    write_microseconds(file, "dur", event->time.end - event->time.start);
    fputc('}', file);
}

static void write_label(FILE *file, const char *what, long id, int track, const char *label)
{
    fprintf(
        file,
        "\n{\"ph\": \"M\", \"pid\": %ld, \"tid\": %d, \"name\": \"%s\", \"args\": {\"name\": \"",
        id, track, what);
    write_text(file, label);
    fputs("\"}}", file);
}

void gpuspv_close_trace(const gpuspv_context *ctx)
{
    const profile *p = ctx->profile;
    FILE *file = p->trace;
    char head[128];
    format_head(head);
    fseek(file, -(long)strlen(TRACE_TAIL), SEEK_END);
    const long id = ftell(file); /* It differs for each context. */
    fputs(id > (long)strlen(head) ? "," : "", file);
    write_label(file, "process_name", id, HOST_TRACK, ctx->device.name);
    fputc(',', file);
    write_label(file, "thread_name", id, HOST_TRACK, "host");
    fputc(',', file);
    write_label(file, "thread_name", id, DEVICE_TRACK, "device");
    const uint64_t offset = clock_offset(p);
    for (size_t i = 0; i < p->event_count; i++) {
        write_event(p, &p->events[i], id, offset);
    }
    fputs(TRACE_TAIL, file);
    const bool failed = ferror(file);
    if (fclose(file) != 0 || failed) {
        fprintf(stderr, "gpuspv: the trace could not be written in full\n");
    } else if (p->dropped_count) {
        fprintf(stderr, "gpuspv: the trace is full, and leaves out %zu events\n", p->dropped_count);
    }
}
