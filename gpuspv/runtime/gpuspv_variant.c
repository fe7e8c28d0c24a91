/* Choosing each module's variant, and loading modules and kernels on first use. */
#include "gpuspv_internal.h"

#include <stdio.h>

/* Adds to the list of what a variant lacks. */
#define LACK(lacks, ...)                                                \
    (gpuspv_append(lacks, MESSAGE_BYTES, "%s", (lacks)[0] ? ", " : ""), \
     gpuspv_append(lacks, MESSAGE_BYTES, __VA_ARGS__))

const char *gpuspv_api_name(gpuspv_api api)
{
    return api == GPUSPV_API_VULKAN ? "Vulkan" : "OpenCL";
}

static bool lists_span(const char *list, const char *word, size_t length)
{
    while (*list) {
        const size_t listed = strcspn(list, " ");
        if (listed == length && memcmp(list, word, length) == 0) {
            return true;
        }
        list += listed + (list[listed] != '\0');
    }
    return false;
}

bool gpuspv_lists(const char *list, const char *word)
{
    return lists_span(list, word, strlen(word));
}

void gpuspv_offer(gpuspv_device_info *device, const char *names)
{
    while (*names) {
        const size_t length = strcspn(names, " ");
        const bool fits = strlen(device->offers) + length + 2 <= sizeof device->offers;
        if (fits && length && !lists_span(device->offers, names, length)) {
            gpuspv_append(device->offers, sizeof device->offers, "%.*s ", (int)length, names);
        }
        names += length + (names[length] != '\0');
    }
}

uint32_t gpuspv_row_unit(const gpuspv_device_info *device, const gpuspv_entry *entry)
{
    const uint32_t size = entry->subgroup_size ? entry->subgroup_size : device->subgroup_size;
    return entry->has_matrices && size ? size : 1;
}

static bool is_bound_earlier(const gpuspv_entry *entry, const gpuspv_param *param)
{
    for (const gpuspv_param *other = param; other != entry->params;) {
        other--;
        if (other->role <= GPUSPV_ROLE_EXTENT && other->set == param->set &&
            other->binding == param->binding) {
            return true;
        }
    }
    return false;
}

static void check_bindings(const gpuspv_device_info *device, const char *kernel,
                           const gpuspv_entry *entry, char *lacks)
{
    const bool vulkan = device->api == GPUSPV_API_VULKAN;
    uint32_t buffers = 0, sets = 0;
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const gpuspv_param *param = &entry->params[i];
        if (vulkan && param->role <= GPUSPV_ROLE_EXTENT && param->set != GPUSPV_PUSH) {
            sets = MAX_OF(sets, param->set + 1);
            buffers += param->role == GPUSPV_ROLE_BUFFER || !is_bound_earlier(entry, param);
        } else {
            buffers += param->role == GPUSPV_ROLE_BUFFER;
        }
    }
    if (buffers > device->max_buffers) {
        LACK(lacks, "%" PRIu32 " buffers for %s (the limit is %" PRIu32 ")", buffers, kernel,
             device->max_buffers);
    }
    if (sets > device->max_sets) {
        LACK(lacks, "%" PRIu32 " descriptor sets for %s (the limit is %" PRIu32 ")", sets, kernel,
             device->max_sets);
    }
}

static void check_limits(const gpuspv_device_info *device, const char *kernel,
                         const gpuspv_entry *entry, char *lacks)
{
    const uint32_t *block = entry->block, *most = device->max_block;
    if (block[0] > most[0] || block[1] > most[1] || block[2] > most[2] ||
        (uint64_t)block[0] * block[1] * block[2] > device->max_threads) {
        LACK(lacks,
             "a workgroup size of %" PRIu32 "x%" PRIu32 "x%" PRIu32 " for %s (the limit is %" PRIu32
             "x%" PRIu32 "x%" PRIu32 ", and %" PRIu32 " threads)",
             block[0], block[1], block[2], kernel, most[0], most[1], most[2], device->max_threads);
    }
    if (entry->workgroup_memory > device->max_workgroup_memory) {
        LACK(lacks, "%" PRIu64 " bytes of workgroup memory for %s (the limit is %" PRIu32 ")",
             entry->workgroup_memory, kernel, device->max_workgroup_memory);
    }
    if ((entry->subgroup_size & device->subgroup_sizes) != entry->subgroup_size) {
        LACK(lacks, "a subgroup size of %" PRIu32 " for %s", entry->subgroup_size, kernel);
    }
    if (block[0] % gpuspv_row_unit(device, entry) != 0) {
        LACK(lacks, "a subgroup size that divides %" PRIu32 " for the matrices of %s", block[0],
             kernel);
    }
    check_bindings(device, kernel, entry, lacks);
}

