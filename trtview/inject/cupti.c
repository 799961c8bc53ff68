/* Traces a window with CUPTI, on a thread of its own. CUPTI slows the program from then on, so it loads only on request. */
#include "inject.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 20, MOST_BUFFERS = 64, LONGEST_WINDOW_MS = 60000, LONGEST_FLUSH_MS = 3000 };
enum { POLL_US = 300, LONGEST_WAIT_AT_EXIT_S = 2, NOT_LOADED = -1 };
static const int ACTIVITIES[] = {KERNEL_ACTIVITY, COPY_ACTIVITY, MEMSET_ACTIVITY};

__thread uint32_t cupti_correlation;
static Cupti cupti;
static void *subscriber;
static int load_status = NOT_LOADED;
static WindowRequest requested;
static atomic_int lent_buffers;
static atomic_bool is_exiting;
static pthread_mutex_t in_window = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t owner;

/* Loading */

static void *open_newest_cupti(int flags) {
    static const char *const NAMES[] = {"libcupti.so.13",   "libcupti.so.12",   "libcupti.so.11.8", "libcupti.so.11.7",
                                        "libcupti.so.11.6", "libcupti.so.11.5", "libcupti.so.11.4"};
    for (size_t n = 0; n < COUNT_OF(NAMES); n++) {
        void *library = dlopen(NAMES[n], flags);
        if (library) return library;
    }
    return NULL;
}

/* One that the program has loaded comes first, as two in a process would fight. */
static void *open_cupti(void) {
    void *loaded = open_newest_cupti(RTLD_LAZY | RTLD_NOLOAD);
    if (loaded) return loaded;
    const char *found_by_viewer = getenv("TRTVIEW_CUPTI");
    if (found_by_viewer) return dlopen(found_by_viewer, RTLD_LAZY);
    return open_newest_cupti(RTLD_LAZY);
}

#define FOUND(name) (*(void **)&cupti.name = dlsym(library, "cupti" #name))

static bool find_functions(void *library) {
    return FOUND(Subscribe) && FOUND(EnableDomain) && FOUND(GetVersion) &&
           FOUND(ActivityRegisterCallbacks) && FOUND(ActivityEnable) && FOUND(ActivityDisable) &&
           FOUND(ActivityFlushAll) && FOUND(ActivityGetNextRecord);
}

/* The stand-in sees each call. This only learns the number by which CUPTI will name its work. */
static void on_call(void *own, int domain, uint32_t id, const void *data) {
    (void)own;
    (void)id;
    if (domain == DRIVER_CALLS) cupti_correlation = ((const CallData *)data)->correlation;
}

/* Returns 0, CUPTI's status or one of enum Problem. */
static int load_cupti(void) {
    void *library = open_cupti();
    if (!library || !find_functions(library)) {
        dlerror(); /* or the program would find our error */
        return NO_CUPTI;
    }
    uint32_t version = 0;
    cupti.GetVersion(&version);
    /* CUDA 11's crashes on a graph that was made before it. */
    if (has_graphs && version < FIRST_VERSION_FOR_EARLIER_GRAPHS) return TOO_LATE_FOR_GRAPHS;
    return cupti.Subscribe(&subscriber, on_call, NULL);
}

static void announce_status(int status) { publish(&(Record){.kind = CUPTI_STATE, .id = (uint32_t)status}, 1); }

/* With --cupti, the CUDA driver calls this as it starts. */
EXPORTED int InitializeInjection(void) {
    wake_if_asked();
    pthread_mutex_lock(&in_window);
    if (is_awake && load_status == NOT_LOADED) {
        load_status = load_cupti();
        announce_status(load_status);
    }
    pthread_mutex_unlock(&in_window);
    return 1;
}

/* The GPU's work */

static void lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records) {
    *buffer = NULL;
    *bytes = 0;
    *most_records = 0;
    if (lent_buffers < MOST_BUFFERS) *buffer = malloc(BUFFER_BYTES);
    if (!*buffer) return;
    *bytes = BUFFER_BYTES;
    lent_buffers++;
}

static void publish_kernel(const KernelActivity *kernel) {
    Record record = {
        .kind = GPU_WORK,
        .detail = KERNEL,
        .thread = kernel->stream,
        .id = kernel->correlation,
        .name = id_of(name_for(kernel->name)),
        .start_ns = kernel->start,
        .end_ns = kernel->end,
        .value = kernel->node,
        .extra = packed(kernel->grid[0], kernel->grid[1], kernel->grid[2]),
        .more = packed(kernel->block[0], kernel->block[1], kernel->block[2]),
    };
    publish(&record, 1);
}

