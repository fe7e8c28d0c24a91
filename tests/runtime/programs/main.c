/* Runs the scenario that the command line names. */
#include "checks.h"
#include "spy.h"

_Thread_local gpuspv_context *ctx;

void expect(bool holds, const char *file, int line, const char *what, const char *detail)
{
    if (!holds) {
        fprintf(stderr, "%s:%d: expected %s %s\n", file, line, what, detail);
        exit(1);
    }
}

void expect_status(gpuspv_status got, gpuspv_status wanted, const char *words,
                   gpuspv_context **context, const char *file, int line)
{
    char what[256];
    snprintf(what, sizeof what, "status %d with '%s', but got %d:", wanted, words, got);
    const char *message = gpuspv_error(*context);
    expect(got == wanted && strstr(message, words), file, line, what, message);
}

void open_device(void)
{
    OK(gpuspv_open(GPUSPV_API_ANY, &ctx));
}

bool on_vulkan(void)
{
    return gpuspv_device(ctx)->api == GPUSPV_API_VULKAN;
}

bool offers(const char *word)
{
    char padded[64];
    snprintf(padded, sizeof padded, " %s ", word);
    return strstr(gpuspv_device(ctx)->offers, padded);
}

gpuspv_buffer *counting(int32_t first, size_t count)
{
    gpuspv_buffer *buffer;
    int32_t *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = first + (int32_t)i;
    }
    OK(gpuspv_alloc(ctx, count * sizeof *values, &buffer));
    OK(gpuspv_write(ctx, buffer, 0, values, count * sizeof *values));
    free(values);
    return buffer;
}

int32_t element(gpuspv_buffer *buffer, size_t index)
{
    int32_t value;
    OK(gpuspv_read(ctx, buffer, index * sizeof value, &value, sizeof value));
    return value;
}

void expect_usable(void)
{
    gpuspv_buffer *x = counting(1, 8), *y = counting(10, 8);
    OK(demo_k_step(ctx, ONE, 3, x, 8, y, 8));
    EXPECT(element(y, 7) == 2 * 17 + 3 * 8);
    OK(gpuspv_free(ctx, x));
    OK(gpuspv_free(ctx, y));
}

int main(int argc, char **argv)
{
    const scenario *lists[] = {buffer_scenarios,  launch_scenarios,   choice_scenarios,
                               fault_scenarios,   interop_scenarios,  view_scenarios,
                               process_scenarios, hardware_scenarios, timing_scenarios,
                               form_scenarios,    subgroup_scenarios};
    for (size_t i = 0; argc == 2 && i < sizeof lists / sizeof *lists; i++) {
        for (const scenario *each = lists[i]; each->name; each++) {
            if (strcmp(each->name, argv[1]) == 0) {
                each->run();
                gpuspv_close(ctx);
                EXPECT(spy.live_blocks == 0);
                EXPECT(spy.live_opencl_objects == 0);
                return 0;
            }
        }
    }
    return 2;
}
