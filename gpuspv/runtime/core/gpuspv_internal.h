/* What the runtime's own files share. Each of them includes this header first. */
#ifndef GPUSPV_INTERNAL_H
#define GPUSPV_INTERNAL_H

#ifndef _CRT_SECURE_NO_WARNINGS
#define _CRT_SECURE_NO_WARNINGS /* MSVC would otherwise object to getenv and fopen. */
#endif

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gpuspv_glue.h"

/* A shared library does not export what is declared between these. On Windows it never would. */
#if defined(__GNUC__) && !defined(_WIN32) && !defined(__CYGWIN__)
#define BEGIN_HIDDEN _Pragma("GCC visibility push(hidden)")
#define END_HIDDEN _Pragma("GCC visibility pop")
#else
#define BEGIN_HIDDEN
#define END_HIDDEN
#endif

BEGIN_HIDDEN

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define ROUND_UP(value, unit) (((value) + (unit) - 1) / (unit) * (unit))

/* Returns from the calling function unless `call` succeeds. */
#define TRY(call)                           \
    do {                                    \
        const gpuspv_status tried = (call); \
        if (tried != GPUSPV_OK) {           \
            return tried;                   \
        }                                   \
    } while (0)

#ifdef _MSC_VER /* It has C11's keyword only under /std:c11. */
#define THREAD_LOCAL __declspec(thread)
#else
#define THREAD_LOCAL _Thread_local
#endif

#define REFUSE(ctx, ...) gpuspv_fail(ctx, GPUSPV_ERROR_ARGUMENT, __VA_ARGS__)

enum {
    MESSAGE_BYTES = 4096,
    /* Up to this size, copying a write aside costs less than waiting for earlier work. */
    SMALL_WRITE_BYTES = 64 << 10,
    /* Beyond this much freed memory that queued work holds, an allocation waits for that work. */
    MOST_FREED_BYTES = 256 << 20
};

/* ---- Containers: gpuspv_map.c ---- */

/* A hash table keyed on a pair of addresses. */
typedef struct address_entry {
    const void *first, *second;
    void *value; /* null in an empty entry */
} address_entry;

typedef struct address_map {
    address_entry *entries;
    size_t count, capacity;
} address_map;

void *gpuspv_map_find(const address_map *map, const void *first, const void *second);
/* Adds a key that is not there yet. Returns false if memory ran out. */
bool gpuspv_map_add(address_map *map, const void *first, const void *second, void *value);
/* Removes a key that is there. */
void gpuspv_map_remove(address_map *map, const void *first, const void *second);
void gpuspv_map_free(address_map *map);

/* Makes room for `count` items in the array that `array` points to. False if memory ran out. */
bool gpuspv_reserve(void *array, size_t *capacity, size_t count, size_t item_bytes);

/* ---- Objects. A back end extends each by making it the first member of its own. ---- */

/* An allocation, or a view of part of one. A back end sees only allocations. */
struct gpuspv_buffer {
    size_t bytes;
    gpuspv_buffer *root; /* the allocation, which is its own root */
    size_t offset;       /* in bytes, from the start of the root */
    size_t handle_count; /* of a root: itself and its views, until each is freed */
    /* Of a root: which of the driver's buffers it lies in, and where. Roots that wrap the
     * application's buffers can overlap. */
    uint64_t storage, start;
    void *sub_buffer; /* of a view: the driver's object for it, once the application has asked */
};

/* When some commands ran, in nanoseconds on the device's clock. The back end fills it in, by the
 * time that a wait returns. */
typedef struct interval {
    uint64_t start, end;
} interval;

/* A back end gets arguments that were checked, and objects that start zeroed. `stop` also takes
 * an object whose set-up failed half way. */
