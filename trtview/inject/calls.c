/* The program's calls to the CUDA driver, which the stand-in passes here. The CUDA runtime's arrive too. */
#include "inject.h"

enum { LONGEST_POLL_PAUSE_NS = 20 * NS_IN_A_MS, TELL_OF_LAUNCHES_EVERY_NS = NS_IN_A_MS };
enum { MOST_OUTSIDE_LAUNCHES = 512 }; /* in a window, as each is held by itself */

/* One call, on its way to the driver. */
typedef struct {
    const Entry *entry;
    const Word *arguments;
    Word stream;
} Call;

__thread bool is_in_a_hook;
static __thread struct {
    uint64_t failing_since_ns; /* 0 where no query has failed */
    uint64_t latest_ns;
    Word done;        /* what the latest success was about */
    unsigned done_at; /* `orders` then */
} polling;
static __thread struct {
    Word stream;
    uint64_t at_ns;
} told_launch;
static atomic_uint orders;   /* grows when a stream or an event gets more to wait for, after a query */
static atomic_bool was_asked; /* so that threads which never query share no counter */
static atomic_uint outside_launches;

static int pass_on(const Call *call) { return forward(call->entry, call->arguments); }

/* Makes the call, and tells of it where it succeeds. */
static int timed(const Call *call, Record record) {
    record.start_ns = stamp();
    int status = pass_on(call);
    record.end_ns = stamp();
    if (!status) publish_own(record);
    told_launch.at_ns = 0;
    return status;
}

/* Work for the GPU */

static int capture_work(const Call *call, const Work *work, Word graph) {
    int status = pass_on(call);
    Record captured = {.kind = CAPTURED, .detail = work->kind, .extra = graph, .more = work->grid};
    if (status) return status;
    captured.name = kernel_name_id(work->function);
    note_graph_change(captured);
    return status;
}

static int launch_in_enqueue(const Call *call, const Work *work) {
    Timer *timer = enqueue_uses(call->stream, false);
    before_launch(timer, call->stream);
    int status = pass_on(call);
    if (status) return status;
    uint32_t correlation = latest_correlation();
    after_launch(timer, call->stream, work, correlation);
    enqueue_launched(work, call->stream, correlation);
    return status;
}

static Timer *time_outside_launch(Word stream) {
    if (tracing != TRACING_BY_EVENTS) {
        if (outside_launches) outside_launches = 0;
        return NULL;
    }
    Timer *timer = ++outside_launches > MOST_OUTSIDE_LAUNCHES ? NULL : start_timer(stream, MARKED);
    if (!timer) note_window_is_full();
    return timer;
}

/* Outside a window, the viewer hears only of the first in a run of launches. */
static int launch_outside(const Call *call, const Work *work) {
    uint64_t at_ns = now_ns();
    Timer *timer = time_outside_launch(call->stream);
    int status = pass_on(call);
    uint32_t correlation = status ? 0 : latest_correlation();
    if (!status) after_launch(timer, call->stream, work, correlation);
    pause_timer(timer);
    bool is_news = call->stream != told_launch.stream || at_ns - told_launch.at_ns > TELL_OF_LAUNCHES_EVERY_NS;
    if (!status && (correlation || is_news)) {
        told_launch.stream = call->stream;
        told_launch.at_ns = at_ns;
        Record record = {.kind = LAUNCH, .id = correlation, .start_ns = at_ns, .extra = stream_id(call->stream)};
        record.thread = thread_id();
        record.spare = current_device();
        publish(&record, 1);
    }
    submit_timer(timer);
    return status;
}

static int give_work(const Call *call, Work work) {
    Word graph = graph_capturing(call->stream);
    if (graph) return capture_work(call, &work, graph);
    if (!is_awake) return pass_on(call);
    return is_in_enqueue() ? launch_in_enqueue(call, &work) : launch_outside(call, &work);
}

static int launch(const Call *call) {
    const Word *a = call->arguments;
    return give_work(call, (Work){KERNEL, a[0], packed(a[1], a[2], a[3]), packed(a[4], a[5], a[6])});
}

static Word own_if_default(const Entry *entry, Word stream) {
    return !stream && entry->is_per_thread ? PER_THREAD_STREAM : stream;
}

