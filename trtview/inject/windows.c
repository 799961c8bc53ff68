/* Short windows in which the GPU's work is traced, opened and closed by a thread of our own when the viewer asks. */
#include "inject.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 20, MOST_BUFFERS = 64, LONGEST_WINDOW_MS = 60000, LONGEST_FLUSH_MS = 3000 };
enum { IDLE_POLL_US = 5000, BUSY_POLL_US = 300 };
static const int ACTIVITIES[] = {KERNEL_ACTIVITY, COPY_ACTIVITY, MEMSET_ACTIVITY};

atomic_bool is_window_open;
atomic_uint inferences_in_window;
static atomic_int lent_buffers, traced_device = -1;
static atomic_bool is_exiting;
static pthread_mutex_t in_window = PTHREAD_MUTEX_INITIALIZER;
static pid_t owner;

static void lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records) {
    *buffer = lent_buffers < MOST_BUFFERS ? malloc(BUFFER_BYTES) : NULL;
    *bytes = *buffer ? BUFFER_BYTES : 0, *most_records = 0;
    lent_buffers += *buffer != NULL;
}

static uint64_t packed(const uint32_t *sizes) {
    return sizes[0] | (uint64_t)(sizes[1] & 0xffff) << 32 | (uint64_t)sizes[2] << 48;
}

static Record record_of(const void *activity) {
    const KernelActivity *kernel = activity;
    const CopyActivity *copy = activity;
    if (copy->kind == KERNEL_ACTIVITY) {
        Name *name = name_for(kernel->name);
        traced_device = (int)kernel->device;
        return (Record){KERNEL, 0, kernel->stream, kernel->correlation, name ? name->id : 0, kernel->start, kernel->end,
                        kernel->node, packed(kernel->grid), packed(kernel->block), 0};
    }
    if (copy->kind != COPY_ACTIVITY && copy->kind != MEMSET_ACTIVITY) return (Record){0};
    bool is_copy = copy->kind == COPY_ACTIVITY;
    bool is_pageable = is_copy && (copy->source_kind == PAGEABLE_MEMORY || copy->target_kind == PAGEABLE_MEMORY);
    return (Record){is_copy ? GPU_COPY : GPU_MEMSET, is_pageable ? PAGEABLE : 0, copy->stream, copy->correlation, 0,
                    copy->start, copy->end, copy->node, copy->bytes, 0, 0};
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t valid_bytes) {
    (void)context, (void)stream, (void)bytes;
    for (void *activity = NULL; valid_bytes && !cupti.ActivityGetNextRecord(buffer, valid_bytes, &activity);) {
        Record record = record_of(activity);
        if (record.kind) publish(&record, 1);
    }
    free(buffer);
    lent_buffers -= buffer != NULL;
}

static void announce(enum Stage stage) {
    Record record = {.kind = WINDOW, .detail = stage};
    cupti.GetTimestamp(&record.value);
    record.start_ns = now_ns();
    publish(&record, 1);
}

static void describe_device(int ordinal) {
    static const int ATTRIBUTES[] = {SM_COUNT, SM_CLOCK_KHZ, MEMORY_CLOCK_KHZ, BUS_BITS, MAJOR, MINOR};
    int (*get_text[2])(char *, int, int), (*get_attribute)(int *, int, int), values[6] = {0};
    char texts[2][128] = {{0}};
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver || !(*(void **)&get_text[0] = dlsym(driver, "cuDeviceGetName")) ||
        !(*(void **)&get_text[1] = dlsym(driver, "cuDeviceGetPCIBusId")) ||
        !(*(void **)&get_attribute = dlsym(driver, "cuDeviceGetAttribute")))
        return;
    for (int n = 0; n < 2; n++) get_text[n](texts[n], sizeof texts[n] - 1, ordinal);
    for (int n = 0; n < 6; n++) get_attribute(&values[n], ATTRIBUTES[n], ordinal);
    Name *name = name_for(texts[0]), *address = name_for(texts[1]);
    if (name && address)
        publish(&(Record){DEVICE, 0, 0, address->id, name->id, values[0], values[1], values[2], values[3], values[4],
                          values[5]}, 1);
}

static void trace_window(unsigned inferences, uint64_t longest_ms) {
    announce(OPENING);
    int status = cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer);
    for (size_t n = 0; n < 3 && !status; n++) status = cupti.ActivityEnable(ACTIVITIES[n]);
    if (status) publish(&(Record){.kind = CUPTI_STATE, .detail = 1, .id = (uint32_t)status}, 1);
    watch_launches(!status);
    inferences_in_window = 0;
    is_window_open = !status;
    announce(OPEN);
    uint64_t until_ns = now_ns() + (longest_ms < LONGEST_WINDOW_MS ? longest_ms : LONGEST_WINDOW_MS) * 1000000;
    while (!status && !is_exiting && inferences_in_window < inferences && now_ns() < until_ns) usleep(BUSY_POLL_US);
    announce(CLOSING);
    is_window_open = false;
    watch_launches(false);
    for (size_t n = 0; n < 3; n++) cupti.ActivityDisable(ACTIVITIES[n]);
    /* A plain flush returns a buffer only once the GPU has finished all that is in it. */
    until_ns = now_ns() + LONGEST_FLUSH_MS * 1000000ull;
    while (!cupti.ActivityFlushAll(0) && lent_buffers && !is_exiting && now_ns() < until_ns) usleep(BUSY_POLL_US);
    cupti.ActivityFlushAll(FORCED_FLUSH);
    announce(CLOSED);
}

static void *serve_windows(void *header) {
    RingHeader *ring = header;
    bool is_described = false;
    for (uint32_t served = 0; !is_exiting; usleep(IDLE_POLL_US)) {
        if (served == ring->window_number) continue;
        served = ring->window_number;
        pthread_mutex_lock(&in_window);
        if (!is_exiting) trace_window(ring->window_inferences, ring->window_ms);
        if (!is_described && traced_device >= 0) describe_device(traced_device), is_described = true;
        pthread_mutex_unlock(&in_window);
    }
    return NULL;
}

/* Our thread must be out of CUPTI before that is torn down. The wait is bounded, whatever state the program is in. */
static void stop_windows(void) {
    struct timespec until;
    is_exiting = true;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += 2;
    if (owner == getpid() && !pthread_mutex_timedlock(&in_window, &until)) pthread_mutex_unlock(&in_window);
}

int start_windows(void) {
    pthread_t thread;
    sigset_t all, programs;
    owner = getpid();
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &programs); /* so that the program's signals never land on our thread */
    int failed = pthread_create(&thread, NULL, serve_windows, open_ring());
    pthread_sigmask(SIG_SETMASK, &programs, NULL);
    if (failed) return NO_THREAD;
    pthread_detach(thread);
    atexit(stop_windows);
    return 0;
}