typedef struct backend {
    gpuspv_api api;
    size_t context_bytes, buffer_bytes;
    const struct launcher *launcher;

    gpuspv_status (*connect)(gpuspv_context *ctx); /* sets `device_count` */
    gpuspv_status (*describe)(gpuspv_context *ctx, gpuspv_device_info *device);
    gpuspv_status (*start)(gpuspv_context *ctx);
    void (*drain)(gpuspv_context *ctx); /* lets all work end, even after a failure */
    void (*stop)(gpuspv_context *ctx);

    gpuspv_status (*alloc)(gpuspv_context *ctx, gpuspv_buffer *buffer);
    void (*release)(gpuspv_context *ctx, gpuspv_buffer *buffer); /* also frees `buffer` */
    gpuspv_status (*write)(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset,
                           const void *host, size_t bytes);
    gpuspv_status (*read)(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset, void *host,
                          size_t bytes);
    gpuspv_status (*copy)(gpuspv_context *ctx, gpuspv_buffer *to, size_t to_offset,
                          gpuspv_buffer *from, size_t from_offset, size_t bytes);
    /* The offset and the size are multiples of 4. */
    gpuspv_status (*fill)(gpuspv_context *ctx, gpuspv_buffer *buffer, size_t offset, size_t bytes,
                          uint32_t word);
    void (*release_sub_buffer)(gpuspv_context *ctx, void *sub_buffer);

    gpuspv_status (*flush)(gpuspv_context *ctx);
    gpuspv_status (*wait)(gpuspv_context *ctx);
    /* Gives GPUSPV_ERROR_UNSUPPORTED if the queue has no timestamps. It may wait. */
    gpuspv_status (*enable_timing)(gpuspv_context *ctx);
    /* Times the commands in between, which may be none. Intervals do not nest, and stay out of
     * recordings. An interval that has begun is always ended. */
    gpuspv_status (*begin_interval)(gpuspv_context *ctx, interval *time);
    gpuspv_status (*end_interval)(gpuspv_context *ctx, interval *time);
    /* Sends commands to the open recording, or to the queue. Null if the API has no recordings. */
    gpuspv_status (*set_recording)(gpuspv_context *ctx, bool recording);
} backend;

extern const backend gpuspv_vulkan_backend, gpuspv_opencl_backend;

typedef struct ral_entry {
    gpuspv_ral_function *function;
    void *user;
    struct ral_entry *next;
    char key[];
} ral_entry;

struct gpuspv_context {
    const backend *backend;
    gpuspv_program *program;
    bool was_chosen;       /* by gpuspv_open, and not by an application that has its own device */
    char *variant, *cache; /* copies of the options */
    bool staging, verbose;
    uint64_t cached_bytes; /* stored since the cache was last pruned */
    unsigned fork_count; /* how many forks lay between the first process and the one that made it */
    const unsigned *forks_so_far; /* another shared library's copy of the runtime has its own */
    uint32_t device_count;        /* of its API */
    bool recording;               /* commands go into the application's command buffer */
    bool recording_is_paused;

    address_map buffers; /* so that a stale or foreign handle is refused without being read */
    struct loaded_module *modules;
    struct loaded_kernel *kernels;
    /* (table, null) leads to a module, (table, name) to a kernel, and (words, words) to the buffer
     * of a constant table. */
    address_map loaded;
    struct fault_page *fault_pages;
    bool recorded_checks; /* the application may run a kernel that can fail, at any time */
    /* If set, it is cleared and called once the next wait or read has ended all queued work. That
     * call returns its status, and the context stays usable. */
    gpuspv_status (*after_wait)(gpuspv_context *ctx);

    struct profile *profile; /* null unless the option is on */
    interval timer[2];       /* where the timer started, and where it stopped */
    bool timer_is_running;

    /* What host functions keep. The core knows only these calls, which may be null. */
    struct gpuspv_host_state *host;
    void (*close_host)(gpuspv_context *ctx); /* comes first in gpuspv_close, while reads work */
    bool (*trim_host)(gpuspv_context *ctx);  /* frees idle buffers, and says whether it had any */
    /* Set once it may hold a mutable global, which another context's thread may come to fetch. */
    void (*lock)(gpuspv_context *ctx, bool takes);

    ral_entry *registered;
    address_map keys;
    gpuspv_status ral_status;

    gpuspv_device_info device;
    size_t failure_count;
    char error[MESSAGE_BYTES];
    char loss[MESSAGE_BYTES]; /* why queued work was lost; empty if none was */
};

/* ---- gpuspv_error.c ---- */

