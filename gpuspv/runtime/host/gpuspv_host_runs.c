/* The runs of a memory: which side has the latest value of each range of its bytes. */
#include "gpuspv_host_internal.h"

static const gpuspv_run *items_of(const gpuspv_runs *runs)
{
    return runs->many ? runs->many : runs->few;
}

static size_t index_of(const gpuspv_runs *runs, size_t at)
{
    const gpuspv_run *items = items_of(runs);
    size_t low = 0, high = runs->count - 1;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (at < items[middle].span.end) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

const gpuspv_run *gpuspv_run_at(const gpuspv_memory *memory, size_t at)
{
    return &items_of(&memory->runs)[index_of(&memory->runs, at)];
}

gpuspv_run gpuspv_first_run(const gpuspv_memory *memory, gpuspv_span span)
{
    gpuspv_run run = *gpuspv_run_at(memory, span.first);
    run.span = (gpuspv_span){span.first, MIN_OF(run.span.end, span.end)};
    return run;
}

bool gpuspv_needs_download(gpuspv_contents contents)
{
    return !contents.on_host && contents.origin == GPUSPV_WRITTEN;
}

bool gpuspv_any_needs_download(const gpuspv_memory *memory, gpuspv_span span)
{
    while (memory->runs.bytes_off_host != 0 && span.first < span.end) {
        const gpuspv_run run = gpuspv_first_run(memory, span);
        if (gpuspv_needs_download(run.contents)) {
            return true;
        }
        span.first = run.span.end;
    }
    return false;
}

void gpuspv_reset_runs(gpuspv_memory *memory, gpuspv_contents contents)
{
    free(memory->runs.many);
    memory->runs.many = NULL;
    memory->runs.count = 1;
    memory->runs.capacity = COUNT_OF(memory->runs.few);
    memory->runs.bytes_off_host = contents.on_host ? 0 : memory->bytes;
    memory->runs.bytes_off_device = contents.on_device ? 0 : memory->bytes;
    memory->runs.few[0] = (gpuspv_run){gpuspv_whole(memory), contents};
    memory->readable = memory->writable = (gpuspv_span){0, 0};
}

static bool same_contents(const gpuspv_contents *a, const gpuspv_contents *b)
{
    if (a->on_host != b->on_host || a->on_device != b->on_device || a->origin != b->origin) {
        return false;
    }
    switch (a->origin) {
    case GPUSPV_PATTERN:
        return memcmp(a->from.pattern, b->from.pattern, sizeof a->from.pattern) == 0;
    case GPUSPV_CONSTANT:
        return a->from.constant.memory == b->from.constant.memory &&
               a->from.constant.shift == b->from.constant.shift;
    default:
        return true;
    }
}

/* Adds a run after `count` others, or lengthens the last. Returns the new count. */
static size_t append(gpuspv_run *pieces, size_t count, const gpuspv_run *run)
{
    if (run->span.first == run->span.end) {
        return count;
    }
    if (count > 0 && same_contents(&pieces[count - 1].contents, &run->contents)) {
        pieces[count - 1].span.end = run->span.end;
        return count;
    }
    pieces[count] = *run;
    return count + 1;
}

static gpuspv_status grow(gpuspv_call *call, gpuspv_runs *runs)
{
    const size_t bytes = 2 * runs->capacity * sizeof *runs->many;
    gpuspv_run *larger = malloc(bytes);
    if (larger == NULL) {
        return gpuspv_cannot_allocate(call, bytes);
    }
    memcpy(larger, items_of(runs), runs->count * sizeof *larger);
    free(runs->many);
    runs->many = larger;
    runs->capacity *= 2;
    return GPUSPV_OK;
}

/* Puts `count` pieces in place of the runs from `first` up to `end`. */
static void splice(gpuspv_runs *runs, size_t first, size_t end, const gpuspv_run *pieces,
                   size_t count)
{
    gpuspv_run *items = runs->many ? runs->many : runs->few;
    for (const gpuspv_run *old = items + first; old < items + end; ++old) {
        runs->bytes_off_host -= old->contents.on_host ? 0 : gpuspv_length(old->span);
        runs->bytes_off_device -= old->contents.on_device ? 0 : gpuspv_length(old->span);
    }
    if (first + count != end) {
        memmove(items + first + count, items + end, (runs->count - end) * sizeof *items);
    }
    for (size_t i = 0; i < count; ++i) {
        runs->bytes_off_host += pieces[i].contents.on_host ? 0 : gpuspv_length(pieces[i].span);
        runs->bytes_off_device += pieces[i].contents.on_device ? 0 : gpuspv_length(pieces[i].span);
        items[first + i] = pieces[i];
    }
    runs->count = runs->count - (end - first) + count;
}

gpuspv_status gpuspv_mark(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                          gpuspv_contents contents)
{
    if (span.first == span.end) {
        return GPUSPV_OK;
    }
    /* The runs on either side take part, so that equal neighbours become one. */
    gpuspv_runs *runs = &memory->runs;
    const size_t first = index_of(runs, span.first > 0 ? span.first - 1 : 0);
    const size_t last = index_of(runs, span.end);
    gpuspv_run before = items_of(runs)[first], after = items_of(runs)[last], pieces[3];
    before.span.end = span.first;
    after.span.first = span.end;
    size_t count = append(pieces, 0, &before);
    count = append(pieces, count, &(gpuspv_run){span, contents});
    count = append(pieces, count, &after);
    if (runs->count - (last + 1 - first) + count > runs->capacity) {
        TRY(grow(call, runs));
    }
    splice(runs, first, last + 1, pieces, count);
    memory->writable = (gpuspv_span){0, 0};
    if (!contents.on_host) {
        memory->readable = (gpuspv_span){0, 0};
        memory->bytes_loaded = 0;
    }
    return GPUSPV_OK;
}
