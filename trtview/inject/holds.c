/* Holds a stream back while an engine's launches queue up, so that they then run back to back. */
#include "inject.h"

#include <unistd.h>

/* A call that we do not watch may wait for the held stream, so a hold always ends by itself. */
enum { LONGEST_HOLD_NS = 10 * NS_IN_A_MS, POLL_US = 10, SLOTS = 256 };

static atomic_uint tickets;
static atomic_uint holding[SLOTS]; /* the ticket, until either side ends its hold */

bool release(uint32_t ticket) { return atomic_compare_exchange_strong(&holding[ticket % SLOTS], &ticket, 0); }

/* The driver's thread runs this once the stream has reached it. */
static void wait_for_release(void *own) {
    uint32_t ticket = (uint32_t)(uintptr_t)own;
    uint64_t until_ns = now_ns() + LONGEST_HOLD_NS;
    while (holding[ticket % SLOTS] == ticket && now_ns() < until_ns) usleep(POLL_US);
    release(ticket);
}

uint32_t hold(Word stream) {
    uint32_t ticket = ++tickets;
    holding[ticket % SLOTS] = ticket;
    return driver.LaunchHostFunc(stream, wait_for_release, (void *)(uintptr_t)ticket) ? 0 : ticket;
}
