/* What happens inside one of TensorRT's enqueues. It stays with the thread, and as a rule only its hash is sent. */
#include "inject.h"

#include <pthread.h>
#include <stdlib.h>

enum { FIRST_EVENTS = 512, MOST_EVENTS = RING_RECORDS / 2, KNOWN_SLOTS = 4096 };
enum { STAMP_EVERY = 199 }; /* a prime, so that engines that take turns all get theirs */
enum { FEWEST_BETWEEN_STAMPS = 6, STAMP_EVERY_NS = 500 * NS_IN_A_MS };
/* An engine can capture a graph of its own in its first enqueues, so those are followed even while dormant. */
enum { FOLLOWED_WHILE_DORMANT = 1000 };

/* What is known of the open enqueue. */
typedef struct {
    int depth; /* 0 outside an enqueue */
    const void *domain;
    unsigned ring; /* 0 where it began while dormant */
    uint64_t start_ns;
    uint64_t hash;      /* of the ranges and kernels so far */
    uint64_t grid_hash; /* which differs with the input's size */
    uint32_t owner;     /* the registration of its first layer's name */
    Word stream;        /* the first that it used, which is the one that it was given */
    Timer *timer;
    uint64_t launched_graph;
    uint64_t waited_ns; /* after its last launch */
    bool is_synchronous;
    bool is_stamped; /* each range gets its times */
    bool must_send;  /* it has events that its hash does not stand for */
    bool changes_a_graph;
    bool is_cut;
    uint32_t range_count, other_count;
} Enqueue;

typedef struct {
    Enqueue open;
    uint64_t stamped_at_ns;
    unsigned since_stamped; /* enqueues */
    uint32_t *ranges;       /* the quick form: a name, or POPPED */
    Record *others;         /* each with the number of ranges before it in `spare` */
    uint32_t range_room, other_room;
} Thread;

static const uint32_t POPPED = UINT32_MAX;
static __thread Thread self;
static _Atomic uint64_t known_hashes[KNOWN_SLOTS]; /* each mixed with the number of the ring that knows it */
static atomic_uint dormant_enqueues;
static pthread_key_t on_thread_exit;
static bool has_key;

static void hand_in_timer(Enqueue *open) {
    pause_timer(open->timer);
    submit_timer(open->timer);
    open->timer = NULL;
}

static void free_events(void *own) {
    Thread *thread = own;
    hand_in_timer(&thread->open);
    free(thread->ranges);
    free(thread->others);
    *thread = (Thread){0};
}

__attribute__((constructor)) static void prepare(void) { has_key = !pthread_key_create(&on_thread_exit, free_events); }

bool is_in_enqueue(void) { return self.open.depth > 0; }
const void *enqueues_domain(void) { return self.open.domain; }
Timer *enqueues_timer(void) { return self.open.timer; }

/* Gathering */

/* Returns the same items with twice the room, or else null, and then the enqueue is cut. */
static void *grown(Thread *thread, void *items, uint32_t *room, size_t item_bytes) {
    uint32_t wanted = *room ? 2 * *room : FIRST_EVENTS;
    void *moved = NULL;
    if (has_key && wanted <= MOST_EVENTS) moved = realloc(items, wanted * item_bytes);
    if (!moved) {
        thread->open.is_cut = true;
        return NULL;
    }
    *room = wanted;
    pthread_setspecific(on_thread_exit, thread);
    return moved;
}

static void add_other(Thread *thread, const Record *record) {
    if (thread->open.other_count == thread->other_room) {
        Record *moved = grown(thread, thread->others, &thread->other_room, sizeof *moved);
        if (!moved) return;
        thread->others = moved;
    }
    Record *added = &thread->others[thread->open.other_count++];
    *added = *record;
    added->spare = thread->open.range_count;
}

static Record range_record(uint32_t name, uint64_t at_ns) {
    if (name == POPPED) return (Record){.kind = POP, .end_ns = at_ns};
    return (Record){.kind = PUSH, .name = name, .start_ns = at_ns};
}

static inline void add_range(Thread *thread, uint32_t name) {
    if (thread->open.is_stamped) {
        Record stamped = range_record(name, now_ns());
        add_other(thread, &stamped);
        return;
    }
    if (thread->open.range_count == thread->range_room) {
        uint32_t *moved = grown(thread, thread->ranges, &thread->range_room, sizeof *moved);
        if (!moved) return;
        thread->ranges = moved;
    }
    thread->ranges[thread->open.range_count++] = name;
}

void add_to_enqueue(const Record *record) {
    Enqueue *open = &self.open;
    add_other(&self, record);
    if (record->kind == GRAPH_LAUNCH) {
        open->launched_graph = record->value;
        open->waited_ns = 0;
        open->must_send |= tracing != NOT_TRACING;
        return;
    }
    open->changes_a_graph = true;
    open->must_send = true;
    open->hash = mixed(open->hash, record->name);
}

Timer *enqueue_uses(Word stream, bool launches_a_graph) {
    Enqueue *open = &self.open;
    if (open->stream != NO_STREAM || !open->ring) return open->timer;
    open->stream = stream;
    open->timer = time_inference(stream, open->start_ns, launches_a_graph ? A_GRAPH : open->hash);
    return open->timer;
}