static void publish_copy(enum WorkKind kind, const CopyActivity *copy) {
    Record record = {
        .kind = GPU_WORK,
        .detail = kind,
        .thread = copy->stream,
        .id = copy->correlation,
        .start_ns = copy->start,
        .end_ns = copy->end,
        .value = copy->node,
    };
    publish(&record, 1);
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t valid_bytes) {
    (void)context;
    (void)stream;
    (void)bytes;
    void *activity = NULL;
    while (valid_bytes && cupti.ActivityGetNextRecord(buffer, valid_bytes, &activity) == 0) {
        uint32_t kind = *(const uint32_t *)activity;
        if (kind == KERNEL_ACTIVITY) publish_kernel(activity);
        if (kind == COPY_ACTIVITY) publish_copy(COPY, activity);
        if (kind == MEMSET_ACTIVITY) publish_copy(MEMSET, activity);
    }
    if (!buffer) return;
    free(buffer);
    lent_buffers--;
}

/* A window */

static void announce(enum Stage stage) { announce_stage(stage, BY_CUPTI, now_ns()); }

static int start_tracing(void) {
    int status = cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer);
    for (size_t n = 0; n < COUNT_OF(ACTIVITIES) && !status; n++) status = cupti.ActivityEnable(ACTIVITIES[n]);
    return status ? status : cupti.EnableDomain(1, subscriber, DRIVER_CALLS);
}

static void wait_for_inferences(void) {
    uint64_t until_ns = now_ns() + least(requested.longest_ms, LONGEST_WINDOW_MS) * NS_IN_A_MS;
    inferences_in_window = 0;
    tracing = TRACING_BY_CUPTI;
    announce(OPEN);
    while (!is_exiting && is_awake && inferences_in_window < requested.inferences && now_ns() < until_ns) {
        usleep(POLL_US);
    }
    announce(CLOSING);
    tracing = NOT_TRACING;
}

static void stop_tracing(void) {
    cupti.EnableDomain(0, subscriber, DRIVER_CALLS);
    for (size_t n = 0; n < COUNT_OF(ACTIVITIES); n++) cupti.ActivityDisable(ACTIVITIES[n]);
    /* A plain flush returns a buffer only once the GPU has finished all that is in it. */
    uint64_t until_ns = now_ns() + (uint64_t)LONGEST_FLUSH_MS * NS_IN_A_MS;
    while (cupti.ActivityFlushAll(0) == 0 && lent_buffers && !is_exiting && now_ns() < until_ns) usleep(POLL_US);
    cupti.ActivityFlushAll(FORCED_FLUSH);
}

/* Our thread must be out of CUPTI before that is torn down. The wait is bounded, whatever state the program is in. */
static void stop_windows(void) {
    struct timespec until;
    is_exiting = true;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += LONGEST_WAIT_AT_EXIT_S;
    if (owner != getpid()) return; /* a forked child has no such thread */
    if (pthread_mutex_timedlock(&in_window, &until) == 0) pthread_mutex_unlock(&in_window);
}

static void trace_window(void) {
    announce(OPENING);
    describe_devices();
    if (load_status == NOT_LOADED) {
        load_status = load_cupti();
        atexit(stop_windows); /* again, so that it runs before CUPTI's own handlers */
    }
    int status = load_status ? load_status : start_tracing();
    announce_status(status);
    if (!status) wait_for_inferences();
    if (!load_status) stop_tracing();
    announce(CLOSED);
}

static void *serve_window(void *unused) {
    is_in_a_hook = true;
    pthread_mutex_lock(&in_window);
    if (!is_exiting) trace_window();
    pthread_mutex_unlock(&in_window);
    end_cupti_window();
    return unused;
}

bool start_cupti_window(WindowRequest request) {
    pthread_t thread;
    sigset_t all, programs;
    if (!atomic_exchange(&owner, getpid())) atexit(stop_windows);
    requested = request;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &programs); /* so that the program's signals never land on our thread */
    int failed = pthread_create(&thread, NULL, serve_window, NULL);
    pthread_sigmask(SIG_SETMASK, &programs, NULL);
    if (failed) {
        announce_status(NO_THREAD);
        return false;
    }
    pthread_detach(thread);
    return true;
}
