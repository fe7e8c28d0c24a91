/* What the runtime's test scenarios share. A failed check prints its place and exits. */
#ifndef CHECKS_H
#define CHECKS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "demo.h"

#define EXPECT(condition) expect(condition, __FILE__, __LINE__, #condition, "")
#define OK(call) expect_status(call, GPUSPV_OK, "", &ctx, __FILE__, __LINE__)
#define FAILS(call, status, words) expect_status(call, status, words, &ctx, __FILE__, __LINE__)
#define REFUSED(call, words) FAILS(call, GPUSPV_ERROR_ARGUMENT, words)

#define ONE ((gpuspv_dim3){1, 1, 1})

typedef struct scenario {
    const char *name;
    void (*run)(void);
} scenario;

/* Each list ends with a null name. */
extern const scenario buffer_scenarios[], launch_scenarios[], choice_scenarios[], fault_scenarios[],
    interop_scenarios[], view_scenarios[], process_scenarios[], hardware_scenarios[],
    timing_scenarios[], form_scenarios[], subgroup_scenarios[];

/* The context that the macros report on. */
extern _Thread_local gpuspv_context *ctx;

void expect(bool holds, const char *file, int line, const char *what, const char *detail);
void expect_status(gpuspv_status got, gpuspv_status wanted, const char *words,
                   gpuspv_context **context, const char *file, int line);

void open_device(void);
bool on_vulkan(void);
/* Whether the open device offers a capability, an extension or a feature. */
bool offers(const char *word);
/* Gives a buffer of `count` values that go up from `first`. */
gpuspv_buffer *counting(int32_t first, size_t count);
int32_t element(gpuspv_buffer *buffer, size_t index);
/* Checks that a launch still gives the right answer. */
void expect_usable(void);

#endif
