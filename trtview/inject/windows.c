/* Short windows in which kernels are timed, when the viewer asks. The program's own threads open and close them. */
#include "inject.h"

#include <pthread.h>

enum { ATTEND_EVERY_NS = NS_IN_A_MS, LOOK_FOR_VIEWER_EVERY_NS = 100 * NS_IN_A_MS };
enum { LONGEST_WINDOW_MS = 60000, LONGEST_CLOSING_MS = 3000 };
/* A pair of events costs a few microseconds, so a thread that keeps up a faster pace than this has only some timed. */
enum { TIMED_EVERY_NS = 400 * NS_IN_A_US, LONGEST_BURST = 64 };
enum Phase { NO_WINDOW, WITH_CUPTI, TIMING, READING };

_Atomic enum Tracing tracing;
atomic_uint inferences_in_window;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t attend_at_ns;
static _Atomic enum Phase phase;
static atomic_bool is_full;
static atomic_uint correlations, turns[251];
static uint64_t look_for_viewer_at_ns, until_ns;
static WindowRequest served;
static unsigned served_ring;
static __thread uint64_t paid_until_ns;

static void forget_parent(void) {
    pthread_mutex_init(&lock, NULL);
    phase = NO_WINDOW;
    tracing = NOT_TRACING;
}

__attribute__((constructor)) static void prepare(void) { pthread_atfork(NULL, NULL, forget_parent); }

void announce_stage(enum Stage stage, enum Tracer tracer, uint64_t at_ns) {
    Record record = {.kind = WINDOW, .detail = stage, .id = tracer, .start_ns = at_ns, .extra = is_full};
    publish(&record, 1);
}

static void announce(enum Stage stage, uint64_t at_ns) { announce_stage(stage, BY_EVENTS, at_ns); }

void note_window_is_full(void) { is_full = true; }

void end_cupti_window(void) { phase = NO_WINDOW; }

static void open_window(WindowRequest request, uint64_t at_ns) {
    served = request;
    is_full = false;
    inferences_in_window = 0;
    if (request.tracer == BY_CUPTI) {
        phase = WITH_CUPTI;
        if (!start_cupti_window(request)) phase = NO_WINDOW;
        return;
    }
    announce(OPENING, at_ns);
    describe_devices();
    uint64_t open_ns = now_ns();
    until_ns = open_ns + least(request.longest_ms, LONGEST_WINDOW_MS) * NS_IN_A_MS;
    announce(OPEN, open_ns);
    phase = TIMING;
    if (request.inferences) tracing = TRACING_BY_EVENTS;
}

/* A window that ran out while the program was idle ends at its limit, and not at the call that finds it so. */
static void close_window_if_due(uint64_t at_ns) {
    if (phase == TIMING && (inferences_in_window >= served.inferences || is_full || at_ns > until_ns)) {
        tracing = NOT_TRACING;
        phase = READING;
        until_ns = least(at_ns, until_ns);
        announce(CLOSING, until_ns);
    }
    if (phase != READING) return;
    bool was_waiting = held_timers;
    if (was_waiting) read_timers();
    if (held_timers && at_ns < until_ns + (uint64_t)LONGEST_CLOSING_MS * NS_IN_A_MS) return;
    announce(CLOSED, was_waiting ? at_ns : until_ns);
    phase = NO_WINDOW;
}

static void attend(uint64_t at_ns) {
    if (at_ns > look_for_viewer_at_ns) {
        look_for_viewer_at_ns = at_ns + LOOK_FOR_VIEWER_EVERY_NS;
        leave_ring_if_unread();
    }
    if (served_ring != ring_number) {
        served_ring = ring_number;
        served.number = 0;
        if (phase == WITH_CUPTI) return; /* its thread closes it */
        tracing = NOT_TRACING;
        phase = NO_WINDOW;
    }
    if (phase != NO_WINDOW) {
        close_window_if_due(at_ns);
        return;
    }
    WindowRequest request = requested_window();
    if (request.number != served.number && driver.CtxGetCurrent) open_window(request, at_ns);
}

void attend_to_windows(uint64_t at_ns) {
    if ((at_ns < attend_at_ns && phase < TIMING) || pthread_mutex_trylock(&lock)) return;
    attend_at_ns = at_ns + ATTEND_EVERY_NS;
    attend(at_ns);
    pthread_mutex_unlock(&lock);
}

/* Half of the inferences are held without an event after each launch, which shows what those events add. Engines
   with the same first ranges share their turns, so those follow the Thue-Morse sequence, which has no period. */
static enum Style style_in_window(uint64_t engine) {
    return __builtin_parity(turns[engine % COUNT_OF(turns)]++) ? HELD : MARKED;
}

Timer *time_inference(Word stream, uint64_t at_ns, uint64_t engine) {
    if (tracing == TRACING_BY_EVENTS && engine != A_GRAPH) return start_timer(stream, style_in_window(engine));
    if (paid_until_ns < at_ns) paid_until_ns = at_ns;
    if (paid_until_ns - at_ns > LONGEST_BURST * TIMED_EVERY_NS) return NULL;
    paid_until_ns += TIMED_EVERY_NS;
    return start_timer(stream, UNHELD);
}

uint32_t latest_correlation(void) {
    if (tracing == TRACING_BY_CUPTI) return cupti_correlation;
    return tracing ? ++correlations : 0;
}
