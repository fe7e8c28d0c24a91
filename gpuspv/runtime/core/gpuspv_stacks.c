/* Stacks for CPU drivers, which keep kernels' private memory there and crash if it does not fit.
 * PoCL keeps that of a whole workgroup on one stack. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "gpuspv_internal.h"

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#else
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

/* Before 2.34, the calls used here would make every program link libpthread. */
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 34)

enum {
    LARGEST_STACK_BYTES = 256 << 20
};

/* Only the pages in use cost memory. Even so, a stack for each processor must fit many times into
 * the machine's memory and into the process's limits. */
static size_t affordable_stack(void)
{
    uint64_t room = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    struct rlimit space, data;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    room = MIN_OF(MIN_OF(room / 4, SIZE_MAX / 64), MIN_OF(space.rlim_cur, data.rlim_cur) / 64);
    const uint64_t share = room / (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)MIN_OF(share >> 20 << 20, LARGEST_STACK_BYTES);
}

/* Sets the stack size of threads that ask for none, and returns the size before. */
static size_t set_default_stack(size_t bytes, bool may_shrink)
{
    pthread_attr_t defaults;
    size_t before = 0;
    if (pthread_getattr_default_np(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &before);
        if ((may_shrink || bytes > before) && pthread_attr_setstacksize(&defaults, bytes) == 0) {
            pthread_setattr_default_np(&defaults);
        }
        pthread_attr_destroy(&defaults);
    }
    return before;
}

size_t gpuspv_enlarge_thread_stacks(void)
{
    return set_default_stack(affordable_stack(), false);
}

void gpuspv_restore_thread_stacks(size_t bytes)
{
    set_default_stack(bytes, true);
}

size_t gpuspv_stack_bytes(void)
{
    pthread_attr_t own;
    size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &own) == 0) {
        pthread_attr_getstacksize(&own, &bytes);
        pthread_attr_destroy(&own);
    }
    return bytes;
}

#else

size_t gpuspv_enlarge_thread_stacks(void)
{
    return 0;
}

void gpuspv_restore_thread_stacks(size_t bytes)
{
    (void)bytes;
}

size_t gpuspv_stack_bytes(void)
{
#if defined(_WIN32)
    MEMORY_BASIC_INFORMATION stack;
    VirtualQuery(&(char){0}, &stack, sizeof stack);
    return (size_t)((char *)&stack - (char *)stack.AllocationBase);
#elif defined(__APPLE__)
    return pthread_get_stacksize_np(pthread_self());
#elif defined(__GLIBC__)
    /* Its threads get the main thread's limit, if there is one. */
    struct rlimit limit;
    getrlimit(RLIMIT_STACK, &limit);
    return limit.rlim_cur == RLIM_INFINITY ? 2 << 20 : (size_t)limit.rlim_cur;
#else
    pthread_attr_t defaults;
    size_t bytes = 0;
    if (pthread_attr_init(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &bytes);
        pthread_attr_destroy(&defaults);
    }
    return bytes;
#endif
}

#endif