/* Passes `status` on. If it is a failure, no later result can be trusted, so later calls fail. */
gpuspv_status gpuspv_lose_if_failed(gpuspv_context *ctx, gpuspv_status status);
gpuspv_status gpuspv_out_of_memory(gpuspv_context *ctx);
/* Appends as much as fits to a string with room for `capacity` bytes. */
void gpuspv_append(char *text, size_t capacity, const char *format, ...);

/* ---- gpuspv_options.c ---- */

/* Fills in, from the environment, what the caller left open. `given` may be null. */
gpuspv_status gpuspv_resolve_options(const gpuspv_options *given, gpuspv_options *options);

/* ---- gpuspv_context.c ---- */

/* Makes a context that has no device yet, and that gpuspv_close frees. */
gpuspv_status gpuspv_create(const backend *driver, const gpuspv_options *options,
                            gpuspv_context **ctx);
/* Ends an attempt to open: hands the context to `*result`, or keeps its message and closes it. */
gpuspv_status gpuspv_finish_opening(gpuspv_context *ctx, gpuspv_status status,
                                    const gpuspv_options *options, gpuspv_context **result);
/* Refuses a null context, and one that has lost work. */
gpuspv_status gpuspv_check_context(gpuspv_context *ctx);
/* Also refuses a context of the other API, and a call whose pointers were not all `given`. */
gpuspv_status gpuspv_check_interop(gpuspv_context *ctx, gpuspv_api api, const char *call,
                                   bool given);
/* Ends a wait or a read: reports what the kernels that ran have to report. */
gpuspv_status gpuspv_after_wait(gpuspv_context *ctx);
/* Between these, commands go to the context's own queue even if a recording is open. */
void gpuspv_pause_recording(gpuspv_context *ctx);
gpuspv_status gpuspv_resume_recording(gpuspv_context *ctx);

/* ---- gpuspv_buffer.c ---- */

/* Hands a finished buffer of the back end's type to `*result`, or else releases it. */
gpuspv_status gpuspv_own_buffer(gpuspv_context *ctx, gpuspv_buffer *buffer, gpuspv_buffer **result);
/* Makes a view without any check, so `root` need only be kept alive by another view. */
gpuspv_status gpuspv_make_view(gpuspv_context *ctx, gpuspv_buffer *root, size_t offset,
                               size_t bytes, gpuspv_buffer **view);
void gpuspv_free_buffers(gpuspv_context *ctx);
/* Returns what is wrong with passing this buffer, or null. */
const char *gpuspv_buffer_fault(const gpuspv_context *ctx, const gpuspv_buffer *buffer);
gpuspv_status gpuspv_check_range(gpuspv_context *ctx, const char *call, const gpuspv_buffer *buffer,
                                 size_t offset, size_t bytes);

/* ---- gpuspv_transfer.c ---- */

/* Writes to the start of a buffer, ahead of any recording that is open. */
gpuspv_status gpuspv_write_now(gpuspv_context *ctx, gpuspv_buffer *buffer, const void *host,
                               size_t bytes);

/* ---- gpuspv_variant.c ---- */

const char *gpuspv_api_name(gpuspv_api api);
/* Whether `word` is among the words in `list`. */
bool gpuspv_lists(const char *list, const char *word);
/* Adds the words in `names` to what a device offers, leaving out those it has. */
void gpuspv_offer(gpuspv_device_info *device, const char *names);
/* Whether the `variant` option, which may be null, lets this variant run. */
bool gpuspv_allows(const char *asked, const gpuspv_variant *variant);
/* Goes by what the device reports. If not, `lacks`, of MESSAGE_BYTES, says why. */
bool gpuspv_suits(const gpuspv_context *ctx, const gpuspv_device_info *device,
                  const gpuspv_module *module, const gpuspv_variant *variant, char *lacks);
/* Whether some variant of the module suits the device. */
bool gpuspv_can_run(const gpuspv_context *ctx, const gpuspv_device_info *device,
                    const gpuspv_module *module);

/* ---- gpuspv_load.c ---- */

void gpuspv_unload_all(gpuspv_context *ctx);

/* ---- gpuspv_cache.c: what cannot be read or written is just not cached ---- */

