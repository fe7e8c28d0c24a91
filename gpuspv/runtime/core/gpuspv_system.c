/* All that the runtime needs beyond standard C. */
#include "gpuspv_internal.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <direct.h>
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#endif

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

#ifdef _WIN32

gpuspv_status gpuspv_open_loader(gpuspv_context *ctx, void **library)
{
    const char *file = loader_files[ctx->backend->api];
    /* Not from the working folder, where anyone may have left a file of that name. */
    *library = LoadLibraryExA(file, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    if (!*library) {
        return gpuspv_fail(ctx, GPUSPV_ERROR_NO_DEVICE, "cannot open the loader %s (error %lu)",
                           file, GetLastError());
    }
    return GPUSPV_OK;
}

any_function *gpuspv_symbol(void *library, const char *name)
{
    return (any_function *)GetProcAddress(library, name);
}

void gpuspv_make_folder(const char *path)
{
    (void)_mkdir(path);
}

static SRWLOCK discovery = SRWLOCK_INIT;

void gpuspv_lock_discovery(void)
{
    AcquireSRWLockExclusive(&discovery);
}

void gpuspv_unlock_discovery(void)
{
    ReleaseSRWLockExclusive(&discovery);
}

#else

gpuspv_status gpuspv_open_loader(gpuspv_context *ctx, void **library)
{
    const char *file = loader_files[ctx->backend->api];
    *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!*library) {
        const char *cause = dlerror();
        return gpuspv_fail(ctx, GPUSPV_ERROR_NO_DEVICE, "cannot open the loader %s (%s)", file,
                           cause ? cause : "no reason given");
    }
    return GPUSPV_OK;
}

any_function *gpuspv_symbol(void *library, const char *name)
{
    /* ISO C has no cast from an object pointer to a function pointer. */
    const union {
        void *object;
        any_function *function;
    } symbol = {dlsym(library, name)};
    return symbol.function;
}

void gpuspv_make_folder(const char *path)
{
    (void)mkdir(path, 0700);
}

static pthread_mutex_t discovery = PTHREAD_MUTEX_INITIALIZER;

void gpuspv_lock_discovery(void)
{
    pthread_mutex_lock(&discovery);
}

void gpuspv_unlock_discovery(void)
{
    pthread_mutex_unlock(&discovery);
}

#endif
