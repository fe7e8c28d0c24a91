/* Keeps a host function's memory and the device's copies of it coherent.
 *
 * A kernel's buffer starts at its memref's aligned pointer, so one memory can have several
 * mirrors, one for each view. Data moves only when the other side needs it. */
#include <stdio.h>
#include <stdlib.h>

#include "gpuspv_host_internal.h"

/* Bounds the work and the device memory of a loop that makes a new view each time. */
enum {
    MAX_IDLE_MIRRORS = 64
};

struct gpuspv_mirror {
    gpuspv_mirror *next;
    gpuspv_buffer *buffer;
    gpuspv_span range;   /* the bytes of the memory that it holds */
    gpuspv_span written; /* those that are newer here than on the host */
    bool stale;          /* whether others are newer somewhere else */
};

static bool is_written(const gpuspv_mirror *mirror)
{
    return mirror->written.first < mirror->written.end;
}

static bool contains(gpuspv_span outer, gpuspv_span inner)
{
    return outer.first <= inner.first && inner.end <= outer.end;
}

static gpuspv_status download(gpuspv_call *call, gpuspv_memory *memory, gpuspv_mirror *mirror)
{
    if (!is_written(mirror)) {
        return GPUSPV_OK;
    }
    const gpuspv_span written = mirror->written;
    GPUSPV_TRY(gpuspv_read(call->ctx, mirror->buffer, written.first - mirror->range.first,
                           memory->data + written.first, written.end - written.first));
    mirror->written = (gpuspv_span){0, 0};
    memory->blank = false;
    return GPUSPV_OK;
}

static gpuspv_status upload(gpuspv_call *call, gpuspv_memory *memory, gpuspv_mirror *mirror)
{
    static const unsigned char zero = 0;
    const size_t bytes = mirror->range.end - mirror->range.first;
    if (bytes == 0) {
        return GPUSPV_OK;
    }
    if (memory->blank) {
        return gpuspv_fill(call->ctx, mirror->buffer, 0, bytes, &zero, 1);
    }
    return gpuspv_write(call->ctx, mirror->buffer, 0, memory->data + mirror->range.first, bytes);
}

gpuspv_status gpuspv_acquire(gpuspv_call *call, gpuspv_memory *memory, gpuspv_access access)
{
    if (memory->access >= access) {
        return GPUSPV_OK;
    }
    for (gpuspv_mirror *mirror = memory->mirrors; mirror != NULL; mirror = mirror->next) {
        GPUSPV_TRY(download(call, memory, mirror));
        if (access == GPUSPV_WRITE) {
            mirror->stale = true;
        }
    }
    if (access == GPUSPV_WRITE) {
        memory->blank = false;
    }
    memory->access = access;
    return GPUSPV_OK;
}

static void drop(gpuspv_call *call, gpuspv_mirror **link)
{
    gpuspv_mirror *mirror = *link;
    *link = mirror->next;
    gpuspv_free(call->ctx, mirror->buffer);
    free(mirror);
}

void gpuspv_drop_mirrors(gpuspv_call *call, gpuspv_memory *memory)
{
    while (memory->mirrors != NULL) {
        drop(call, &memory->mirrors);
    }
}

static gpuspv_status drop_idle_mirrors(gpuspv_call *call, gpuspv_memory *memory)
{
    gpuspv_mirror **link = &memory->mirrors;
    for (int kept = 0; *link != NULL && kept < MAX_IDLE_MIRRORS; ++kept) {
        link = &(*link)->next;
    }
    while (*link != NULL) {
        GPUSPV_TRY(download(call, memory, *link));
        drop(call, link);
    }
    return GPUSPV_OK;
}

/* Puts first a mirror that starts where `range` does and holds it, making one if need be. */
static gpuspv_status select_mirror(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span range)
{
    gpuspv_mirror **link = &memory->mirrors;
    while (*link != NULL &&
           ((*link)->range.first != range.first || (*link)->range.end < range.end)) {
        link = &(*link)->next;
    }
    gpuspv_mirror *mirror = *link;
    if (mirror != NULL) {
        *link = mirror->next;
    } else {
        gpuspv_buffer *buffer;
        GPUSPV_TRY(gpuspv_alloc(call->ctx, range.end - range.first, &buffer));
        if ((mirror = malloc(sizeof *mirror)) == NULL) {
            gpuspv_free(call->ctx, buffer);
            return gpuspv_cannot_allocate(call, sizeof *mirror);
        }
        *mirror = (gpuspv_mirror){.buffer = buffer, .range = range, .stale = true};
    }
    mirror->next = memory->mirrors;
    memory->mirrors = mirror;
    return GPUSPV_OK;
}

