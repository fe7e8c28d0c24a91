/* The on-disk cache: a folder with a file for each compiled pipeline or program.
 *
 * Drivers crash on damaged data, so an entry is used only if its checksum is right. That also
 * covers a file that another process is half way through writing. */
#include "gpuspv_internal.h"

#include <stdio.h>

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

static FILE *open_entry(const gpuspv_context *ctx, uint64_t key, const char *mode)
{
    char path[FILENAME_MAX];
    const int length = snprintf(path, sizeof path, "%s/%016" PRIx64 ".gpuspv", ctx->cache, key);
    return length > 0 && (size_t)length < sizeof path ? fopen(path, mode) : NULL;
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

void gpuspv_cache_store(const gpuspv_context *ctx, uint64_t key, const void *data, size_t bytes)
{
    const entry_header header = {bytes, gpuspv_hash(key, data, bytes)};
    make_folders(ctx->cache);
    FILE *file = open_entry(ctx, key, "wb");
    if (file) {
        fwrite(&header, sizeof header, 1, file);
        fwrite(data, bytes, 1, file);
        fclose(file);
    }
}
