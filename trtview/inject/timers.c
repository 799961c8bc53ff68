/* Times work on the GPU with CUDA events: an inference as a whole, or on a held stream each of its launches.
   The program's own threads record and read them, and never wait for one. */
#include "inject.h"

#include <pthread.h>
#include <stdlib.h>

enum { TIMERS = 256, MOST_EVENTS = 1 << 15, FIRST_ROOM = 4, MANY_UNREAD = 8 };
enum { LAUNCHES_IN_A_HOLD = 128 }; /* far fewer than fill the driver's queue */
enum State { UNUSED, TAKEN, UNREAD };

/* The time between two of a timer's events: that of one launch, or with no work that of one hold. */
typedef struct {
    uint32_t from, to;
    Record work;
} Span;

struct Timer {
    _Atomic enum State state;
    _Atomic Word context; /* of its events */
    unsigned generation;  /* of its events */
    Word *events;
    Span *spans; /* there are never more than events */
    uint32_t event_count, room;

    uint32_t id;
    enum Style style;
    Word stream;
    uint64_t started_ns;
    uint32_t used_events, span_count;
    bool is_running, has_failed;
    uint32_t ticket, hold_from, launches_in_hold;
    Word latest_stream; /* where the latest event can also start the next launch, or NO_STREAM */
};

atomic_int held_timers;
static Timer timers[TIMERS];
static atomic_int timers_in_use, unread_timers, all_events;
static atomic_uint serial;
/* Whoever uses an event holds this for reading, so that none is in use as its context ends. */
static pthread_rwlock_t events_lock = PTHREAD_RWLOCK_INITIALIZER;
static unsigned generation;

static void forget_parent(void) {
    pthread_rwlock_init(&events_lock, NULL);
    memset(timers, 0, sizeof timers);
    timers_in_use = unread_timers = all_events = held_timers = 0;
}

__attribute__((constructor)) static void prepare(void) { pthread_atfork(NULL, NULL, forget_parent); }

static bool lock_events(const Timer *timer) {
    if (pthread_rwlock_tryrdlock(&events_lock)) return false;
    if (timer->generation == generation) return true;
    pthread_rwlock_unlock(&events_lock);
    return false;
}

void destroy_timers(void) {
    if (!all_events) return;
    pthread_rwlock_wrlock(&events_lock);
    for (Timer *timer = timers; timer < timers + TIMERS; timer++) {
        for (uint32_t n = 0; n < timer->event_count; n++) driver.EventDestroy_v2(timer->events[n]);
        timer->event_count = 0;
        timer->context = 0;
    }
    all_events = 0;
    generation++;
    pthread_rwlock_unlock(&events_lock);
}

/* Recording */

static bool make_room(Timer *timer) {
    uint32_t room = timer->room ? 2 * timer->room : FIRST_ROOM;
    Word *events = realloc(timer->events, room * sizeof *events);
    if (!events) return false;
    timer->events = events;
    Span *spans = realloc(timer->spans, room * sizeof *spans);
    if (!spans) return false;
    timer->spans = spans;
    timer->room = room;
    return true;
}

static bool add_event(Timer *timer) {
    if (all_events >= MOST_EVENTS || (timer->event_count == timer->room && !make_room(timer))) return false;
    if (driver.EventCreate(&timer->events[timer->event_count], 0)) return false;
    timer->event_count++;
    all_events++;
    return true;
}

static bool is_capturing(Word stream) {
    int status = 0;
    return driver.StreamIsCapturing(stream, &status) || status;
}

/* Records the timer's next event, and returns its number. */
static uint32_t mark(Timer *timer, Word stream) {
    if (timer->has_failed || !lock_events(timer)) {
        timer->has_failed = true;
        return 0;
    }
    uint32_t number = timer->used_events++;
    bool has_event = number < timer->event_count || add_event(timer);
    timer->has_failed = !has_event || is_capturing(stream) || driver.EventRecord(timer->events[number], stream);
    timer->latest_stream = stream;
    pthread_rwlock_unlock(&events_lock);
    return number;
}

static void add_span(Timer *timer, uint32_t from, uint32_t to, Record work) {
    if (!timer->has_failed) timer->spans[timer->span_count++] = (Span){from, to, work};
}

static void resume(Timer *timer) {
    if (timer->is_running || timer->has_failed) return;
    timer->is_running = true;
    if (timer->style == UNHELD) {
        if (!timer->used_events) mark(timer, timer->stream);
        return;
    }
    timer->ticket = is_capturing(timer->stream) ? 0 : hold(timer->stream);
    timer->has_failed = !timer->ticket;
    timer->launches_in_hold = 0;
    timer->hold_from = mark(timer, timer->stream);
}

void pause_timer(Timer *timer) {
    if (!timer || !timer->is_running) return;
    timer->is_running = false;
    if (timer->style == UNHELD) { /* its one span runs from the first event to the latest pause */
        timer->used_events = 1;
        timer->span_count = 0;
    }
    add_span(timer, timer->hold_from, mark(timer, timer->stream), (Record){0});
    if (timer->ticket && !release(timer->ticket)) timer->has_failed = true;
    timer->ticket = 0;
}