/* Makes a mirror up to date, and the only one with unfetched writes in its range. */
static gpuspv_status refresh(gpuspv_call *call, gpuspv_memory *memory, gpuspv_mirror *mirror)
{
    for (gpuspv_mirror *other = memory->mirrors; other != NULL; other = other->next) {
        if (other == mirror ? mirror->stale : gpuspv_overlap(other->range, mirror->range)) {
            GPUSPV_TRY(download(call, memory, other));
        }
    }
    if (mirror->stale) {
        GPUSPV_TRY(upload(call, memory, mirror));
    }
    mirror->stale = false;
    if (memory->access == GPUSPV_WRITE) {
        memory->access = GPUSPV_READ;
    }
    return GPUSPV_OK;
}

static void mark_written(gpuspv_memory *memory, const gpuspv_buffer *buffer, gpuspv_span span)
{
    if (span.first == span.end) {
        return;
    }
    memory->access = GPUSPV_NO_ACCESS;
    for (gpuspv_mirror *mirror = memory->mirrors; mirror != NULL; mirror = mirror->next) {
        if (mirror->buffer != buffer) {
            if (gpuspv_overlap(mirror->range, span)) {
                mirror->stale = true;
            }
        } else if (!is_written(mirror)) {
            mirror->written = span;
        } else {
            if (span.first < mirror->written.first) {
                mirror->written.first = span.first;
            }
            if (span.end > mirror->written.end) {
                mirror->written.end = span.end;
            }
        }
    }
}

/* What a memref shares with its subviews, so that all of them use one mirror. */
static gpuspv_span home(const gpuspv_memref *memref, gpuspv_span elements)
{
    const size_t end = memref->start + memref->reach;
    return (gpuspv_span){memref->start, elements.end > end ? elements.end : end};
}

/* ---- Launches ---- */

/* The bytes of a memref that has passed gpuspv_locate. */
static gpuspv_span elements_of(gpuspv_call *call, const gpuspv_memref *memref)
{
    gpuspv_span elements;
    gpuspv_locate(call, memref, &elements);
    return elements;
}

/* Starts `binding`'s buffer where `other`'s does, if they overlap and the kernel allows. */
static bool join(gpuspv_binding *binding, const gpuspv_binding *other)
{
    const gpuspv_span own = {binding->start, binding->end}, theirs = {other->start, other->end};
    if (binding->memref->memory != other->memref->memory) {
        return false;
    }
    if (own.first == theirs.first && own.end < theirs.end) {
        binding->end = theirs.end;
        return true;
    }
    const size_t element_bytes = binding->memref->element_bytes;
    if (!binding->takes_offset || own.first <= theirs.first || !gpuspv_overlap(own, theirs) ||
        (own.first - theirs.first) % element_bytes != 0) {
        return false;
    }
    binding->start = theirs.first;
    binding->offset += (int64_t)((own.first - theirs.first) / element_bytes);
    return true;
}

static void join_aliases(size_t count, gpuspv_binding *bindings)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < count; ++i) {
            for (size_t j = 0; j < count; ++j) {
                changed |= join(&bindings[i], &bindings[j]);
            }
        }
    }
}

/* In separate buffers, one memref would not see what the kernel writes through the other. */
static gpuspv_status check_separate(gpuspv_call *call, const gpuspv_binding *writer,
                                    const gpuspv_binding *other)
{
    if (!writer->writes || writer->memref->memory != other->memref->memory ||
        writer->start == other->start ||
        !gpuspv_overlap(elements_of(call, writer->memref), elements_of(call, other->memref))) {
        return GPUSPV_OK;
    }
    return gpuspv_fail(call->ctx, GPUSPV_ERROR_ARGUMENT,
                       "a kernel writes one of two memrefs that overlap but start at different "
                       "addresses; give their types a layout with `offset: ?`");
}

