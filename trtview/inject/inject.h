/* What the library's files share. It only stamps and buffers: every decision is the viewer's. */
#ifndef TRTVIEW_INJECT_H
#define TRTVIEW_INJECT_H

#define _GNU_SOURCE
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "entries.h"
#include "nvidia.h"
#include "records.h"

enum { NS_IN_A_US = 1000, NS_IN_A_MS = 1000000 };

static inline uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

static inline bool starts_with(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

static inline uint64_t ns_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

static inline uint64_t now_ns(void) { return ns_on(CLOCK_MONOTONIC); }

static inline uint64_t mixed(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
    return hash ^ (hash >> 29);
}

/* Packs a grid or a block. */
static inline uint64_t packed(uint32_t x, uint32_t y, uint32_t z) {
    return x | (uint64_t)(y & 0xffff) << 32 | (uint64_t)z << 48;
}

/* names.c. A name lasts as long as the process, and the table is bounded. */
typedef struct {
    uint64_t hash;
    uint32_t id, bytes;
    unsigned sent_to; /* which ring has its text */
    bool is_synchronous;
    char text[];
} Name;
Name *name_for(const char *text);     /* null once the table is full */
Name *own_name_for(const char *text); /* of one of the program's ranges, without the numbers in it */
Name *name_by_id(uint32_t id);
bool starts_inference(const char *text);
static inline uint32_t id_of(const Name *name) { return name ? name->id : 0; }

/* ring.c */
typedef struct {
    uint32_t inferences, longest_ms, tracer, number;
} WindowRequest;
extern atomic_bool is_awake;   /* it has a ring */
extern atomic_uint ring_number; /* what a thread remembers of an earlier ring is void */
bool claim_ring(int directory, uint64_t token);
void leave_ring_if_unread(void);
WindowRequest requested_window(void);
bool publish(const Record *records, uint32_t count); /* all or none, and never waits for the viewer */
void publish_own(Record record);                     /* as this thread's */
uint32_t thread_id(void);

/* waking.c */
void wake_if_asked(void);
void announce_tensorrt(void); /* from then on a dormant process can be found */
void remember(const Record *records, uint32_t count); /* for a viewer that comes later */

/* stalls.c */
bool can_read_counters(void);
uint64_t stamp(void); /* returns the time, and tells of any stall that this thread has had */

/* gpu.c */
typedef struct {
    enum WorkKind kind;
    Word function;
    uint64_t grid, block;
} Work;
extern Driver driver;
uint64_t stream_id(Word stream);
uint32_t kernel_name_id(Word function);
uint16_t current_device(void);
void describe_devices(void); /* once each. Reading their clocks is slow, so it belongs in a window */

/* copies.c */
typedef struct {
    enum Kind kind; /* COPY_IN, COPY_OUT, or 0 where it stays on one side */
    bool is_pageable;
    uint64_t bytes;
} Transfer;
Transfer transfer_of(enum Role role, const Word *arguments);

/* captures.c */
extern atomic_int open_captures;
extern atomic_bool has_graphs;
Word graph_capturing(Word stream); /* or 0 */
void note_graph_change(Record record);
int watch_graph_call(const Entry *entry, const Word *arguments, Word stream);

/* timers.c. Each function takes a null timer, and does nothing with it. */
typedef struct Timer Timer;
extern atomic_int held_timers; /* that are still to be read */
Timer *start_timer(Word stream, enum Style style);
void before_launch(Timer *timer, Word stream);
void after_launch(Timer *timer, Word stream, const Work *work, uint32_t correlation);
void note_dependency(Timer *timer);
void pause_timer(Timer *timer); /* before a call that may wait for the stream */
uint32_t timer_id(const Timer *timer);
void submit_timer(Timer *timer); /* once it is paused, and its record is published */
void read_timers(void);
void destroy_timers(void);

/* holds.c */
uint32_t hold(Word stream); /* returns a ticket, or 0 */
bool release(uint32_t ticket); /* returns whether it held until now */

/* windows.c */
enum Tracing { NOT_TRACING, TRACING_BY_EVENTS, TRACING_BY_CUPTI };
extern _Atomic enum Tracing tracing;
extern atomic_uint inferences_in_window;
void attend_to_windows(uint64_t at_ns);
void announce_stage(enum Stage stage, enum Tracer tracer, uint64_t at_ns);
void note_window_is_full(void);
void end_cupti_window(void);
#define A_GRAPH UINT64_MAX /* in place of an engine's hash. Events cannot get between its kernels */
Timer *time_inference(Word stream, uint64_t at_ns, uint64_t engine);
uint32_t latest_correlation(void); /* of the call that this thread has just made; 0 outside a window */

/* cupti.c */
extern __thread uint32_t cupti_correlation;
bool start_cupti_window(WindowRequest request);

/* calls.c */
extern __thread bool is_in_a_hook; /* CUPTI's own calls to the driver are not the program's */

/* enqueue.c */
void begin_enqueue(const void *domain, bool is_synchronous);
bool is_in_enqueue(void);
const void *enqueues_domain(void);
int push_in_enqueue(uint32_t name, uint32_t owner);
int pop_in_enqueue(void);
void add_to_enqueue(const Record *record);
Timer *enqueue_uses(Word stream, bool launches_a_graph);
Timer *enqueues_timer(void);
void enqueue_launched(const Work *work, Word stream, uint32_t correlation);
void enqueue_waited(Word stream, uint64_t waited_ns); /* NO_STREAM for an event */

/* own_ranges.c */
int push_own_range(const Name *name);
int pop_own_range(void);
uint64_t start_own_range(const Name *name);
void end_own_range(uint64_t id);

#endif
