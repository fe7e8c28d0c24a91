/* Options, and the environment variables that stand in for them. */
#include "gpuspv_internal.h"

static const char *text_option(const char *given, const char *variable)
{
    const char *text = given ? given : getenv(variable);
    return text && text[0] ? text : NULL;
}

static bool flag_option(bool given, const char *variable)
{
    const char *text = text_option(NULL, variable);
    return given || (text && strcmp(text, "0") != 0);
}

gpuspv_status gpuspv_resolve_options(const gpuspv_options *given, gpuspv_options *options)
{
    *options = given ? *given : (gpuspv_options){.api = GPUSPV_API_ANY};
    options->device = text_option(options->device, "GPUSPV_DEVICE");
    options->variant = text_option(options->variant, "GPUSPV_VARIANT");
    options->cache = text_option(options->cache, "GPUSPV_CACHE");
    options->staging = flag_option(options->staging, "GPUSPV_STAGING");
    options->verbose = flag_option(options->verbose, "GPUSPV_VERBOSE");
    options->profile = text_option(options->profile, "GPUSPV_PROFILE");

    const char *api = text_option(NULL, "GPUSPV_API");
    if (options->api != GPUSPV_API_ANY || !api || strcmp(api, "any") == 0) {
        return GPUSPV_OK;
    }
    if (strcmp(api, "vulkan") == 0) {
        options->api = GPUSPV_API_VULKAN;
    } else if (strcmp(api, "opencl") == 0) {
        options->api = GPUSPV_API_OPENCL;
    } else {
        return REFUSE(NULL, "GPUSPV_API is '%s'; it must be vulkan, opencl or any", api);
    }
    return GPUSPV_OK;
}