/* Events belong to a context, so a timer is free only for its own. */
static Timer *take_timer(Word context) {
    for (int n = 0; n < TIMERS; n++) {
        Timer *timer = &timers[n];
        enum State unused = UNUSED;
        if (timer->state != UNUSED || !atomic_compare_exchange_strong(&timer->state, &unused, TAKEN)) continue;
        if (timer->context && timer->context != context) {
            timer->state = UNUSED;
            continue;
        }
        timer->context = context;
        timer->generation = generation;
        if (n >= timers_in_use) timers_in_use = n + 1;
        return timer;
    }
    return NULL;
}

Timer *start_timer(Word stream, enum Style style) {
    Word context = 0;
    if (driver.CtxGetCurrent(&context) || !context) return NULL;
    if (unread_timers > MANY_UNREAD) read_timers(); /* the program waits seldom, or in ways that we do not see */
    if (pthread_rwlock_tryrdlock(&events_lock)) return NULL;
    Timer *timer = take_timer(context);
    pthread_rwlock_unlock(&events_lock);
    if (!timer) return NULL;
    timer->id = ++serial;
    timer->style = style;
    timer->stream = stream;
    timer->started_ns = style == MARKED ? now_ns() : 0;
    timer->used_events = timer->span_count = timer->hold_from = 0;
    timer->has_failed = false;
    if (style != UNHELD) held_timers++;
    resume(timer);
    return timer;
}

void before_launch(Timer *timer, Word stream) {
    if (!timer) return;
    if (timer->style != UNHELD && timer->launches_in_hold++ == LAUNCHES_IN_A_HOLD) pause_timer(timer);
    resume(timer);
    if (timer->style == MARKED && timer->latest_stream != stream) mark(timer, stream);
}

void after_launch(Timer *timer, Word stream, const Work *work, uint32_t correlation) {
    if (!timer || timer->style != MARKED) return;
    Record record = {
        .kind = GPU_WORK,
        .detail = work->kind,
        .thread = (uint32_t)mixed(0, stream_id(stream)),
        .id = correlation,
        .name = kernel_name_id(work->function),
        .extra = work->grid,
        .more = work->block,
    };
    uint32_t from = timer->used_events - 1;
    add_span(timer, from, mark(timer, stream), record);
}

/* The time that a stream waits for another belongs to no launch. */
void note_dependency(Timer *timer) {
    if (timer) timer->latest_stream = NO_STREAM;
}

uint32_t timer_id(const Timer *timer) { return timer && !timer->has_failed ? timer->id : 0; }

static void free_timer(Timer *timer) {
    if (timer->style != UNHELD) held_timers--;
    timer->state = UNUSED;
}

void submit_timer(Timer *timer) {
    if (!timer) return;
    if (timer->has_failed) {
        free_timer(timer);
        return;
    }
    unread_timers++;
    timer->state = UNREAD;
}

/* Reading */

static int elapsed(const Timer *timer, uint32_t from, uint32_t to, uint64_t *ns) {
    float ms = 0;
    int status = driver.EventElapsedTime(&ms, timer->events[from], timer->events[to]);
    *ns = ms > 0 ? (uint64_t)((double)ms * NS_IN_A_MS) : 0;
    return status;
}

/* Returns the driver's status, which is NOT_READY while the GPU has yet to reach an event. */
static int measure(Timer *timer, uint64_t *held_ns) {
    for (uint32_t n = timer->span_count; n-- > 0;) { /* from the last, which is the likeliest not to be ready */
        Span *span = &timer->spans[n];
        uint64_t took_ns, since_start_ns = 0;
        int status = elapsed(timer, span->from, span->to, &took_ns);
        if (!status && span->work.kind) status = elapsed(timer, 0, span->from, &since_start_ns);
        if (status) return status;
        span->work.start_ns = timer->started_ns + since_start_ns;
        span->work.end_ns = span->work.start_ns + took_ns;
        if (!span->work.kind) *held_ns += took_ns;
    }
    return 0;
}

/* Returns whether the timer is done with. */
static bool read_timer(Timer *timer) {
    if (!lock_events(timer)) return true;
    Record whole = {.kind = GPU_TIME, .id = timer->id, .detail = timer->style};
    int status = measure(timer, &whole.value);
    pthread_rwlock_unlock(&events_lock);
    if (status) return status != NOT_READY;
    for (uint32_t n = 0; n < timer->span_count; n++) {
        if (timer->spans[n].work.kind) publish(&timer->spans[n].work, 1);
    }
    publish(&whole, 1);
    return true;
}

void read_timers(void) {
    if (!unread_timers) return;
    Word context = 0;
    driver.CtxGetCurrent(&context);
    int mode = RELAXED_CAPTURE; /* or asking about an event would break another thread's capture */
    driver.ThreadExchangeStreamCaptureMode(&mode);
    for (Timer *timer = timers; timer < timers + timers_in_use; timer++) {
        enum State unread = UNREAD;
        if (context && timer->context && timer->context != context) continue;
        if (timer->state != UNREAD || !atomic_compare_exchange_strong(&timer->state, &unread, TAKEN)) continue;
        if (read_timer(timer)) {
            unread_timers--;
            free_timer(timer);
        } else {
            timer->state = UNREAD;
        }
    }
    driver.ThreadExchangeStreamCaptureMode(&mode);
}
