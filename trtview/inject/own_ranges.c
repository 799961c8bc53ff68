/* The program's own NVTX ranges, of which the viewer makes frames. Each is sent as it ends. */
#include "inject.h"

enum { DEEPEST = 6, SHORTEST_NS = 10 * NS_IN_A_US, TIME_BITS = 46 };
static const uint64_t TIME_MASK = ((uint64_t)1 << TIME_BITS) - 1;

static __thread struct {
    unsigned ring;
    int depth;
    struct {
        uint32_t name;
        uint64_t start_ns;
    } open[DEEPEST];
} stack;

static void send_range(uint32_t name, uint64_t start_ns, uint64_t end_ns) {
    if (!name || end_ns - start_ns < SHORTEST_NS) return;
    publish_own((Record){.kind = OWN_RANGE, .name = name, .start_ns = start_ns, .end_ns = end_ns});
}

/* Ranges were pushed and popped unseen while the library was dormant. */
static void forget_earlier_rings(void) {
    if (stack.ring == ring_number) return;
    stack.ring = ring_number;
    stack.depth = 0;
}

int push_own_range(const Name *name) {
    forget_earlier_rings();
    if (stack.depth < DEEPEST) {
        stack.open[stack.depth].name = id_of(name);
        stack.open[stack.depth].start_ns = stamp();
    }
    return stack.depth < INT32_MAX ? stack.depth++ : 0;
}

int pop_own_range(void) {
    forget_earlier_rings();
    if (!stack.depth) return 0;
    int depth = --stack.depth;
    if (depth < DEEPEST) send_range(stack.open[depth].name, stack.open[depth].start_ns, stamp());
    return depth;
}

/* Any thread may end such a range, so its id holds its name and the low bits of its start. */
uint64_t start_own_range(const Name *name) { return (uint64_t)id_of(name) << TIME_BITS | (stamp() & TIME_MASK); }

void end_own_range(uint64_t id) {
    if (!is_awake) return;
    uint64_t end_ns = stamp();
    send_range((uint32_t)(id >> TIME_BITS), end_ns - ((end_ns - id) & TIME_MASK), end_ns);
}
