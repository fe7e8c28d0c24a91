/* What a device offers, and whether that meets a variant's needs. */
#include "gpuspv_launch.h"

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

uint32_t gpuspv_subgroup_size(const gpuspv_device_info *device, const gpuspv_entry *entry,
                              uint64_t threads)
{
    const uint64_t lanes = MIN_OF(entry->min_subgroup_size, threads);
    const uint32_t usual = entry->subgroup_size ? entry->subgroup_size : device->subgroup_size;
    if (usual >= lanes) {
        return usual;
    }
    for (uint32_t size = 1; size && !entry->subgroup_size; size *= 2) {
        if (size >= lanes && (size & device->subgroup_sizes)) {
            return size;
        }
    }
    return 0;
}

uint32_t gpuspv_row_unit(const gpuspv_device_info *device, const gpuspv_entry *entry,
                         uint64_t threads)
{
    return entry->has_matrices ? MAX_OF(gpuspv_subgroup_size(device, entry, threads), 1) : 1;
}

static bool is_bound_earlier(const gpuspv_entry *entry, const gpuspv_param *param)
{
    for (const gpuspv_param *other = param; other != entry->params;) {
        other--;
        if (IS_NUMBER(other) && other->set == param->set && other->binding == param->binding) {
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
        if (vulkan && !IS_WORKGROUP(param) && param->set < GPUSPV_SPECIALIZED) {
            sets = MAX_OF(sets, param->set + 1);
            buffers += IS_BUFFER(param) || !is_bound_earlier(entry, param);
        } else {
            buffers += IS_BUFFER(param);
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
    const uint64_t threads = BLOCK_THREADS(block);
    if (block[0] > most[0] || block[1] > most[1] || block[2] > most[2] ||
        threads > device->max_threads) {
        LACK(lacks,
             "a workgroup size of %" PRIu32 "x%" PRIu32 "x%" PRIu32 " for %s (the limit is %" PRIu32
             "x%" PRIu32 "x%" PRIu32 ", and %" PRIu32 " threads)",
             block[0], block[1], block[2], kernel, most[0], most[1], most[2], device->max_threads);
    }
    if (entry->workgroup_memory > device->max_workgroup_memory) {
        LACK(lacks, "%" PRIu64 " bytes of workgroup memory for %s (the limit is %" PRIu32 ")",
             entry->workgroup_memory, kernel, device->max_workgroup_memory);
    }
    if (entry->private_memory > device->max_private_memory) {
        LACK(lacks, "%" PRIu64 " bytes of private memory for %s (the limit is %" PRIu64 ")",
             entry->private_memory, kernel, device->max_private_memory);
    }
    if ((entry->subgroup_size & device->subgroup_sizes) != entry->subgroup_size) {
        LACK(lacks, "a subgroup size of %" PRIu32 " for %s", entry->subgroup_size, kernel);
    }
    /* OpenCL tells a subgroup's size only for a kernel that it has built. */
    if (device->api == GPUSPV_API_VULKAN && entry->min_subgroup_size && threads &&
        !gpuspv_subgroup_size(device, entry, threads)) {
        LACK(lacks, "subgroups of at least %" PRIu64 " lanes for %s",
             MIN_OF(entry->min_subgroup_size, threads), kernel);
    }
    if (block[0] % gpuspv_row_unit(device, entry, threads) != 0) {
        LACK(lacks, "a subgroup size that divides %" PRIu32 " for the matrices of %s", block[0],
             kernel);
    }
    check_bindings(device, kernel, entry, lacks);
}

/* Returns the next of the words that `+` joins, or NULL. */
static const char *next_word(const char *word)
{
    const char *plus = strchr(word, '+');
    return plus ? plus + 1 : NULL;
}

static bool has_words_of(const char *name, const char *other)
{
    for (const char *wanted = other; wanted; wanted = next_word(wanted)) {
        const size_t length = strcspn(wanted, "+");
        const char *word = name;
        while (word && (strcspn(word, "+") != length || memcmp(word, wanted, length) != 0)) {
            word = next_word(word);
        }
        if (!word) {
            return false;
        }
    }
    return true;
}

/* A variant's name has its capabilities sorted; the user may have written them in any order. */
bool gpuspv_allows(const char *asked, const gpuspv_variant *variant)
{
    return !asked || (has_words_of(asked, variant->target) && has_words_of(variant->target, asked));
}

bool gpuspv_suits(const gpuspv_context *ctx, const gpuspv_device_info *device,
                  const gpuspv_module *module, const gpuspv_variant *variant, char *lacks)
{
    lacks[0] = '\0';
    /* A `.spv` source has only its own variant, which goes with any other module's. */
    if (!IS_FOREIGN(variant) && !gpuspv_allows(ctx->variant, variant)) {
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
        if (!gpuspv_lists(device->offers, need) &&
            !gpuspv_lists(ctx->backend->launcher->unreported, need)) {
            LACK(lacks, "%s", need);
        }
    }
    for (uint32_t i = 0; i < variant->table_count; i++) {
        const uint64_t bytes = (uint64_t)variant->tables[i].word_count * sizeof(uint32_t);
        if (bytes > device->max_memref) {
            LACK(lacks, "a constant table of %" PRIu64 " bytes (the limit is %" PRIu64 ")", bytes,
                 device->max_memref);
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
        if (gpuspv_suits(ctx, device, module, &module->variants[i], lacks)) {
            return true;
        }
    }
    return false;
}
