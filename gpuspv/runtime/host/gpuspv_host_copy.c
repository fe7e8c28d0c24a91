/* Copies and fills of memrefs, on whichever side saves a transfer. */
#include "gpuspv_host_internal.h"

enum {
    /* A strided memref with more contiguous rows than this is handled on the host. */
    MOST_ROWS = 4096
};

void gpuspv_repeat(unsigned char *to, size_t bytes, const void *pattern, size_t pattern_bytes)
{
    memcpy(to, pattern, pattern_bytes);
    for (size_t filled = pattern_bytes; filled < bytes; filled *= 2) {
        memcpy(to + filled, to, MIN_OF(filled, bytes - filled));
    }
}

/* ---- Rows ---- */

/* The first of the innermost dimensions whose elements lie side by side. */
static int64_t contiguous_from(const gpuspv_memref *memref)
{
    int64_t stride = 1, dimension = memref->rank;
    for (; dimension > 0; --dimension) {
        const int64_t size = memref->sizes[dimension - 1];
        if (size != 1 && memref->strides[dimension - 1] != stride) {
            break;
        }
        stride *= size;
    }
    return dimension;
}

/* A memref as contiguous rows, with one for each index of its outer dimensions. */
typedef struct row_walk {
    gpuspv_memref outer;
    size_t row_bytes;
    bool has_few;
    int64_t indices[GPUSPV_MAX_RANK];
} row_walk;

static row_walk walk_rows(const gpuspv_memref *memref, int64_t outer_rank)
{
    row_walk walk = {.outer = *memref, .row_bytes = memref->element_bytes};
    int64_t count = 1;
    walk.outer.rank = outer_rank;
    for (int64_t d = 0; d < outer_rank && count <= MOST_ROWS; ++d) {
        count *= MIN_OF(memref->sizes[d], MOST_ROWS + 1);
    }
    for (int64_t d = outer_rank; d < memref->rank; ++d) {
        walk.row_bytes *= (size_t)memref->sizes[d];
    }
    walk.has_few = count <= MOST_ROWS;
    return walk;
}

/* The bytes of a memref's memory that hold the walk's present row. */
static gpuspv_span row_of(const gpuspv_memref *memref, const row_walk *walk)
{
    int64_t position = memref->offset;
    for (int64_t d = 0; d < walk->outer.rank; ++d) {
        position += walk->indices[d] * memref->strides[d];
    }
    const size_t first = memref->start + (size_t)position * memref->element_bytes;
    return (gpuspv_span){first, first + walk->row_bytes};
}

static bool next_row(row_walk *walk)
{
    return gpuspv_advance(&walk->outer, walk->indices);
}

/* Gives a span contents that each side will make when it needs them. */
static gpuspv_status defer(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                           gpuspv_contents contents)
{
    TRY(gpuspv_mark(call, memory, span, contents));
    return memory->address_taken ? gpuspv_open_for_host(call, memory, span) : GPUSPV_OK;
}

/* ---- Copies ---- */

static bool belongs_on_device(const gpuspv_call *call, gpuspv_memory *to, gpuspv_span target,
                              const gpuspv_memory *from, gpuspv_span source)
{
    const bool mirrored = gpuspv_is_mirrored(call, to, target);
    const bool saves_download = from->ctx == call->ctx && gpuspv_any_needs_download(from, source);
    const bool ends_on_host = to->owner == GPUSPV_BORROWED || to->owner == GPUSPV_GIVEN;
    return ends_on_host ? mirrored && saves_download : mirrored || saves_download;
}

gpuspv_status gpuspv_copy_span(gpuspv_call *call, gpuspv_memory *to, size_t at, gpuspv_memory *from,
                               gpuspv_span span)
{
    const gpuspv_span target = {at, at + gpuspv_length(span)};
    if (span.first == span.end) {
        return GPUSPV_OK;
    }
    /* A global may outlive the context that holds the constant. */
    if (gpuspv_is_constant(from) && to->global == NULL) {
        const gpuspv_contents same = {.origin = GPUSPV_CONSTANT,
                                      .from.constant = {from, span.first - at}};
        return defer(call, to, target, same);
    }
    if (belongs_on_device(call, to, target, from, span)) {
        gpuspv_mirror *mirror;
        TRY(gpuspv_make_mirror(call, to, target, &mirror));
        TRY(gpuspv_send_span(call, from, span, mirror->buffer, gpuspv_mirror_offset(mirror, at)));
        return gpuspv_mark_device_write(call, to, target);
    }
    TRY(gpuspv_allocate_on_host(call, to));
    TRY(gpuspv_read_span(call, from, span, to->data + at));
    return gpuspv_mark(call, to, target, ONLY_ON_HOST);
}

