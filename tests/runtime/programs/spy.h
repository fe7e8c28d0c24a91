/* Stands between the runtime and both the C heap and the drivers: it counts calls, makes chosen
 * ones fail, and lets a CPU driver pose as other hardware. */
#ifndef SPY_H
#define SPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct spy_state {
    long live_blocks, live_opencl_objects, heap_calls;

    long countdown;      /* the call that takes this to zero fails */
    const char *failing; /* every call of this function fails */
    int code;            /* what it returns; 0 for running out of memory */
    const char *failed;  /* the function that last did */

    bool discrete;
    bool second_device; /* listed after the real one, as an integrated GPU */
    uint32_t api_version;
    uint32_t max_allocations;

    uint32_t pinned_subgroup_size; /* of the latest pipeline; 0 if it asked for none */
} spy_state;

extern _Thread_local spy_state spy;

/* How often this thread has called a driver function. */
long spy_calls(const char *function);

typedef void spy_function(void);

/* The next context to load `function` gets `replacement`, which can call on through `original`. */
void spy_replace(const char *function, spy_function *replacement, spy_function **original);

/* Defines a stand-in for a driver's function, which can call on through `real_<name>`. */
#define POSE(result, name, ...)    \
    static PFN_##name real_##name; \
    static result pose_##name(__VA_ARGS__)
#define USE(name) spy_replace(#name, (spy_function *)pose_##name, (spy_function **)&real_##name)

#endif
