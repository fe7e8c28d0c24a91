/* Loading modules and kernels on first use, each module as the first variant that suits. */
#include "gpuspv_launch.h"

#include <stdio.h>

static void unload_module(gpuspv_context *ctx, loaded_module *module)
{
    ctx->backend->launcher->unload_module(ctx, module);
    free(module);
}

static void unload_kernel(gpuspv_context *ctx, loaded_kernel *kernel)
{
    ctx->backend->launcher->unload_kernel(ctx, kernel);
    free(kernel->values);
    free(kernel);
}

static gpuspv_status load_variant(gpuspv_context *ctx, const gpuspv_module *table,
                                  const gpuspv_variant *variant, loaded_module **result)
{
    loaded_module *module = calloc(1, ctx->backend->launcher->module_bytes);
    if (!module) {
        return gpuspv_out_of_memory(ctx);
    }
    *module = (loaded_module){table, variant, ctx->modules};
    gpuspv_status status = ctx->backend->launcher->load_module(ctx, module);
    if (status == GPUSPV_OK && !gpuspv_map_add(&ctx->loaded, table, NULL, module)) {
        status = gpuspv_out_of_memory(ctx);
    }
    if (status != GPUSPV_OK) {
        unload_module(ctx, module);
        return status;
    }
    if (ctx->verbose) {
        fprintf(stderr, "gpuspv: module %s runs as %s\n", table->name, variant->target);
    }
    *result = ctx->modules = module;
    return GPUSPV_OK;
}

static void forget_if_same(const gpuspv_module *table, void *user)
{
    const gpuspv_module **unseen = user;
    *unseen = *unseen == table ? NULL : *unseen;
}

static bool was_weighed_by_open(const gpuspv_context *ctx, const gpuspv_module *table)
{
    const gpuspv_module *unseen = table;
    ctx->program(forget_if_same, &unseen);
    return !unseen;
}

static gpuspv_status find_module(gpuspv_context *ctx, const gpuspv_module *table,
                                 loaded_module **module)
{
    *module = gpuspv_map_find(&ctx->loaded, table, NULL);
    if (*module) {
        return GPUSPV_OK;
    }
    char reasons[MESSAGE_BYTES] = "", lacks[MESSAGE_BYTES];
    /* So that one long reason cannot crowd out the other variants'. */
    const int share = (int)((sizeof reasons - 1024) / MAX_OF(table->variant_count, 1));
    for (uint32_t i = 0; i < table->variant_count; i++) {
        const gpuspv_variant *variant = &table->variants[i];
        if (!gpuspv_suits(ctx, &ctx->device, table, variant, lacks)) {
            gpuspv_append(reasons, sizeof reasons, "\n  %s needs %.*s", variant->target, share,
                          lacks);
            continue;
        }
        const gpuspv_status status = load_variant(ctx, table, variant, module);
        if (status != GPUSPV_ERROR_UNSUPPORTED) {
            return status;
        }
        gpuspv_append(reasons, sizeof reasons, "\n  %s: %.*s", variant->target, share, ctx->error);
    }
    if (ctx->was_chosen && !was_weighed_by_open(ctx, table)) {
        gpuspv_append(reasons, sizeof reasons,
                      "\ngpuspv_open chose the device without knowing this module: include the "
                      "library's header in the file that calls it");
    }
    return gpuspv_fail(ctx, GPUSPV_ERROR_UNSUPPORTED,
                       "the %s device %s can run no variant of module %s:%s",
                       gpuspv_api_name(ctx->device.api), ctx->device.name, table->name, reasons);
}

static gpuspv_status load_kernel(gpuspv_context *ctx, loaded_module *module, uint32_t index,
                                 loaded_kernel **result)
{
    loaded_kernel *kernel = calloc(1, ctx->backend->launcher->kernel_bytes);
    if (!kernel) {
        return gpuspv_out_of_memory(ctx);
    }
    kernel->module = module;
    kernel->table = &module->table->kernels[index];
    kernel->entry = &module->variant->entries[index];
    kernel->max_threads = ctx->device.max_threads;
    kernel->values = calloc(kernel->entry->param_count + 1, sizeof *kernel->values);
    gpuspv_status status = kernel->values ? ctx->backend->launcher->load_kernel(ctx, kernel)
                                          : gpuspv_out_of_memory(ctx);
    if (status == GPUSPV_OK &&
        !gpuspv_map_add(&ctx->loaded, module->table, kernel->table->name, kernel)) {
        status = gpuspv_out_of_memory(ctx);
    }
    if (status != GPUSPV_OK) {
        unload_kernel(ctx, kernel);
        return status;
    }
    kernel->next = ctx->kernels;
    *result = ctx->kernels = kernel;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_find_kernel(gpuspv_context *ctx, const gpuspv_module *table, const char *name,
                                 loaded_kernel **kernel)
{
    /* Only the table's own string is known by its address. Any other may change its text. */
    *kernel = gpuspv_map_find(&ctx->loaded, table, name);
    if (*kernel) {
        return GPUSPV_OK;
    }
    for (uint32_t i = 0; i < table->kernel_count; i++) {
        if (strcmp(table->kernels[i].name, name) == 0) {
            loaded_module *module;
            TRY(find_module(ctx, table, &module));
            *kernel = gpuspv_map_find(&ctx->loaded, table, table->kernels[i].name);
            return *kernel ? GPUSPV_OK : load_kernel(ctx, module, i, kernel);
        }
    }
    return REFUSE(ctx, "module %s has no kernel %s", table->name, name);
}

void gpuspv_unload_all(gpuspv_context *ctx)
{
    while (ctx->kernels) {
        loaded_kernel *kernel = ctx->kernels;
        ctx->kernels = kernel->next;
        unload_kernel(ctx, kernel);
    }
    while (ctx->modules) {
        loaded_module *module = ctx->modules;
        ctx->modules = module->next;
        unload_module(ctx, module);
    }
    gpuspv_map_free(&ctx->loaded);
}

typedef struct named_module {
    const char *name;
    const gpuspv_module *table;
} named_module;

static void match_module(const gpuspv_module *table, void *user)
{
    named_module *wanted = user;
    if (!wanted->table && strcmp(table->name, wanted->name) == 0) {
        wanted->table = table;
    }
}

gpuspv_status gpuspv_chosen_variant(gpuspv_context *ctx, const char *module, const char **target)
{
    TRY(gpuspv_check_context(ctx));
    if (!module || !target) {
        return REFUSE(ctx, "gpuspv_chosen_variant: an argument is null");
    }
    named_module wanted = {module, NULL};
    for (const loaded_module *each = ctx->modules; each; each = each->next) {
        match_module(each->table, &wanted);
    }
    ctx->program(match_module, &wanted);
    if (!wanted.table) {
        return REFUSE(ctx, "gpuspv_chosen_variant: this context knows no module %s", module);
    }
    loaded_module *loaded;
    TRY(find_module(ctx, wanted.table, &loaded));
    *target = loaded->variant->target;
    return GPUSPV_OK;
}
