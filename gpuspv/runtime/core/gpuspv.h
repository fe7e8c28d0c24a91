/* The gpuspv runtime: devices, buffers and errors. Each generated header includes this one.
 *
 * Calls on a context take effect in call order. A context is for one thread at a time;
 * separate contexts are independent. */
#ifndef GPUSPV_H
#define GPUSPV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks what a shared library exports. Define it as nothing to follow the compiler's default. */
#ifndef GPUSPV_EXPORT
#if defined(_WIN32) || defined(__CYGWIN__)
#define GPUSPV_EXPORT __declspec(dllexport)
#elif defined(__GNUC__)
#define GPUSPV_EXPORT __attribute__((visibility("default")))
#else
#define GPUSPV_EXPORT
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpuspv_context gpuspv_context;
typedef struct gpuspv_buffer gpuspv_buffer;

typedef enum gpuspv_status {
    GPUSPV_OK = 0,
    GPUSPV_ERROR_ARGUMENT,    /* refused before anything was submitted */
    GPUSPV_ERROR_MEMORY,      /* of the host or of the device */
    GPUSPV_ERROR_NO_DEVICE,   /* no loader, no driver, or no device that matches */
    GPUSPV_ERROR_UNSUPPORTED, /* the device can run no variant of the module */
    GPUSPV_ERROR_UNKNOWN_KEY, /* no function is registered for a RAL key */
    GPUSPV_ERROR_DEVICE,      /* the driver failed, or earlier work did */
    GPUSPV_ERROR_PROGRAM      /* a host function failed an assertion or misused memory */
} gpuspv_status;

typedef enum gpuspv_api {
    GPUSPV_API_ANY = 0,
    GPUSPV_API_VULKAN,
    GPUSPV_API_OPENCL
} gpuspv_api;

/* A grid in workgroups, or a block in threads. */
typedef struct gpuspv_dim3 {
    int64_t x, y, z;
} gpuspv_dim3;

/* ---- Contexts ---- */

/* A member left at zero is taken from the environment variable named beside it. */
typedef struct gpuspv_options {
    gpuspv_api api;      /* GPUSPV_API: "vulkan" or "opencl" */
    const char *device;  /* GPUSPV_DEVICE: a device's index, or part of its name */
    const char *variant; /* GPUSPV_VARIANT: run only the variants of this target */
    const char *cache;   /* GPUSPV_CACHE: a folder that keeps compiled pipelines between runs */
    bool staging;        /* GPUSPV_STAGING=1: stage transfers even where memory is unified */
    bool verbose;        /* GPUSPV_VERBOSE=1: report devices and choices on stderr */
    const char *profile; /* GPUSPV_PROFILE: "1" for a table on stderr, or FILE.json for a trace */
} gpuspv_options;

/* Opens the best device. On failure `*ctx` is null, and gpuspv_error(NULL) says why. */
GPUSPV_EXPORT gpuspv_status gpuspv_open(gpuspv_api api, gpuspv_context **ctx);
GPUSPV_EXPORT gpuspv_status gpuspv_open_with(const gpuspv_options *options, gpuspv_context **ctx);

/* Waits, then frees the context and the buffers it still has. Null is allowed. */
GPUSPV_EXPORT void gpuspv_close(gpuspv_context *ctx);

/* The message of the context's latest failure; for null, of this thread's latest failure
 * without a context. Valid until the next call. */
GPUSPV_EXPORT const char *gpuspv_error(const gpuspv_context *ctx);

/* Starts the queued work. */
GPUSPV_EXPORT gpuspv_status gpuspv_flush(gpuspv_context *ctx);

/* Waits for the queued work, and reports a failure of any of it. */
GPUSPV_EXPORT gpuspv_status gpuspv_wait(gpuspv_context *ctx);

/* ---- Buffers ---- */

/* The contents start undefined. A size of zero is allowed. */
GPUSPV_EXPORT gpuspv_status gpuspv_alloc(gpuspv_context *ctx, size_t bytes, gpuspv_buffer **buffer);

/* Gives a buffer that is part of another, at any offset. Free it like any buffer. */
GPUSPV_EXPORT gpuspv_status gpuspv_view(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                        size_t bytes, gpuspv_buffer **view);

/* Views, and work that is still queued, keep the memory alive. A null buffer is allowed. */
GPUSPV_EXPORT gpuspv_status gpuspv_free(gpuspv_context *ctx, gpuspv_buffer *buffer);

GPUSPV_EXPORT size_t gpuspv_size(const gpuspv_buffer *buffer);

/* `host` may be reused as soon as the call returns. */
GPUSPV_EXPORT gpuspv_status gpuspv_write(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                         const void *host, size_t bytes);

/* Waits for earlier work. */
GPUSPV_EXPORT gpuspv_status gpuspv_read(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                        void *host, size_t bytes);

/* Copies on the device. The ranges may overlap. */
GPUSPV_EXPORT gpuspv_status gpuspv_copy(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                                        gpuspv_buffer *from, size_t from_offset, size_t bytes);

/* Repeats a pattern over `bytes`, which is a multiple of `pattern_bytes`. */
GPUSPV_EXPORT gpuspv_status gpuspv_fill(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                                        size_t bytes, const void *pattern, size_t pattern_bytes);

/* ---- Timing ---- */

/* Times, on the device's own clock, the work queued between these two calls. Stopping waits. */
GPUSPV_EXPORT gpuspv_status gpuspv_start_timer(gpuspv_context *ctx);
GPUSPV_EXPORT gpuspv_status gpuspv_stop_timer(gpuspv_context *ctx, double *seconds);

