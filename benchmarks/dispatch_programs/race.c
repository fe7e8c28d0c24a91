/* race FILE.spv prints, for each kind of work, its name and the seconds of gpuspv and the peer. */
#define _POSIX_C_SOURCE 199309L
#include "race.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "demo.h"

enum {
    ROUNDS = 41,
    BATCH = 2000,
    SINGLES = 300
};

static gpuspv_context *ctx;
static gpuspv_buffer *x, *y, *big;
static char *source, *destination;

static void check(gpuspv_status status)
{
    if (status != GPUSPV_OK) {
        fprintf(stderr, "%s\n", gpuspv_error(ctx));
        exit(1);
    }
}

static void our_dispatch(int count)
{
    for (int i = 0; i < count; i++) {
        check(demo_kernels_saxpy(ctx, (gpuspv_dim3){1, 1, 1}, 1.0f, x, THREADS, y, THREADS));
    }
    check(gpuspv_wait(ctx));
}

static void our_round_trip(const void *from, void *to)
{
    check(gpuspv_write(ctx, big, 0, from, BIG_BYTES));
    check(gpuspv_read(ctx, big, 0, to, BIG_BYTES));
}

static void batched(bool ours)
{
    (ours ? our_dispatch : peer_dispatch)(BATCH);
}

static void waited(bool ours)
{
    for (int i = 0; i < SINGLES; i++) {
        (ours ? our_dispatch : peer_dispatch)(1);
    }
}

static void transferred(bool ours)
{
    const char mark = ++source[BIG_BYTES - 1];
    (ours ? our_round_trip : peer_round_trip)(source, destination);
    if (destination[BIG_BYTES - 1] != mark) {
        exit(1);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The two take turns at going first, so noise falls on both alike. The figures are medians. */
static void race(const char *name, void (*work)(bool ours), int units)
{
    double seconds[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int turn = 0; turn < 2; turn++) {
            const bool ours = (round + turn) % 2;
            const double start = now();
            work(ours);
            seconds[ours][round] = (now() - start) / units;
        }
    }
    qsort(seconds[0], ROUNDS, sizeof(double), ascending);
    qsort(seconds[1], ROUNDS, sizeof(double), ascending);
    printf("%s\t%g\t%g\n", name, seconds[1][ROUNDS / 2], seconds[0][ROUNDS / 2]);
}

int main(int argc, char **argv)
{
    static uint32_t spirv[4096];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    source = malloc(BIG_BYTES);
    destination = malloc(BIG_BYTES);
    if (!file || !source || !destination) {
        return 1;
    }
    memset(source, 1, BIG_BYTES);
    peer_start(spirv, fread(spirv, 1, sizeof spirv, file));
    fclose(file);

    check(gpuspv_open(GPUSPV_API_ANY, &ctx));
    check(gpuspv_alloc(ctx, THREADS * sizeof(float), &x));
    check(gpuspv_alloc(ctx, THREADS * sizeof(float), &y));
    check(gpuspv_alloc(ctx, BIG_BYTES, &big));
    check(gpuspv_fill(ctx, x, 0, THREADS * sizeof(float), &(float){1}, sizeof(float)));
    check(gpuspv_fill(ctx, y, 0, THREADS * sizeof(float), &(float){0}, sizeof(float)));

    race("a batched dispatch", batched, BATCH);
    race("a dispatch and a wait", waited, SINGLES);
    race("64 MiB up and back", transferred, 1);

    /* Each dispatch adds one, so this shows that both sides ran them all. */
    const float dispatches = ROUNDS * (BATCH + SINGLES);
    float result;
    check(gpuspv_read(ctx, y, 0, &result, sizeof result));
    gpuspv_close(ctx);
    return result != dispatches || peer_first_result() != dispatches;
}