/* Returns whether the variant suits the device, and otherwise says why not in `lacks`. */
static bool suits(const gpuspv_context *ctx, const gpuspv_device_info *device,
                  const gpuspv_module *module, const gpuspv_variant *variant, char *lacks)
{
    lacks[0] = '\0';
    if (ctx->variant && strcmp(ctx->variant, variant->target) != 0) {
        LACK(lacks, "to be the variant asked for, which is '%s'", ctx->variant);
        return false;
    }
    if (variant->api != device->api) {
        LACK(lacks, "%s", gpuspv_api_name(variant->api));
        return false;
    }
    const uint32_t version = variant->words[1];
    if (version > device->spirv_version) {
        LACK(lacks, "SPIR-V %" PRIu32 ".%" PRIu32, version >> 16, (version >> 8) & 0xff);
    }
    for (uint32_t i = 0; i < variant->need_count; i++) {
        const char *need = variant->needs[i];
        if (!gpuspv_lists(device->offers, need) && !gpuspv_lists(ctx->backend->unreported, need)) {
            LACK(lacks, "%s", need);
        }
    }
    for (uint32_t i = 0; i < module->kernel_count; i++) {
        check_limits(device, module->kernels[i].name, &variant->entries[i], lacks);
    }
    return !lacks[0];
}

bool gpuspv_can_run(const gpuspv_context *ctx, const gpuspv_device_info *device,
                    const gpuspv_module *module)
{
    char lacks[MESSAGE_BYTES];
    for (uint32_t i = 0; i < module->variant_count; i++) {
        if (suits(ctx, device, module, &module->variants[i], lacks)) {
            return true;
        }
    }
    return false;
}

static void unload_module(gpuspv_context *ctx, loaded_module *module)
{
    ctx->backend->unload_module(ctx, module);
    free(module);
}

static void unload_kernel(gpuspv_context *ctx, loaded_kernel *kernel)
{
    ctx->backend->unload_kernel(ctx, kernel);
    free(kernel->values);
    free(kernel);
}

static gpuspv_status load_variant(gpuspv_context *ctx, const gpuspv_module *table,
                                  const gpuspv_variant *variant, loaded_module **result)
{
    loaded_module *module = calloc(1, ctx->backend->module_bytes);
    if (!module) {
        return gpuspv_out_of_memory(ctx);
    }
    *module = (loaded_module){table, variant, ctx->modules};
    gpuspv_status status = ctx->backend->load_module(ctx, module);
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
        if (!suits(ctx, &ctx->device, table, variant, lacks)) {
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
    return gpuspv_fail(ctx, GPUSPV_ERROR_UNSUPPORTED,
                       "the %s device %s can run no variant of module %s:%s",
                       gpuspv_api_name(ctx->device.api), ctx->device.name, table->name, reasons);
}

static gpuspv_status load_kernel(gpuspv_context *ctx, loaded_module *module, uint32_t index,
                                 loaded_kernel **result)
{
    loaded_kernel *kernel = calloc(1, ctx->backend->kernel_bytes);
    if (!kernel) {
        return gpuspv_out_of_memory(ctx);
    }
    kernel->module = module;
    kernel->table = &module->table->kernels[index];
    kernel->entry = &module->variant->entries[index];
    kernel->max_threads = ctx->device.max_threads;
    kernel->values = calloc(kernel->entry->param_count + 1, sizeof *kernel->values);
    gpuspv_status status =
        kernel->values ? ctx->backend->load_kernel(ctx, kernel) : gpuspv_out_of_memory(ctx);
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