#define HASH_START UINT64_C(0xcbf29ce484222325)
uint64_t gpuspv_hash(uint64_t hash, const void *data, size_t bytes);
/* Returns the entry, for the caller to free, or null. */
void *gpuspv_cache_load(const gpuspv_context *ctx, uint64_t key, size_t *bytes);
void gpuspv_cache_store(gpuspv_context *ctx, uint64_t key, const void *data, size_t bytes);

/* ---- gpuspv_profile.c ---- */

typedef enum activity {
    ACTIVITY_WRITE,
    ACTIVITY_READ,
    ACTIVITY_COPY,
    ACTIVITY_ALLOC,
    ACTIVITY_COUNT
} activity;

/* Makes a call that moves or allocates `bytes`, and notes it in the profile if there is one. */
#define PROFILED(ctx, kind, bytes, call)                                                        \
    ((ctx)->profile ? (gpuspv_begin_activity(ctx), gpuspv_end_activity(ctx, kind, bytes, call)) \
                    : (call))

/* `output` is the value of the option. */
gpuspv_status gpuspv_start_profile(gpuspv_context *ctx, const char *output);
void gpuspv_begin_activity(gpuspv_context *ctx);
/* Passes `status` on. */
gpuspv_status gpuspv_end_activity(gpuspv_context *ctx, activity kind, size_t bytes,
                                  gpuspv_status status);
/* Stands in for the launcher's `launch`. The names last as long as the context. */
gpuspv_status gpuspv_profile_launch(gpuspv_context *ctx, struct loaded_kernel *kernel,
                                    const char *module, const char *name);
/* Reports, once all work has ended, and frees the profile. */
void gpuspv_finish_profile(gpuspv_context *ctx);

/* ---- gpuspv_drivers.c ---- */

/* The library stays loaded, because drivers leave threads and exit handlers behind. */
gpuspv_status gpuspv_open_loader(gpuspv_context *ctx, void **library);
/* Runs a step that may load a driver or start its threads. */
gpuspv_status gpuspv_start_driver(gpuspv_context *ctx, gpuspv_status (*step)(gpuspv_context *ctx));
void gpuspv_retain_driver(gpuspv_context *ctx);
void gpuspv_release_driver(gpuspv_context *ctx);
/* Whether the context came through fork(), so that its driver must not be called. */
bool gpuspv_is_inherited(const gpuspv_context *ctx);
gpuspv_status gpuspv_refuse_inherited(gpuspv_context *ctx, gpuspv_status status);

static inline gpuspv_status gpuspv_set_lock(gpuspv_context *ctx, bool takes, gpuspv_status status)
{
    if (ctx && ctx->lock && !gpuspv_is_inherited(ctx)) {
        ctx->lock(ctx, takes);
    }
    return status;
}

/* Makes a call that uses the context's buffers or its queue, and gives its status. */
#define LOCKED(ctx, call) (gpuspv_set_lock(ctx, true, GPUSPV_OK), gpuspv_set_lock(ctx, false, call))

/* ---- gpuspv_llvm_clash.c ---- */

void gpuspv_separate_llvms(void);

/* ---- gpuspv_stacks.c ---- */

/* Gives large stacks to the threads that start from now on, and returns what to restore. */
size_t gpuspv_enlarge_thread_stacks(void);
void gpuspv_restore_thread_stacks(size_t bytes);
/* Of the calling thread; 0 if unknown. */
size_t gpuspv_stack_bytes(void);

/* ---- gpuspv_system.c ---- */

typedef void any_function(void);
typedef void file_visitor(const char *name, uint64_t bytes, int64_t written, void *user);

/* On failure it returns null, and puts as much of the reason as fits into `reason`. */
void *gpuspv_open_library(const char *file, char *reason, size_t capacity);
any_function *gpuspv_symbol(void *library, const char *name);
void gpuspv_make_folder(const char *path);
void gpuspv_list_folder(const char *path, file_visitor *visit, void *user);
/* In nanoseconds. It never goes back. */
uint64_t gpuspv_clock(void);
uint64_t gpuspv_process_id(void);
/* Guards all that contexts share. */
void gpuspv_lock(void);
void gpuspv_unlock(void);
void gpuspv_lock_mutex(gpuspv_mutex *mutex);
void gpuspv_unlock_mutex(gpuspv_mutex *mutex);
void gpuspv_watch_forks(void (*in_child)(void));

END_HIDDEN

#endif