static int launch_by_configuration(Call *call) {
    const LaunchConfiguration *how = (const LaunchConfiguration *)call->arguments[0];
    if (!how) return pass_on(call);
    call->stream = own_if_default(call->entry, how->stream);
    uint64_t grid = packed(how->grid[0], how->grid[1], how->grid[2]);
    uint64_t block = packed(how->block[0], how->block[1], how->block[2]);
    return give_work(call, (Work){KERNEL, call->arguments[1], grid, block});
}

static int copy(const Call *call) {
    if (!is_awake || graph_capturing(call->stream)) return give_work(call, (Work){.kind = COPY});
    Transfer transfer = transfer_of(call->entry->role, call->arguments);
    bool is_blocking = call->entry->stream_argument == NO_ARGUMENT;
    bool may_wait = is_blocking || transfer.is_pageable;
    if (is_in_enqueue() || !transfer.kind) {
        if (!may_wait) return give_work(call, (Work){.kind = COPY});
        pause_timer(enqueues_timer());
        return pass_on(call);
    }
    Record record = {.kind = transfer.kind, .value = transfer.bytes, .extra = stream_id(call->stream)};
    if (is_blocking) record.detail |= BLOCKING;
    if (transfer.is_pageable) record.detail |= PAGEABLE;
    int status = timed(call, record);
    if (may_wait && transfer.kind == COPY_OUT) read_timers();
    return status;
}

/* Graphs */

static int launch_graph_in_enqueue(const Call *call, Record record) {
    Timer *timer = enqueue_uses(call->stream, true);
    before_launch(timer, call->stream);
    int status = pass_on(call);
    record.more = latest_correlation();
    if (!status) add_to_enqueue(&record);
    return status;
}

static int launch_graph(const Call *call) {
    Record record = {.kind = GRAPH_LAUNCH, .value = call->arguments[0], .extra = stream_id(call->stream)};
    Word graph = graph_capturing(call->stream);
    if (graph) note_graph_change((Record){.kind = GRAPH_INCLUDED, .extra = graph, .value = record.value});
    if (graph || !is_awake) return pass_on(call);
    if (is_in_enqueue()) return launch_graph_in_enqueue(call, record);

    attend_to_windows(now_ns());
    record.start_ns = stamp();
    Timer *timer = time_inference(call->stream, record.start_ns, A_GRAPH);
    int status = pass_on(call);
    record.more = latest_correlation();
    pause_timer(timer);
    record.end_ns = stamp();
    record.id = timer_id(timer);
    record.detail = current_device();
    if (!status) publish_own(record);
    submit_timer(timer);
    if (tracing) inferences_in_window++;
    return status;
}

/* Events and waits */

static int record_event(const Call *call) {
    if (!is_awake || graph_capturing(call->stream)) return pass_on(call);
    if (is_in_enqueue()) {
        enqueue_uses(call->stream, false);
        return pass_on(call);
    }
    int status = pass_on(call);
    if (!status) publish_own((Record){EVENT_RECORDED, .value = call->arguments[0], .extra = stream_id(call->stream)});
    return status;
}

static int follow_event(const Call *call) {
    int status = pass_on(call);
    if (status || !is_awake || graph_capturing(call->stream)) return status;
    if (is_in_enqueue()) {
        note_dependency(enqueues_timer());
    } else {
        publish_own((Record){EVENT_FOLLOWED, .value = call->arguments[1], .extra = stream_id(call->stream)});
    }
    return status;
}

static Record wait_record(const Call *call) {
    bool is_a_query = call->entry->role >= POLLS_A_STREAM;
    switch (call->entry->role) {
    case AWAITS_A_STREAM:
    case POLLS_A_STREAM:
        return (Record){.kind = STREAM_WAIT, .detail = is_a_query, .extra = stream_id(call->stream)};
    case AWAITS_THE_DEVICE:
        return (Record){.kind = DEVICE_WAIT, .detail = current_device()};
    default:
        return (Record){.kind = EVENT_WAIT, .detail = is_a_query, .value = call->arguments[0]};
    }
}

/* The times of what was waited for go first, so that the viewer has them as it ends those inferences. */
static void tell_of_wait(const Call *call, uint64_t start_ns, uint64_t end_ns) {
    Record record = wait_record(call);
    record.start_ns = start_ns;
    record.end_ns = end_ns;
    read_timers();
    publish_own(record);
    told_launch.at_ns = 0;
    attend_to_windows(end_ns);
}

