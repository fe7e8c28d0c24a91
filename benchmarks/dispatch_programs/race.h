/* Times gpuspv beside hand-written host code for one API. Both run the saxpy sample's kernel. */
#ifndef RACE_H
#define RACE_H

#include <stddef.h>

enum {
    THREADS = 64,
    BIG_BYTES = 64 << 20
};

/* The hand-written side. Each of these exits on failure. */
void peer_start(const void *spirv, size_t bytes);
void peer_dispatch(int count); /* and then waits */
void peer_round_trip(const void *from, void *to);
float peer_first_result(void);

#endif
