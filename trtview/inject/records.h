/* What the library tells the viewer. records.py mirrors this file, and a test holds the two together. */
#ifndef TRTVIEW_RECORDS_H
#define TRTVIEW_RECORDS_H

#include <stdatomic.h>
#include <stdint.h>

/* Each magic number changes with the layout, as a server can outlive an upgrade of trtview. */
enum { RING_MAGIC = 0x32565254, MAILBOX_MAGIC = 0x324d5654 };
enum { RING_RECORDS = 1 << 16, RING_HEADER_BYTES = 4096, MAILBOX_BYTES = 1931, TEXT_BYTES = 48 };
enum { MOST_RINGS = 80, NO_OFFER = -1 };
#define NO_STREAM UINT64_MAX

/* A call has its thread, start_ns and end_ns. A grid or a block has 32 bits for x and 16 each for y and z. */
enum Kind {
    TEXT = 1,        /* name, id: which piece, and the piece in place of the rest */
    DROPPED,         /* value: records lost before this one */
    AWAKE,           /* detail: enum Waking */
    CUPTI_STATE,     /* id: 0 once CUPTI is loaded, or its status, or one of enum Problem */
    DEVICE,          /* detail: its number, name, id: its PCI address's name, then its SMs, their kHz, memory's kHz,
                        bus bits, major, minor */
    EVENTS,          /* id: how many events follow, up to their ENQUEUE, detail: 1 if cut */
    PUSH,            /* name, and start_ns where it is stamped */
    POP,             /* end_ns where it is stamped */
    ENQUEUE,         /* value: the hash of its ranges and kernels, extra: stream, more: a graph that it launched,
                        id: timer, name: owner, detail: device above enum Manner, spare: its last wait's ns above the
                        hash of its grids */
    COPY_IN,         /* value: bytes, extra: stream, detail: enum Copying */
    COPY_OUT,
    STREAM_WAIT,     /* extra: stream, detail: 1 for a run of queries that ended in a success */
    EVENT_WAIT,      /* value: event, and the same detail */
    DEVICE_WAIT,     /* detail: device */
    EVENT_RECORDED,  /* value: event, extra: stream */
    EVENT_FOLLOWED,  /* value: event, extra: the stream that waits for it */
    ALLOCATE,        /* detail: 1 inside an enqueue, like the next two */
    FREE,
    LOAD,
    LAUNCH,          /* start_ns, id: correlation, extra: stream, name, detail: enum WorkKind, more: grid.
                        Outside an enqueue, spare: device */
    GRAPH_LAUNCH,    /* value: the executable graph, extra: stream, id: timer, more: correlation, detail: device */
    GRAPH_CREATED,   /* extra: the graph */
    CAPTURED,        /* extra: the graph, name, detail: enum WorkKind, more: grid */
    GRAPH_INCLUDED,  /* extra: a graph, value: the graph whose work it gains */
    INSTANTIATED,    /* value: the executable graph, extra: its graph */
    WINDOW,          /* start_ns, detail: enum Stage, id: enum Tracer, extra: 1 if too full */
    GPU_WORK,        /* the tracer's start_ns and end_ns, name, detail: enum WorkKind, id: correlation,
                        thread: stream, value: node, extra: grid, more: block */
    GPU_TIME,        /* id: timer, value: ns, detail: enum Style */
    OWN_RANGE,       /* thread, start_ns, end_ns, name */
    STALL,           /* thread, start_ns, end_ns, value: ns off the CPU, extra: preemptions, more: sleeps,
                        id: minor page faults, detail: major ones, spare: us in the kernel */
};

enum Waking { READS_COUNTERS = 1, WAS_DORMANT = 2 };
enum Problem { NO_CUPTI = 1000, NO_THREAD, TOO_LATE_FOR_GRAPHS };
enum Manner { SYNCHRONOUS = 1, REMEMBERED = 2, MANNER_BITS = 8 };
enum Copying { BLOCKING = 1, PAGEABLE = 2 };
enum WorkKind { KERNEL, COPY, MEMSET };
enum Stage { OPENING, OPEN, CLOSING, CLOSED };
enum Tracer { BY_EVENTS, BY_CUPTI };
enum Style { UNHELD, HELD, MARKED }; /* MARKED is HELD, with an event after each launch */
enum { GRID_HASH_BITS = 24 };

typedef struct {
    uint16_t kind, detail;
    uint32_t thread, id, name;
    uint64_t start_ns, end_ns, value, extra, more, spare;
} Record;

typedef struct {
    _Atomic uint32_t magic;
    uint32_t pid;
    _Atomic uint64_t written;
    _Atomic uint64_t lost; /* records, in all */
    uint64_t pid_namespace;
    uint64_t unused[4];
    /* The viewer writes these. They steer no memory access, so nonsense in them is harmless. */
    _Atomic uint64_t read;
    _Atomic uint32_t window_inferences, window_ms, window_tracer, window_number;
} RingHeader;

/* Where a process finds a ring. TRTVIEW_CHANNEL or its mailbox holds the id and the token. */
typedef struct {
    uint64_t token;
    _Atomic uint64_t unseen;            /* processes that got no ring */
    _Atomic int32_t offers[MOST_RINGS]; /* the ids of free rings, with the largest rings first */
} Directory;

/* A dormant process's own segment, which a viewer knows by its odd size. A new number wakes the process. */
typedef struct {
    _Atomic uint32_t magic;
    _Atomic int32_t directory;
    _Atomic uint64_t token;
    _Atomic uint64_t number;
} Mailbox;

#endif
