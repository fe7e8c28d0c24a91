/* Loading modules and kernels on first use, each module as the first variant that suits. */
#include "gpuspv_launch.h"

#include <stdio.h>

static void unload_module(gpuspv_context *ctx, loaded_module *module)
{
    if (ctx->backend->launcher->unload_module) {
        ctx->backend->launcher->unload_module(ctx, module);
    }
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
    const launcher *driver = ctx->backend->launcher;
    loaded_module *module = calloc(1, driver->module_bytes);
    if (!module) {
        return gpuspv_out_of_memory(ctx);
    }
    *module = (loaded_module){table, variant, ctx->modules};
    gpuspv_status status = driver->load_module ? driver->load_module(ctx, module) : GPUSPV_OK;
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
    if (!table->library) { /* C has zeroed whatever the template left out, such as `writes`. */
        return REFUSE(ctx,
                      "the table of module %s is incomplete: its template must fill in every "
                      "member that gpuspv_glue.h declares",
                      table->name);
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

gpuspv_status gpuspv_upload(gpuspv_context *ctx, const void *host, size_t bytes,
                            gpuspv_buffer **buffer)
{
    TRY(gpuspv_alloc(ctx, bytes, buffer));
    const gpuspv_status status = gpuspv_write_now(ctx, *buffer, host, bytes);
    if (status != GPUSPV_OK) {
        gpuspv_free(ctx, *buffer);
    }
    return status;
}

/* Modules that share a table's words share its buffer. */
static gpuspv_status find_table(gpuspv_context *ctx, const gpuspv_table *table, buffer_range *range)
{
    const size_t bytes = table->word_count * sizeof *table->words;
    gpuspv_buffer *buffer = gpuspv_map_find(&ctx->loaded, table->words, table->words);
    if (!buffer) {
        TRY(gpuspv_upload(ctx, table->words, bytes, &buffer));
        if (!gpuspv_map_add(&ctx->loaded, table->words, table->words, buffer)) {
            gpuspv_free(ctx, buffer);
            return gpuspv_out_of_memory(ctx);
        }
    }
    *range = (buffer_range){buffer, 0, bytes, 0, bytes};
    return GPUSPV_OK;
}

/* The params that are not arguments get their values once. */
static gpuspv_status set_up_kernel(gpuspv_context *ctx, loaded_kernel *kernel)
{
    kernel->values = calloc(kernel->entry->param_count + 1, sizeof *kernel->values);
    if (!kernel->values) {
        return gpuspv_out_of_memory(ctx);
    }
    TRY(ctx->backend->launcher->load_kernel(ctx, kernel));
    for (uint32_t i = 0; i < kernel->entry->param_count; i++) {
        const gpuspv_param *param = &kernel->entry->params[i];
        buffer_range *range = &kernel->values[i].buffer;
        if (param->role == GPUSPV_ROLE_TABLE) {
            TRY(find_table(ctx, &kernel->module->variant->tables[param->position], range));
        } else if (param->role == GPUSPV_ROLE_FAULTS) {
            TRY(gpuspv_claim_fault_record(ctx, kernel, range));
        }
    }
    return GPUSPV_OK;
}

static gpuspv_status load_entry(gpuspv_context *ctx, loaded_module *module,
                                const gpuspv_kernel *table, const gpuspv_entry *entry,
                                loaded_kernel **result)
{
    loaded_kernel *kernel = calloc(1, ctx->backend->launcher->kernel_bytes);
    if (!kernel) {
        return gpuspv_out_of_memory(ctx);
    }
    kernel->module = module;
    kernel->table = table;
    kernel->entry = entry;
    kernel->entry_point = entry->entry_point ? entry->entry_point : table->name;
    kernel->max_threads = ctx->device.max_threads;
    const gpuspv_status status = set_up_kernel(ctx, kernel);
    if (status != GPUSPV_OK) {
        unload_kernel(ctx, kernel);
        return status;
    }
    kernel->next = ctx->kernels;
    *result = ctx->kernels = kernel;
    return GPUSPV_OK;
}

static gpuspv_status find_kernel(gpuspv_context *ctx, loaded_module *module, uint32_t index,
                                 loaded_kernel **kernel)
{
    const gpuspv_kernel *table = &module->table->kernels[index];
    *kernel = gpuspv_map_find(&ctx->loaded, module->table, table->name);
    if (*kernel) {
        return GPUSPV_OK;
    }
    TRY(load_entry(ctx, module, table, &module->variant->entries[index], kernel));
    const bool added = gpuspv_map_add(&ctx->loaded, module->table, table->name, *kernel);
    return added ? GPUSPV_OK : gpuspv_out_of_memory(ctx);
}

gpuspv_status gpuspv_load_specialized(gpuspv_context *ctx, loaded_kernel *kernel)
{
    if (kernel->specialized) {
        return GPUSPV_OK;
    }
    return load_entry(ctx, kernel->module, kernel->table, kernel->entry->specialized,
                      &kernel->specialized);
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
            return find_kernel(ctx, module, i, kernel);
        }
    }
    return REFUSE(ctx, "module %s has no kernel %s", table->name, name);
}

