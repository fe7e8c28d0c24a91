/* Drivers as the process holds them: finding a loader, starting up, and what fork() leaves. */
#include "gpuspv_internal.h"

#include <stdio.h>

static const char *const loader_files[] = {
#if defined(_WIN32)
    [GPUSPV_API_VULKAN] = "vulkan-1.dll",
    [GPUSPV_API_OPENCL] = "OpenCL.dll",
#elif defined(__APPLE__)
    [GPUSPV_API_VULKAN] = "libvulkan.1.dylib",
    [GPUSPV_API_OPENCL] = "libOpenCL.1.dylib",
#elif defined(__ANDROID__)
    [GPUSPV_API_VULKAN] = "libvulkan.so",
    [GPUSPV_API_OPENCL] = "libOpenCL.so",
#else
    [GPUSPV_API_VULKAN] = "libvulkan.so.1",
    [GPUSPV_API_OPENCL] = "libOpenCL.so.1",
#endif
};

#ifdef __APPLE__
/* macOS does not search where an app bundle, the Vulkan SDK, Homebrew or MacPorts put a loader. */
static void *open_installed(const char *file)
{
    const char *const places[][2] = {
        {"@executable_path/..", "Frameworks"},
        {getenv("VULKAN_SDK"), "lib"},
        {"/usr/local", "lib"},
        {"/opt/homebrew", "lib"},
        {"/opt/local", "lib"},
    };
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !library; i++) {
        char path[FILENAME_MAX];
        if (places[i][0] && places[i][0][0]) {
            snprintf(path, sizeof path, "%s/%s/%s", places[i][0], places[i][1], file);
            library = gpuspv_open_library(path, NULL, 0);
        }
    }
    return library;
}
#endif

gpuspv_status gpuspv_open_loader(gpuspv_context *ctx, void **library)
{
    char reason[1024];
    const char *file = loader_files[ctx->backend->api];
    *library = gpuspv_open_library(file, reason, sizeof reason);
#ifdef __APPLE__
    *library = *library ? *library : open_installed(file);
    if (!*library && ctx->backend->api == GPUSPV_API_VULKAN) {
        *library = open_installed("libMoltenVK.dylib"); /* It also works without a loader. */
    }
#endif
    if (!*library) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_NO_DEVICE, "cannot open the loader %s (%s)", file,
                           reason);
    }
    return GPUSPV_OK;
}

/* ---- fork() ----
 *
 * A child has a driver's state but not its threads, and shares the parent's hold on the device.
 * Any call on that driver could hang, or free what the parent is using. */

static unsigned fork_count;

static struct {
    size_t users;
    bool inherited;
} drivers[COUNT_OF(loader_files)];

static void note_fork(void)
{
    fork_count++;
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        drivers[i].inherited = drivers[i].users > 0;
    }
}

void gpuspv_retain_driver(gpuspv_context *ctx)
{
    static bool watching;
    gpuspv_lock();
    if (!watching) {
        gpuspv_watch_forks(note_fork);
        watching = true;
    }
    drivers[ctx->backend->api].users++;
    ctx->fork_count = fork_count;
    ctx->forks_so_far = &fork_count;
    gpuspv_unlock();
}

/* A Vulkan driver ends with its last instance. OpenCL has no call that ends one. */
void gpuspv_release_driver(gpuspv_context *ctx)
{
    gpuspv_lock();
    drivers[ctx->backend->api].users -= ctx->backend->api == GPUSPV_API_VULKAN;
    gpuspv_unlock();
}

bool gpuspv_is_inherited(const gpuspv_context *ctx)
{
    return ctx->forks_so_far && ctx->fork_count != *ctx->forks_so_far;
}

gpuspv_status gpuspv_refuse_inherited(gpuspv_context *ctx, gpuspv_status status)
{
    return gpuspv_fail(ctx, status,
                       "the driver was started before fork(), so it cannot work in this process: "
                       "fork before opening a device, or start the child with exec");
}

/* ---- Starting up ---- */

/* The lock is held because a driver that is starting up for one thread may tell another that it
 * has no devices. */
gpuspv_status gpuspv_start_driver(gpuspv_context *ctx, gpuspv_status (*step)(gpuspv_context *ctx))
{
    if (drivers[ctx->backend->api].inherited) {
        return gpuspv_refuse_inherited(ctx, GPUSPV_ERROR_NO_DEVICE);
    }
    gpuspv_lock();
    const size_t usual_stack = gpuspv_enlarge_thread_stacks();
    const gpuspv_status status = step(ctx);
    gpuspv_restore_thread_stacks(usual_stack);
    gpuspv_separate_llvms();
    gpuspv_unlock();
    return status;
}