gpuspv_status gpuspv_bind(gpuspv_call *call, size_t count, gpuspv_binding *bindings)
{
    for (size_t i = 0; i < count; ++i) {
        const gpuspv_memref *memref = bindings[i].memref;
        gpuspv_span elements;
        GPUSPV_TRY(gpuspv_locate(call, memref, &elements));
        GPUSPV_TRY(drop_idle_mirrors(call, memref->memory));
        bindings[i].start = memref->start;
        bindings[i].end = home(memref, elements).end;
        bindings[i].offset = memref->offset;
    }
    join_aliases(count, bindings);
    for (size_t i = 0; i < count; ++i) {
        gpuspv_memory *memory = bindings[i].memref->memory;
        for (size_t j = 0; j < count; ++j) {
            GPUSPV_TRY(check_separate(call, &bindings[i], &bindings[j]));
        }
        GPUSPV_TRY(select_mirror(call, memory, (gpuspv_span){bindings[i].start, bindings[i].end}));
        GPUSPV_TRY(refresh(call, memory, memory->mirrors));
        bindings[i].buffer = memory->mirrors->buffer;
    }
    for (size_t i = 0; i < count; ++i) {
        const gpuspv_memref *memref = bindings[i].memref;
        if (bindings[i].writes) {
            mark_written(memref->memory, bindings[i].buffer, elements_of(call, memref));
        }
    }
    /* A kernel's printf does not go through this process's buffer. */
    if (call->printed) {
        fflush(stdout);
    }
    call->printed = false;
    call->launched = true;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_synchronize(gpuspv_call *call)
{
    const bool launched = call->launched;
    call->launched = false;
    call->printed = true;
    return launched ? gpuspv_wait(call->ctx) : GPUSPV_OK;
}

/* ---- Copies and fills ---- */

static gpuspv_mirror *current_mirror(const gpuspv_memory *memory, gpuspv_span span)
{
    gpuspv_mirror *mirror = memory->mirrors;
    while (mirror != NULL && (mirror->stale || !contains(mirror->range, span))) {
        mirror = mirror->next;
    }
    return mirror;
}

/* Makes the front mirror of a contiguous memref's memory fit to have all its elements replaced. */
static gpuspv_status select_target(gpuspv_call *call, const gpuspv_memref *memref,
                                   gpuspv_span elements)
{
    gpuspv_memory *memory = memref->memory;
    GPUSPV_TRY(select_mirror(call, memory, home(memref, elements)));
    if (contains(elements, memory->mirrors->range) && memory->mirrors->next == NULL) {
        return GPUSPV_OK;
    }
    return refresh(call, memory, memory->mirrors);
}

static void mark_replaced(gpuspv_memory *memory, gpuspv_span elements)
{
    memory->mirrors->stale = false;
    mark_written(memory, memory->mirrors->buffer, elements);
}

gpuspv_status gpuspv_copy_on_device(gpuspv_call *call, const gpuspv_memref *to,
                                    const gpuspv_memref *from, bool *done)
{
    const gpuspv_span target = elements_of(call, to), source = elements_of(call, from);
    GPUSPV_TRY(drop_idle_mirrors(call, to->memory));
    const gpuspv_mirror *origin = current_mirror(from->memory, source);
    /* Without a mirror, the target is worth one only if that saves fetching the source. */
    const bool wanted =
        origin != NULL && (to->memory->mirrors != NULL ||
                           (is_written(origin) && to->memory->owner != GPUSPV_BORROWED));
    const bool onto_device =
        origin == NULL && to->memory != from->memory && current_mirror(to->memory, target) != NULL;
    if (!wanted && !onto_device) {
        return GPUSPV_OK;
    }
    GPUSPV_TRY(select_target(call, to, target));
    const gpuspv_mirror *mirror = to->memory->mirrors;
    const size_t at = target.first - mirror->range.first, bytes = target.end - target.first;
    if (origin != NULL) {
        GPUSPV_TRY(gpuspv_copy(call->ctx, mirror->buffer, at, origin->buffer,
                               source.first - origin->range.first, bytes));
    } else {
        GPUSPV_TRY(gpuspv_acquire(call, from->memory, GPUSPV_READ));
        GPUSPV_TRY(
            gpuspv_write(call->ctx, mirror->buffer, at, from->memory->data + source.first, bytes));
    }
    mark_replaced(to->memory, target);
    *done = true;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_fill_on_device(gpuspv_call *call, const gpuspv_memref *memref,
                                    const void *value, bool *done)
{
    const gpuspv_span target = elements_of(call, memref);
    if (current_mirror(memref->memory, target) == NULL) {
        return GPUSPV_OK;
    }
    GPUSPV_TRY(drop_idle_mirrors(call, memref->memory));
    GPUSPV_TRY(select_target(call, memref, target));
    const gpuspv_mirror *mirror = memref->memory->mirrors;
    GPUSPV_TRY(gpuspv_fill(call->ctx, mirror->buffer, target.first - mirror->range.first,
                           target.end - target.first, value, memref->element_bytes));
    mark_replaced(memref->memory, target);
    *done = true;
    return GPUSPV_OK;
}
