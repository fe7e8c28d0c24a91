/* The runs of a memory: which side has the latest value of each range of its bytes. */
#include "gpuspv_host_internal.h"

/* The run that holds a byte, or the last one. */
static gpuspv_run_node *run_node_at(const gpuspv_memory *memory, size_t at)
{
    const gpuspv_span byte = {at, MIN_OF(at + 1, memory->bytes)};
    return (gpuspv_run_node *)gpuspv_find_span(memory->runs.set, byte);
}

gpuspv_run gpuspv_run_at(const gpuspv_memory *memory, size_t at)
{
    const gpuspv_run_node *run = run_node_at(memory, at);
    return (gpuspv_run){run->node.span, run->contents};
}

gpuspv_run gpuspv_first_run(const gpuspv_memory *memory, gpuspv_span span)
{
    gpuspv_run run = gpuspv_run_at(memory, span.first);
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

static void free_runs(gpuspv_runs *runs, gpuspv_span_node *node)
{
    if (node != NULL) {
        free_runs(runs, node->left);
        free_runs(runs, node->right);
        if (node != &runs->first.node) {
            free(node);
        }
    }
}

void gpuspv_reset_runs(gpuspv_memory *memory, gpuspv_contents contents)
{
    gpuspv_runs *runs = &memory->runs;
    free_runs(runs, runs->set);
    runs->first = (gpuspv_run_node){{gpuspv_whole(memory), memory->bytes, NULL, NULL}, contents};
    runs->set = &runs->first.node;
    runs->bytes_off_host = contents.on_host ? 0 : memory->bytes;
    runs->bytes_off_device = contents.on_device ? 0 : memory->bytes;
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

/* Makes a run start at a byte, unless that is the memory's end. */
static gpuspv_status cut_run(gpuspv_call *call, gpuspv_memory *memory, size_t at)
{
    gpuspv_run_node *run = run_node_at(memory, at);
    if (at == run->node.span.first || at == memory->bytes) {
        return GPUSPV_OK;
    }
    gpuspv_run_node *rest = malloc(sizeof *rest);
    if (rest == NULL) {
        return gpuspv_cannot_allocate(call, sizeof *rest);
    }
    *rest = *run;
    rest->node.span.first = run->node.span.end = at;
    gpuspv_put_span(&memory->runs.set, &run->node);
    gpuspv_put_span(&memory->runs.set, &rest->node);
    return GPUSPV_OK;
}

/* Widens a span over the runs beside it that have the same contents. */
static gpuspv_span with_equal_runs(const gpuspv_memory *memory, gpuspv_span span,
                                   const gpuspv_contents *contents)
{
    const size_t beside[] = {span.first > 0 ? span.first - 1 : 0, span.end};
    for (size_t i = 0; i < COUNT_OF(beside); ++i) {
        const gpuspv_run_node *run = run_node_at(memory, beside[i]);
        span = same_contents(&run->contents, contents) ? gpuspv_hull(span, run->node.span) : span;
    }
    return span;
}

gpuspv_status gpuspv_mark(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                          gpuspv_contents contents)
{
    if (span.first == span.end) {
        return GPUSPV_OK;
    }
    gpuspv_runs *runs = &memory->runs;
    span = with_equal_runs(memory, span, &contents);
    TRY(cut_run(call, memory, span.first));
    TRY(cut_run(call, memory, span.end));
    gpuspv_run_node *const kept = run_node_at(memory, span.first);
    for (size_t at = span.first; at < span.end;) {
        gpuspv_run_node *old = run_node_at(memory, at);
        runs->bytes_off_host -= old->contents.on_host ? 0 : gpuspv_length(old->node.span);
        runs->bytes_off_device -= old->contents.on_device ? 0 : gpuspv_length(old->node.span);
        at = old->node.span.end;
        if (old != kept) {
            gpuspv_remove_span(&runs->set, &old->node);
            free(old);
        }
    }
    kept->node.span = span;
    kept->contents = contents;
    gpuspv_put_span(&runs->set, &kept->node);
    runs->bytes_off_host += contents.on_host ? 0 : gpuspv_length(span);
    runs->bytes_off_device += contents.on_device ? 0 : gpuspv_length(span);
    memory->writable = (gpuspv_span){0, 0};
    if (!contents.on_host) {
        memory->readable = (gpuspv_span){0, 0};
        memory->bytes_loaded = 0;
    }
    return GPUSPV_OK;
}
