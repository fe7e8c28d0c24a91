/* How a kernel's failed check reaches the caller.
 *
 * Each kernel that can fail has a record, which its first failing thread fills in. Records lie
 * side by side in pages, so that a wait reads those of many kernels at once. */
#include "gpuspv_launch.h"

enum {
    PAGE_RECORDS = 32
};

/* It is as long as the largest alignment that a binding can need. */
typedef struct fault_record {
    uint32_t message; /* counted from 1; 0 if no check has failed */
    uint32_t index[2], size[2];
    uint32_t unused[59];
} fault_record;

typedef struct fault_page {
    struct fault_page *next;
    gpuspv_buffer *buffer;
    size_t count;
    struct fault_owner {
        const char *module, *kernel;
        const gpuspv_entry *entry;
    } owners[PAGE_RECORDS];
    fault_record records[PAGE_RECORDS]; /* the host's copy */
} fault_page;

static gpuspv_status add_page(gpuspv_context *ctx, fault_page **link)
{
    fault_page *page = calloc(1, sizeof *page);
    if (!page) {
        return gpuspv_out_of_memory(ctx);
    }
    const gpuspv_status status =
        gpuspv_upload(ctx, page->records, sizeof page->records, &page->buffer);
    if (status != GPUSPV_OK) {
        free(page);
        return status;
    }
    *link = page;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_claim_fault_record(gpuspv_context *ctx, const loaded_kernel *kernel,
                                        buffer_range *record)
{
    fault_page **link = &ctx->fault_pages;
    while (*link && (*link)->count == PAGE_RECORDS) {
        link = &(*link)->next;
    }
    if (!*link) {
        TRY(add_page(ctx, link));
    }
    fault_page *page = *link;
    const size_t start = page->count * sizeof(fault_record), end = start + sizeof(fault_record);
    page->owners[page->count++] =
        (struct fault_owner){kernel->module->table->name, kernel->table->name, kernel->entry};
    *record = (buffer_range){page->buffer, start, end, start, end};
    return GPUSPV_OK;
}

static bool skip_prefix(const char **text, const char *prefix)
{
    const bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += found ? strlen(prefix) : 0;
    return found;
}

static void append_number(char *report, const uint32_t words[2])
{
    int64_t number;
    memcpy(&number, words, sizeof number);
    gpuspv_append(report, MESSAGE_BYTES, "%" PRId64, number);
}

static void describe(const struct fault_owner *owner, const fault_record *record, char *report)
{
    /* An unchecked kernel may have written anything here. */
    const bool is_known = record->message <= owner->entry->message_count;
    const char *text = is_known ? owner->entry->messages[record->message - 1] : "a check failed";
    gpuspv_append(report, MESSAGE_BYTES, "%s", report[0] ? "\n" : "");
    while (*text) {
        if (skip_prefix(&text, "{index}")) {
            append_number(report, record->index);
        } else if (skip_prefix(&text, "{size}")) {
            append_number(report, record->size);
        } else {
            gpuspv_append(report, MESSAGE_BYTES, "%c", *text);
            text += strchr("{}", text[0]) && text[1] == text[0] ? 2 : 1;
        }
    }
    gpuspv_append(report, MESSAGE_BYTES, " (in kernel %s::%s)", owner->module, owner->kernel);
}

static gpuspv_status check_page(gpuspv_context *ctx, fault_page *page, char *report)
{
    const size_t bytes = page->count * sizeof(fault_record);
    bool has_failure = false;
    TRY(ctx->backend->read(ctx, page->buffer, 0, page->records, bytes));
    for (size_t i = 0; i < page->count; i++) {
        if (page->records[i].message) {
            has_failure = true;
            describe(&page->owners[i], &page->records[i], report);
        }
    }
    if (!has_failure) {
        return GPUSPV_OK;
    }
    memset(page->records, 0, bytes);
    return gpuspv_write(ctx, page->buffer, 0, page->records, bytes);
}

gpuspv_status gpuspv_report_faults(gpuspv_context *ctx)
{
    char report[MESSAGE_BYTES] = "";
    gpuspv_status status = GPUSPV_OK;
    for (fault_page *page = ctx->fault_pages; page && status == GPUSPV_OK; page = page->next) {
        status = check_page(ctx, page, report);
    }
    if (status != GPUSPV_OK || ctx->recorded_checks) {
        ctx->after_wait = gpuspv_report_faults;
    }
    return report[0] ? gpuspv_fail(ctx, GPUSPV_ERROR_PROGRAM, "%s", report) : status;
}

void gpuspv_free_fault_pages(gpuspv_context *ctx)
{
    while (ctx->fault_pages) {
        fault_page *page = ctx->fault_pages;
        ctx->fault_pages = page->next;
        free(page);
    }
}