static int wait_in_enqueue(const Call *call) {
    pause_timer(enqueues_timer());
    uint64_t start_ns = now_ns();
    int status = pass_on(call);
    enqueue_waited(call->entry->role == AWAITS_A_STREAM ? call->stream : NO_STREAM, now_ns() - start_ns);
    return status;
}

static int await(const Call *call) {
    if (is_in_enqueue()) return wait_in_enqueue(call);
    uint64_t start_ns = stamp();
    int status = pass_on(call);
    if (!status) tell_of_wait(call, start_ns, stamp());
    return status;
}

/* A run of queries that ends in a success is one wait. A second success, with no order since, is no news. */
static int query(const Call *call) {
    if (is_in_enqueue()) {
        pause_timer(enqueues_timer());
        return pass_on(call);
    }
    was_asked = true;
    unsigned orders_before = orders;
    int status = pass_on(call);
    bool is_known = polling.done == call->arguments[0] && polling.done_at == orders_before;
    if (!status && is_known && !polling.failing_since_ns) return status;
    uint64_t at_ns = stamp();
    if (!polling.failing_since_ns || at_ns - polling.latest_ns > LONGEST_POLL_PAUSE_NS) polling.failing_since_ns = at_ns;
    polling.latest_ns = at_ns;
    if (status) return status;
    tell_of_wait(call, polling.failing_since_ns, at_ns);
    polling.failing_since_ns = 0;
    polling.done = call->arguments[0];
    polling.done_at = orders_before;
    return status;
}

/* Any of these can wait for the whole device. */
static int delay(const Call *call, enum Kind kind) {
    pause_timer(enqueues_timer());
    int status = timed(call, (Record){.kind = kind, .detail = is_in_enqueue()});
    if (kind == FREE) read_timers();
    return status;
}

static int watch_if_awake(const Call *call) {
    switch (call->entry->role) {
    case AWAITS_A_STREAM:
    case AWAITS_AN_EVENT:
    case AWAITS_THE_DEVICE:
        return await(call);
    case POLLS_A_STREAM:
    case POLLS_AN_EVENT:
        return query(call);
    case ALLOCATES:
        return delay(call, ALLOCATE);
    case FREES:
        return delay(call, FREE);
    default:
        return delay(call, LOAD);
    }
}

static int watch(Call *call) {
    enum Role role = call->entry->role;
    if (role <= FOLLOWS_AN_EVENT && was_asked && atomic_exchange(&was_asked, false)) orders++;
    switch (role) {
    case LAUNCHES:
        return launch(call);
    case LAUNCHES_BY_CONFIGURATION:
        return launch_by_configuration(call);
    case LAUNCHES_A_GRAPH:
        return launch_graph(call);
    case FILLS:
        return give_work(call, (Work){.kind = MEMSET});
    case COPIES_ON_THE_GPU:
        return give_work(call, (Work){.kind = COPY});
    case COPIES_IN ... COPIES_ONE_3D_BLOCK:
        return copy(call);
    case RECORDS_AN_EVENT:
        return record_event(call);
    case FOLLOWS_AN_EVENT:
        return follow_event(call);
    case AWAITS_A_STREAM ... LOADS_CODE:
        return is_awake ? watch_if_awake(call) : pass_on(call);
    case ENDS_A_CONTEXT:
        destroy_timers();
        return pass_on(call);
    default:
        return watch_graph_call(call->entry, call->arguments, call->stream);
    }
}

EXPORTED int trtview_call(const Entry *entry, const Word *arguments) {
    wake_if_asked();
    bool is_watched = is_awake || open_captures || entry->role >= BEGINS_A_CAPTURE;
    if (!is_watched || !driver.CtxGetCurrent || is_in_a_hook) return forward(entry, arguments);
    Word stream = entry->stream_argument == NO_ARGUMENT ? 0 : arguments[entry->stream_argument];
    Call call = {entry, arguments, own_if_default(entry, stream)};
    is_in_a_hook = true;
    int status = watch(&call);
    is_in_a_hook = false;
    return status;
}
