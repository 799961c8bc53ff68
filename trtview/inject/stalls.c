/* Notices that a thread was off the CPU or took page faults, from two counters that cost a system call each. */
#include "inject.h"

#include <sys/resource.h>

enum { READ_EVERY_NS = 250 * NS_IN_A_US, LEAST_OFF_CPU_NS = 100 * NS_IN_A_US, FEWEST_FAULTS = 16 };
enum { DEAREST_READING_NS = 3 * NS_IN_A_US, TRIES = 5 };

typedef struct {
    uint64_t at_ns, cpu_ns;
    struct rusage usage;
    unsigned ring;
} Counters;

static atomic_bool is_reading;
static __thread Counters latest;

static Counters read_counters(void) {
    Counters now = {.cpu_ns = ns_on(CLOCK_THREAD_CPUTIME_ID), .ring = ring_number};
    getrusage(RUSAGE_THREAD, &now.usage);
    now.at_ns = now_ns();
    return now;
}

/* In a sandbox such as gVisor they are dear, and the thread's clock moves in ticks. */
bool can_read_counters(void) {
    bool can = false;
    for (int n = 0; n < TRIES && !can; n++) {
        Counters first = read_counters();
        Counters second = read_counters();
        can = second.cpu_ns > first.cpu_ns && second.at_ns - first.at_ns < DEAREST_READING_NS;
    }
    is_reading = can;
    return can;
}

static uint64_t us_in_the_kernel(const Counters *counters) {
    return (uint64_t)counters->usage.ru_stime.tv_sec * 1000000 + counters->usage.ru_stime.tv_usec;
}

static void tell_of_any_stall(const Counters *before, Counters *now) {
    uint64_t passed_ns = now->at_ns - before->at_ns;
    uint64_t off_cpu_ns = passed_ns - least(now->cpu_ns - before->cpu_ns, passed_ns);
    if (off_cpu_ns >= LEAST_OFF_CPU_NS) {
        getrusage(RUSAGE_THREAD, &now->usage); /* the first reading's own return can be where it was preempted */
    } else if (now->usage.ru_minflt - before->usage.ru_minflt < FEWEST_FAULTS) {
        return;
    }
    publish_own((Record){
        .kind = STALL,
        .start_ns = before->at_ns,
        .end_ns = now->at_ns,
        .value = off_cpu_ns,
        .extra = now->usage.ru_nivcsw - before->usage.ru_nivcsw,
        .more = now->usage.ru_nvcsw - before->usage.ru_nvcsw,
        .id = (uint32_t)(now->usage.ru_minflt - before->usage.ru_minflt),
        .detail = (uint16_t)least(now->usage.ru_majflt - before->usage.ru_majflt, UINT16_MAX),
        .spare = us_in_the_kernel(now) - us_in_the_kernel(before),
    });
}

uint64_t stamp(void) {
    uint64_t at_ns = now_ns();
    Counters *before = &latest;
    if (at_ns - before->at_ns < READ_EVERY_NS || !is_reading) return at_ns;
    Counters now = read_counters();
    if (before->ring == now.ring) tell_of_any_stall(before, &now);
    *before = now;
    return now.at_ns;
}
