/* The RAL entry point, and the functions registered behind it. */
#include "gpuspv_internal.h"

static ral_entry *find_entry(const gpuspv_context *ctx, const char *key)
{
    ral_entry *entry = ctx->registered;
    while (entry && strcmp(entry->key, key) != 0) {
        entry = entry->next;
    }
    return entry;
}

gpuspv_status gpuspv_register(gpuspv_context *ctx, const char *key, gpuspv_ral_function *function,
                              void *user)
{
    if (!ctx || !key) {
        return REFUSE(ctx, "gpuspv_register: the %s is null", ctx ? "key" : "context");
    }
    /* An entry stays until the context closes, because `ctx->keys` points at it. */
    ral_entry *entry = find_entry(ctx, key);
    if (!entry) {
        const size_t key_bytes = strlen(key) + 1;
        entry = malloc(sizeof *entry + key_bytes);
        if (!entry) {
            return gpuspv_out_of_memory(ctx);
        }
        memcpy(entry->key, key, key_bytes);
        entry->next = ctx->registered;
        ctx->registered = entry;
    }
    if (!function && strcmp(key, GPUSPV_LAUNCH_KEY) == 0) {
        function = gpuspv_ral_launch;
    }
    entry->function = function;
    entry->user = user;
    return GPUSPV_OK;
}

/* The first call through a key's address compares text; later ones do not. */
static gpuspv_status learn_key(gpuspv_context *ctx, const char *key, ral_entry **entry)
{
    if (!find_entry(ctx, key) && strcmp(key, GPUSPV_LAUNCH_KEY) == 0) {
        TRY(gpuspv_register(ctx, key, gpuspv_ral_launch, NULL));
    }
    *entry = find_entry(ctx, key);
    if (*entry && !gpuspv_map_add(&ctx->keys, key, NULL, *entry)) {
        return gpuspv_out_of_memory(ctx);
    }
    return GPUSPV_OK;
}

static gpuspv_status call(gpuspv_context *ctx, const char *key, void **args)
{
    if (!key) {
        return REFUSE(ctx, "disc_ral_call: the key is null");
    }
    ral_entry *entry = gpuspv_map_find(&ctx->keys, key, NULL);
    if (!entry) {
        TRY(learn_key(ctx, key, &entry));
    }
    if (!entry || !entry->function) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_UNKNOWN_KEY,
                           "no function is registered for the key %s; see gpuspv_register", key);
    }
    const size_t failures = ctx->failure_count;
    const gpuspv_status status = entry->function(ctx, args, entry->user);
    if (status != GPUSPV_OK && ctx->failure_count == failures) {
        gpuspv_fail(ctx, status, "the function for the key %s failed", key);
    }
    return status;
}

void disc_ral_call(void *ctx, const char *key, void **args)
{
    gpuspv_context *context = ctx;
    if (context) {
        context->ral_status = call(context, key, args);
    } else {
        gpuspv_check_context(NULL);
    }
}
