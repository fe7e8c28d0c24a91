/* What the runtime needs of the operating system, beyond standard C. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "gpuspv_internal.h"

#include <stdio.h>

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <direct.h>
#include <io.h>
#include <windows.h>

void *gpuspv_open_library(const char *file, char *reason, size_t capacity)
{
    /* Not from the working folder, where anyone may have left a file of that name. */
    void *library = LoadLibraryExA(file, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    if (!library) {
        snprintf(reason, capacity, "error %lu", GetLastError());
    }
    return library;
}

any_function *gpuspv_symbol(void *library, const char *name)
{
    return (any_function *)GetProcAddress(library, name);
}

void gpuspv_make_folder(const char *path)
{
    (void)_mkdir(path);
}

void gpuspv_list_folder(const char *path, file_visitor *visit, void *user)
{
    char pattern[FILENAME_MAX];
    struct __finddata64_t file;
    snprintf(pattern, sizeof pattern, "%s/*", path);
    const intptr_t listing = _findfirst64(pattern, &file);
    if (listing != -1) {
        do {
            visit(file.name, (uint64_t)file.size, file.time_write, user);
        } while (_findnext64(listing, &file) == 0);
        _findclose(listing);
    }
}

uint64_t gpuspv_clock(void)
{
    LARGE_INTEGER ticks, frequency;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&frequency);
    return (uint64_t)((double)ticks.QuadPart * 1e9 / (double)frequency.QuadPart);
}

uint64_t gpuspv_process_id(void)
{
    return GetCurrentProcessId();
}

static SRWLOCK lock = SRWLOCK_INIT;

void gpuspv_lock(void)
{
    AcquireSRWLockExclusive(&lock);
}

void gpuspv_unlock(void)
{
    ReleaseSRWLockExclusive(&lock);
}

static SRWLOCK mutexes = SRWLOCK_INIT;
static CONDITION_VARIABLE mutex_freed = CONDITION_VARIABLE_INIT;

#define THIS_THREAD() ((uintptr_t)GetCurrentThreadId())
#define LOCK_MUTEXES() AcquireSRWLockExclusive(&mutexes)
#define UNLOCK_MUTEXES() ReleaseSRWLockExclusive(&mutexes)
#define AWAIT_A_MUTEX() SleepConditionVariableSRW(&mutex_freed, &mutexes, INFINITE, 0)
#define WAKE_WAITERS() WakeAllConditionVariable(&mutex_freed)

static size_t count_forks(void)
{
    return 0;
}

void gpuspv_watch_forks(void (*in_child)(void))
{
    (void)in_child;
}

#else

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void *gpuspv_open_library(const char *file, char *reason, size_t capacity)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *cause = dlerror();
        snprintf(reason, capacity, "%s", cause ? cause : "no reason given");
    }
    return library;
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

void gpuspv_list_folder(const char *path, file_visitor *visit, void *user)
{
    DIR *folder = opendir(path);
    if (!folder) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        struct stat file;
        if (fstatat(dirfd(folder), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode)) {
            visit(entry->d_name, (uint64_t)file.st_size, file.st_mtime, user);
        }
    }
    closedir(folder);
}

uint64_t gpuspv_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t gpuspv_process_id(void)
{
    return (uint64_t)getpid();
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void gpuspv_lock(void)
{
    pthread_mutex_lock(&lock);
}

void gpuspv_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

static pthread_mutex_t mutexes = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t mutex_freed = PTHREAD_COND_INITIALIZER;

#define THIS_THREAD() ((uintptr_t)pthread_self())
#define LOCK_MUTEXES() pthread_mutex_lock(&mutexes)
#define UNLOCK_MUTEXES() pthread_mutex_unlock(&mutexes)
#define AWAIT_A_MUTEX() pthread_cond_wait(&mutex_freed, &mutexes)
#define WAKE_WAITERS() pthread_cond_broadcast(&mutex_freed)

static size_t forks;

/* The thread that held a lock does not exist in the child. */
static void reset_lock(void)
{
    pthread_mutex_init(&lock, NULL);
}

static void reset_mutexes(void)
{
    pthread_mutex_init(&mutexes, NULL);
    pthread_cond_init(&mutex_freed, NULL);
    forks++;
}

/* Those since the first call. The caller holds `mutexes`. */
static size_t count_forks(void)
{
    static bool watching;
    watching = watching || pthread_atfork(NULL, NULL, reset_mutexes) == 0;
    return forks;
}

void gpuspv_watch_forks(void (*in_child)(void))
{
    pthread_atfork(NULL, NULL, reset_lock);
    pthread_atfork(NULL, NULL, in_child);
}

#endif

void gpuspv_lock_mutex(gpuspv_mutex *mutex)
{
    LOCK_MUTEXES();
    if (mutex->forks != count_forks() && mutex->holder != THIS_THREAD()) {
        mutex->depth = 0; /* Its holder stayed in the parent. */
    }
    mutex->forks = count_forks();
    while (mutex->depth != 0 && mutex->holder != THIS_THREAD()) {
        AWAIT_A_MUTEX();
    }
    mutex->holder = THIS_THREAD();
    mutex->depth++;
    UNLOCK_MUTEXES();
}

void gpuspv_unlock_mutex(gpuspv_mutex *mutex)
{
    LOCK_MUTEXES();
    if (--mutex->depth == 0) {
        WAKE_WAITERS();
    }
    UNLOCK_MUTEXES();
}