/* The kernel's name is looked up only if this is sent, and until then its function stands in `value`. */
void enqueue_launched(const Work *work, Word stream, uint32_t correlation) {
    Thread *thread = &self;
    Enqueue *open = &thread->open;
    Record launch = {.kind = LAUNCH, .detail = work->kind, .id = correlation, .value = work->function};
    launch.extra = stream_id(stream);
    launch.more = work->grid;
    add_other(thread, &launch);
    open->hash = mixed(open->hash, work->function);
    open->grid_hash = mixed(open->grid_hash, work->grid);
    open->waited_ns = 0;
    open->must_send |= correlation != 0;
}

void enqueue_waited(Word stream, uint64_t waited_ns) {
    Enqueue *open = &self.open;
    if (open->is_synchronous || stream == open->stream) open->waited_ns += waited_ns;
}

/* Sending */

/* Returns the ranges and the other events in their order, between an EVENTS record and room for the enqueue's own. */
static Record *merged_events(const Thread *thread, uint32_t total) {
    const Enqueue *open = &thread->open;
    Record *records = malloc((total + 2) * sizeof *records);
    if (!records) return NULL;
    records[0] = (Record){.kind = EVENTS, .id = total, .detail = open->is_cut};
    uint32_t range = 0;
    uint32_t other = 0;
    for (uint32_t n = 1; n <= total; n++) {
        if (other < open->other_count && thread->others[other].spare <= range) {
            records[n] = thread->others[other++];
        } else {
            records[n] = range_record(thread->ranges[range++], 0);
        }
        if (records[n].kind == LAUNCH) records[n].name = kernel_name_id(records[n].value);
    }
    return records;
}

static bool send_events(const Thread *thread, const Record *enqueue) {
    const Enqueue *open = &thread->open;
    uint32_t total = (uint32_t)least(open->range_count + open->other_count, MOST_EVENTS);
    Record *records = merged_events(thread, total);
    if (!records) return false;
    records[total + 1] = *enqueue;
    bool was_sent = open->ring == ring_number && publish(records, total + 2);
    if (open->changes_a_graph) {
        records[total + 1].detail |= REMEMBERED;
        remember(records, total + 2);
    }
    free(records);
    return was_sent;
}

static Record record_of(const Enqueue *open, uint64_t end_ns) {
    bool has_stream = open->stream != NO_STREAM;
    uint16_t device = has_stream || open->changes_a_graph ? current_device() : 0;
    return (Record){
        .kind = ENQUEUE,
        .detail = (uint16_t)(device << MANNER_BITS | (open->is_synchronous ? SYNCHRONOUS : 0)),
        .thread = thread_id(),
        .id = timer_id(open->timer),
        .name = open->owner,
        .start_ns = open->start_ns,
        .end_ns = end_ns,
        .value = mixed(open->hash, device),
        .extra = has_stream ? stream_id(open->stream) : NO_STREAM,
        .more = open->launched_graph,
        .spare = open->waited_ns << GRID_HASH_BITS | open->grid_hash >> (64 - GRID_HASH_BITS),
    };
}

static void end_enqueue(Thread *thread) {
    Enqueue *open = &thread->open;
    if (!open->ring && !open->changes_a_graph) return;
    pause_timer(open->timer);
    Record enqueue = record_of(open, open->ring ? stamp() : 0);
    uint64_t key = mixed(enqueue.value, open->ring) | 1; /* never 0, which is an empty slot */
    _Atomic uint64_t *known = &known_hashes[(key >> 1) % KNOWN_SLOTS];
    if (*known == key && !open->must_send && !open->is_stamped) {
        publish(&enqueue, 1);
    } else if (send_events(thread, &enqueue)) {
        *known = key;
    }
    hand_in_timer(open);
    if (tracing) inferences_in_window++;
    if (open->waited_ns) read_timers();
}

/* Its ranges */

static bool is_due_for_stamps(Thread *thread, uint64_t at_ns) {
    thread->since_stamped++;
    bool is_long_ago = thread->since_stamped > FEWEST_BETWEEN_STAMPS && at_ns - thread->stamped_at_ns > STAMP_EVERY_NS;
    if (thread->since_stamped < STAMP_EVERY && !is_long_ago) return false;
    thread->since_stamped = 0;
    thread->stamped_at_ns = at_ns;
    return true;
}

static bool is_followed_while_dormant(void) {
    if (open_captures) return true;
    return dormant_enqueues < FOLLOWED_WHILE_DORMANT && ++dormant_enqueues;
}

void begin_enqueue(const void *domain, bool is_synchronous) {
    Thread *thread = &self;
    hand_in_timer(&thread->open);
    thread->open.depth = 0;
    announce_tensorrt();
    if (is_awake) attend_to_windows(now_ns());
    if (!is_awake && !is_followed_while_dormant()) return;
    thread->open = (Enqueue){.depth = 1, .domain = domain, .stream = NO_STREAM, .is_synchronous = is_synchronous};
    if (!is_awake) return;
    thread->open.ring = ring_number;
    thread->open.start_ns = stamp();
    thread->open.is_stamped = is_due_for_stamps(thread, thread->open.start_ns);
}

int push_in_enqueue(uint32_t name, uint32_t owner) {
    Thread *thread = &self;
    Enqueue *open = &thread->open;
    if (!open->owner) open->owner = owner;
    open->hash = mixed(open->hash, name);
    add_range(thread, name);
    return open->depth < INT32_MAX ? open->depth++ : 0;
}

int pop_in_enqueue(void) {
    Thread *thread = &self;
    int depth = --thread->open.depth;
    if (depth) {
        add_range(thread, POPPED);
    } else {
        end_enqueue(thread);
    }
    return depth;
}