/* ---- Devices and variants ---- */

/* In order of preference. */
typedef enum gpuspv_device_kind {
    GPUSPV_DEVICE_DISCRETE_GPU,
    GPUSPV_DEVICE_INTEGRATED_GPU,
    GPUSPV_DEVICE_OTHER,
    GPUSPV_DEVICE_CPU
} gpuspv_device_kind;

typedef struct gpuspv_device_info {
    gpuspv_api api;
    gpuspv_device_kind kind;
    uint32_t index; /* among the devices of its API */
    char name[256];
    uint32_t spirv_version; /* as in a module's header, so 0x10300 is 1.3; 0 if it takes none */
    char offers[8192];      /* capabilities, extensions and features, each followed by a space */
    uint32_t max_grid[3];
    uint32_t max_block[3];
    uint32_t max_threads; /* in a block */
    uint32_t max_workgroup_memory;
    uint32_t max_buffers; /* of one kernel */
    uint32_t max_sets;
    uint32_t subgroup_size;  /* when a kernel asks for none; 0 if unknown */
    uint32_t subgroup_sizes; /* those a kernel can ask for, ORed together */
    uint64_t max_allocation;
    uint64_t max_memref;         /* the bytes of a buffer that a kernel can reach */
    uint64_t max_private_memory; /* the bytes of one thread's arrays; UINT64_MAX if unknown */
} gpuspv_device_info;

typedef void gpuspv_device_visitor(const gpuspv_device_info *device, void *user);

/* Calls `visit` for each device. If there is none, gpuspv_error(NULL) says what is missing. */
GPUSPV_EXPORT gpuspv_status gpuspv_list_devices(gpuspv_api api, gpuspv_device_visitor *visit,
                                                void *user);

/* Calls `visit` for the device that these options, which may be null, would open in a program
 * without modules. */
GPUSPV_EXPORT gpuspv_status gpuspv_best_device(const gpuspv_options *options,
                                               gpuspv_device_visitor *visit, void *user);

GPUSPV_EXPORT const gpuspv_device_info *gpuspv_device(const gpuspv_context *ctx);

/* Gives the name of the target whose variant of a `gpu.module` this context runs. Where modules
 * share a name, `module` may be "library::module" or "library::file.mlir::module". */
GPUSPV_EXPORT gpuspv_status gpuspv_chosen_variant(gpuspv_context *ctx, const char *module,
                                                  const char **target);

/* Compiles the program's kernels now, so that their first launches are quick. */
#define gpuspv_prepare(ctx) gpuspv_prepare_program(GPUSPV_PROGRAM, ctx)

/* ---- The RAL ABI ---- */

#define GPUSPV_LAUNCH_KEY \
    "ral_kernel_launch___cpu___pvoid_pvoid_pvoid_i64_i64_i64_i64_i64_i64_i32_i32_ppvoid___void"

/* Each of `args` points at its value: the context, the flattened inputs, then the results. */
typedef gpuspv_status gpuspv_ral_function(gpuspv_context *ctx, void **args, void *user);

/* Calls the function registered for `key`, a static string: it is recognised by its address. */
GPUSPV_EXPORT void disc_ral_call(void *ctx, const char *key, void **args);

/* The status of the context's latest disc_ral_call. */
GPUSPV_EXPORT gpuspv_status gpuspv_ral_status(const gpuspv_context *ctx);

/* Registers a function for a key, which is copied; GPUSPV_LAUNCH_KEY replaces the launch.
 * A null function undoes that. */
GPUSPV_EXPORT gpuspv_status gpuspv_register(gpuspv_context *ctx, const char *key,
                                            gpuspv_ral_function *function, void *user);

/* The built-in function for GPUSPV_LAUNCH_KEY, which a replacement can forward to. */
GPUSPV_EXPORT gpuspv_status gpuspv_ral_launch(gpuspv_context *ctx, void **args, void *user);

/* Sets the message that gpuspv_error gives, formatted as by printf, and returns `status`. */
GPUSPV_EXPORT gpuspv_status gpuspv_fail(gpuspv_context *ctx, gpuspv_status status,
                                        const char *format, ...);

/* ---- What the program holds ----
 *
 * Standard C cannot run code before main, so libraries cannot announce themselves. Instead each
 * generated header redefines GPUSPV_PROGRAM as a function that visits its own modules and those
 * of the headers before it, and gpuspv_open and gpuspv_prepare pass that function on. */

typedef struct gpuspv_module gpuspv_module;
typedef void gpuspv_module_visitor(const gpuspv_module *module, void *user);
typedef void gpuspv_program(gpuspv_module_visitor *visit, void *user);

GPUSPV_EXPORT void gpuspv_no_modules(gpuspv_module_visitor *visit, void *user);
GPUSPV_EXPORT gpuspv_status gpuspv_open_program(gpuspv_program *program, gpuspv_api api,
                                                gpuspv_context **ctx);
GPUSPV_EXPORT gpuspv_status gpuspv_open_program_with(gpuspv_program *program,
                                                     const gpuspv_options *options,
                                                     gpuspv_context **ctx);
GPUSPV_EXPORT gpuspv_status gpuspv_prepare_program(gpuspv_program *program, gpuspv_context *ctx);

#define GPUSPV_PROGRAM gpuspv_no_modules
#define gpuspv_open(...) gpuspv_open_program(GPUSPV_PROGRAM, __VA_ARGS__)
#define gpuspv_open_with(...) gpuspv_open_program_with(GPUSPV_PROGRAM, __VA_ARGS__)

#ifdef __cplusplus
}
#endif

#endif