gpuspv_status gpuspv_prepare_module(gpuspv_context *ctx, const gpuspv_module *table)
{
    loaded_module *module;
    TRY(find_module(ctx, table, &module));
    for (uint32_t i = 0; i < table->kernel_count; i++) {
        loaded_kernel *kernel;
        TRY(find_kernel(ctx, module, i, &kernel));
        if (kernel->entry->specialized) { /* It is what the program's own launches run. */
            TRY(gpuspv_load_specialized(ctx, kernel));
            kernel = kernel->specialized;
        }
        if (ctx->backend->launcher->prepare) {
            TRY(ctx->backend->launcher->prepare(ctx, kernel));
        }
    }
    return GPUSPV_OK;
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
    gpuspv_free_fault_pages(ctx);
}

typedef struct variant_search {
    gpuspv_context *ctx;
    const char *name;
    const gpuspv_module *first, *differing;
    gpuspv_status status; /* of the first, as is the target */
    const char *target;
} variant_search;

/* Gives what follows `qualifier::`, or else the name as it is. */
static const char *unqualified(const char *name, const char *qualifier)
{
    const size_t length = qualifier ? strlen(qualifier) : 0;
    const bool has_it =
        length && !strncmp(name, qualifier, length) && !strncmp(name + length, "::", 2);
    return has_it ? name + length + 2 : name;
}

static void match_module(const gpuspv_module *table, void *user)
{
    variant_search *search = user;
    const char *in_library = unqualified(search->name, table->library);
    if (table == search->first ||
        (strcmp(search->name, table->name) && strcmp(in_library, table->name) &&
         strcmp(unqualified(in_library, table->source), table->name))) {
        return;
    }
    loaded_module *loaded;
    const gpuspv_status status = find_module(search->ctx, table, &loaded);
    const char *target = status == GPUSPV_OK ? loaded->variant->target : "";
    if (!search->first) {
        *search = (variant_search){search->ctx, search->name, table, NULL, status, target};
    } else if (strcmp(target, search->target) != 0) {
        search->differing = table;
    }
}

static gpuspv_status chosen_variant_unlocked(gpuspv_context *ctx, const char *module,
                                             const char **target)
{
    TRY(gpuspv_check_context(ctx));
    if (!module || !target) {
        return REFUSE(ctx, "gpuspv_chosen_variant: an argument is null");
    }
    variant_search search = {.ctx = ctx, .name = module};
    for (const loaded_module *each = ctx->modules; each; each = each->next) {
        match_module(each->table, &search);
    }
    ctx->program(match_module, &search);
    if (!search.first) {
        return REFUSE(ctx, "gpuspv_chosen_variant: this context knows no module %s", module);
    }
    if (search.differing) {
        const gpuspv_module *one = search.first, *other = search.differing;
        return REFUSE(ctx,
                      "gpuspv_chosen_variant: modules named %s run different variants; ask for "
                      "%s::%s::%s or %s::%s::%s",
                      module, one->library, one->source, one->name, other->library, other->source,
                      other->name);
    }
    TRY(search.status);
    *target = search.target;
    return GPUSPV_OK;
}

gpuspv_status gpuspv_chosen_variant(gpuspv_context *ctx, const char *module, const char **target)
{
    return LOCKED(ctx, chosen_variant_unlocked(ctx, module, target));
}
