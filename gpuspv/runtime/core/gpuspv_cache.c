/* The on-disk cache: a folder with a file for each compiled pipeline or program.
 *
 * Drivers crash on damaged data, so an entry is used only if its checksum is right. That also
 * covers a file that another process is half way through writing. */
#include "gpuspv_internal.h"

#include <stdio.h>

#define ENTRY_NAME "%016" PRIx64 ".gpuspv"

enum {
    CACHE_BYTES = 256 << 20
};

typedef struct entry_header {
    uint64_t bytes;
    uint64_t checksum; /* of the key and the data */
} entry_header;

/* FNV-1a. */
uint64_t gpuspv_hash(uint64_t hash, const void *data, size_t bytes)
{
    const unsigned char *next = data;
    for (size_t i = 0; i < bytes; i++) {
        hash = (hash ^ next[i]) * UINT64_C(0x100000001b3);
    }
    return hash;
}

static bool entry_path(const gpuspv_context *ctx, uint64_t key, char path[FILENAME_MAX])
{
    const int length = snprintf(path, FILENAME_MAX, "%s/" ENTRY_NAME, ctx->cache, key);
    return length > 0 && length < FILENAME_MAX;
}

static FILE *open_entry(const gpuspv_context *ctx, uint64_t key, const char *mode)
{
    char path[FILENAME_MAX];
    return entry_path(ctx, key, path) ? fopen(path, mode) : NULL;
}

static void *read_entry(FILE *file, uint64_t key, size_t *bytes)
{
    entry_header header;
    const long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    rewind(file);
    if (length <= (long)sizeof header || fread(&header, sizeof header, 1, file) != 1 ||
        header.bytes != (size_t)length - sizeof header) {
        return NULL;
    }
    const size_t size = (size_t)header.bytes;
    void *data = malloc(size);
    if (!data || fread(data, size, 1, file) != 1 ||
        gpuspv_hash(key, data, size) != header.checksum) {
        free(data);
        return NULL;
    }
    *bytes = size;
    return data;
}

void *gpuspv_cache_load(const gpuspv_context *ctx, uint64_t key, size_t *bytes)
{
    FILE *file = open_entry(ctx, key, "rb");
    if (!file) {
        return NULL;
    }
    void *data = read_entry(file, key, bytes);
    fclose(file);
    return data;
}

typedef struct listed_entry {
    uint64_t key, bytes;
    int64_t written;
} listed_entry;

typedef struct entry_list {
    listed_entry *entries;
    size_t count, capacity;
} entry_list;

static void list_entry(const char *name, uint64_t bytes, int64_t written, void *user)
{
    entry_list *list = user;
    char expected[32];
    const uint64_t key = strtoull(name, NULL, 16);
    snprintf(expected, sizeof expected, ENTRY_NAME, key);
    if (strcmp(name, expected) == 0 &&
        gpuspv_reserve(&list->entries, &list->capacity, list->count + 1, sizeof *list->entries)) {
        list->entries[list->count++] = (listed_entry){key, bytes, written};
    }
}

static int newest_first(const void *first, const void *second)
{
    const listed_entry *a = first, *b = second;
    return (a->written < b->written) - (a->written > b->written);
}

/* Removes the oldest entries beyond the limit. Only a right checksum shows that a file is ours. */
static void prune(const gpuspv_context *ctx)
{
    entry_list list = {NULL, 0, 0};
    gpuspv_list_folder(ctx->cache, list_entry, &list);
    if (list.count) {
        qsort(list.entries, list.count, sizeof *list.entries, newest_first);
    }
    uint64_t total = 0;
    for (size_t i = 0; i < list.count; i++) {
        char path[FILENAME_MAX];
        size_t bytes;
        total += list.entries[i].bytes;
        void *data =
            total > CACHE_BYTES ? gpuspv_cache_load(ctx, list.entries[i].key, &bytes) : NULL;
        if (data && entry_path(ctx, list.entries[i].key, path)) {
            remove(path);
        }
        free(data);
    }
    free(list.entries);
}

/* Makes the folder, and those above it. */
static void make_folders(char *path)
{
    for (char *end = path + 1; *end; end++) {
        if (*end == '/') {
            *end = '\0';
            gpuspv_make_folder(path);
            *end = '/';
        }
    }
    gpuspv_make_folder(path);
}

void gpuspv_cache_store(gpuspv_context *ctx, uint64_t key, const void *data, size_t bytes)
{
    const entry_header header = {bytes, gpuspv_hash(key, data, bytes)};
    make_folders(ctx->cache);
    /* Listing the folder for every entry would be quadratic. */
    if (ctx->cached_bytes == 0 || ctx->cached_bytes > CACHE_BYTES / 8) {
        prune(ctx);
        ctx->cached_bytes = 0;
    }
    ctx->cached_bytes += sizeof header + bytes;
    FILE *file = open_entry(ctx, key, "wb");
    if (file) {
        fwrite(&header, sizeof header, 1, file);
        fwrite(data, bytes, 1, file);
        fclose(file);
    }
}