static gpuspv_status copy_overlapping(gpuspv_call *call, const gpuspv_memref *to,
                                      const gpuspv_memref *from)
{
    gpuspv_memref between = gpuspv_dense(from->element_bytes, from->rank, from->sizes);
    TRY(gpuspv_allocate(call, &between, GPUSPV_HEAP, 0));
    TRY(gpuspv_copy_memref(call, &between, from));
    TRY(gpuspv_copy_memref(call, to, &between));
    return gpuspv_deallocate(call, &between);
}

gpuspv_status gpuspv_copy_memref(gpuspv_call *call, const gpuspv_memref *to,
                                 const gpuspv_memref *from)
{
    gpuspv_span target, source;
    TRY(gpuspv_locate(call, to, &target));
    TRY(gpuspv_locate(call, from, &source));
    if (!gpuspv_same_shape(to, from)) {
        return gpuspv_fail(call->ctx, GPUSPV_ERROR_PROGRAM,
                           "a copy's source and target have different shapes");
    }
    if (gpuspv_is_empty(to)) {
        return GPUSPV_OK;
    }
    if (to->memory == from->memory && gpuspv_overlap(target, source)) {
        return copy_overlapping(call, to, from);
    }
    const int64_t to_rank = contiguous_from(to), from_rank = contiguous_from(from);
    row_walk walk = walk_rows(to, MAX_OF(to_rank, from_rank));
    const bool must_not_wait =
        call->only_queues && (gpuspv_any_needs_download(from->memory, source) ||
                              gpuspv_any_needs_download(to->memory, target));
    if (walk.outer.rank == 0 || (must_not_wait && walk.has_few)) {
        do {
            TRY(gpuspv_copy_span(call, to->memory, row_of(to, &walk).first, from->memory,
                                 row_of(from, &walk)));
        } while (next_row(&walk));
        return GPUSPV_OK;
    }
    TRY(gpuspv_to_host(call, from->memory, source));
    TRY(gpuspv_open_for_host(call, to->memory, target));
    do {
        memcpy(to->memory->data + row_of(to, &walk).first,
               from->memory->data + row_of(from, &walk).first, walk.row_bytes);
    } while (next_row(&walk));
    return GPUSPV_OK;
}

/* ---- Fills ---- */

static gpuspv_status fill_span(gpuspv_call *call, gpuspv_memory *memory, gpuspv_span span,
                               const unsigned char *value, size_t value_bytes)
{
    if (GPUSPV_PATTERN_BYTES % value_bytes == 0) {
        gpuspv_contents contents = {.origin = GPUSPV_PATTERN};
        for (size_t i = 0; i < GPUSPV_PATTERN_BYTES; ++i) {
            contents.from.pattern[(span.first + i) % GPUSPV_PATTERN_BYTES] = value[i % value_bytes];
        }
        return defer(call, memory, span, contents);
    }
    TRY(gpuspv_allocate_on_host(call, memory));
    gpuspv_repeat(memory->data + span.first, gpuspv_length(span), value, value_bytes);
    return gpuspv_mark(call, memory, span, ONLY_ON_HOST);
}

gpuspv_status gpuspv_fill_memref(gpuspv_call *call, const gpuspv_memref *memref, const void *value)
{
    gpuspv_span span;
    TRY(gpuspv_locate(call, memref, &span));
    if (span.first == span.end) {
        return GPUSPV_OK;
    }
    gpuspv_memory *memory = memref->memory;
    row_walk walk = walk_rows(memref, contiguous_from(memref));
    const bool must_not_wait = call->only_queues && gpuspv_any_needs_download(memory, span);
    if (walk.outer.rank == 0 || (must_not_wait && walk.has_few)) {
        do {
            TRY(fill_span(call, memory, row_of(memref, &walk), value, memref->element_bytes));
        } while (next_row(&walk));
        return GPUSPV_OK;
    }
    TRY(gpuspv_open_for_host(call, memory, span));
    do {
        gpuspv_repeat(memory->data + row_of(memref, &walk).first, walk.row_bytes, value,
                      memref->element_bytes);
    } while (next_row(&walk));
    return GPUSPV_OK;
}
