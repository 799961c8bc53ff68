/* A CUDA driver with a simulated GPU, on which a kernel takes 20 us and an event 3. It aborts on what would harm a program. */
#include "fake_driver.h"

#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { KERNEL_NS = 20000, EVENT_NS = 3000, COPY_NS = 5000, NOT_FOUND = 500, CONTEXT = 0xc0 };
enum { MOST_STREAMS = 16, MOST_EVENTS = 1 << 16, MOST_GRAPHS = 1024, MOST_NODES = 16, HOLDS_IN_GOOD_WINDOWS = 60 };

typedef struct {
    int count;
    const char *kernels[MOST_NODES];
} Graph;

typedef struct {
    uint64_t busy_until_ns;
    bool is_held; /* so its work queues up, and starts at no time of the host's */
    Graph *capture;
} Stream;

typedef struct {
    uint64_t at_ns;
    Stream *stream;
    unsigned generation; /* 0 once it is destroyed */
} Event;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Stream streams[MOST_STREAMS];
static Event events[MOST_EVENTS];
static Graph graphs[MOST_GRAPHS];
static atomic_uint stream_count = 1, event_count, graph_count, captures, holds, holding, generation = 1;
static __thread Stream own_stream;
static __thread int capture_mode;

static Stream *stream_of(Word handle) {
    if (handle == PER_THREAD_STREAM) return &own_stream;
    return handle <= LEGACY_STREAM ? &streams[0] : (Stream *)handle;
}

static Word own_if_default(Word handle) { return handle ? handle : PER_THREAD_STREAM; }

/* Returns when the work ends. */
static uint64_t give(Stream *stream, uint64_t lasts_ns) {
    pthread_mutex_lock(&lock);
    if (!stream->is_held && stream->busy_until_ns < now_ns()) stream->busy_until_ns = now_ns();
    uint64_t end_ns = stream->busy_until_ns += lasts_ns;
    pthread_mutex_unlock(&lock);
    return end_ns;
}

static bool has_reached(Stream *stream, const uint64_t *at_ns) {
    if (holding) return false;
    pthread_mutex_lock(&lock);
    stream->is_held = false;
    bool has = *at_ns <= now_ns();
    pthread_mutex_unlock(&lock);
    return has;
}

static int await(Stream *stream, const uint64_t *at_ns) {
    while (!has_reached(stream, at_ns)) sched_yield();
    return 0;
}

static void run_kernel(Stream *stream, const char *name, uint32_t blocks, uint32_t correlation, uint64_t node) {
    uint64_t lasts_ns = strcmp(name, FAKE_INSTANT_KERNEL) ? KERNEL_NS * blocks / 8 : 0;
    uint64_t end_ns = give(stream, lasts_ns);
    KernelActivity kernel = {.kind = KERNEL_ACTIVITY, .start = end_ns - lasts_ns, .end = end_ns, .stream = 13};
    kernel.grid[0] = blocks;
    kernel.correlation = correlation;
    kernel.name = name;
    kernel.node = node;
    fake_cupti_kernel(&kernel);
}

bool fake_has_been_traced(void) { return fake_cupti_has_traced || (!graph_count && holds > HOLDS_IN_GOOD_WINDOWS); }

/* The device */

int cuInit(int flags) { return flags; }

int cuCtxGetCurrent(Word *context) {
    *context = CONTEXT;
    return 0;
}

int cuCtxGetDevice(int *device) {
    *device = 0;
    return 0;
}

int cuDeviceGetName(char *text, int room, int device) { return snprintf(text, room, "Fake GPU %d", device) < 0; }
int cuDeviceGetPCIBusId(char *text, int room, int device) { return snprintf(text, room, "0:0:%d", device) < 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute + device;
    return 0;
}

int cuDevicePrimaryCtxReset_v2(void) {
    generation++;
    return 0;
}

int cuMemAlloc_v2(void) { return 0; }

int cuGetProcAddress(const char *name, void **found, int version, uint64_t flags) {
    (void)version;
    Dl_info own;
    const FakeFunction *known = fake_function(name);
    if (!known) return NOT_FOUND;
    dladdr((void *)stream_of, &own);
    const char *symbol = flags == PER_THREAD_STREAM && known->per_thread_symbol ? known->per_thread_symbol : known->symbol;
    *found = dlsym(dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD), symbol);
    return 0;
}

/* Kernels and copies */

int cuFuncGetName(const char **name, Word function) {
    *name = (const char *)function;
    return 0;
}

int cuKernelGetName(const char **name, Word kernel) { return cuFuncGetName(name, kernel); }

int cuLaunchKernel(const char *name, unsigned x, int y, int z, int a, int b, int c, int bytes, Word handle) {
    assert(y == 1 && z == 1 && a == 128 && b == 1 && c == 1 && !bytes);
    Stream *stream = stream_of(handle);
    uint32_t correlation = fake_cupti_call();
    if (stream->capture) {
        stream->capture->kernels[stream->capture->count++] = name;
    } else {
        run_kernel(stream, name, x, correlation, 0);
    }
    return 0;
}

int cuLaunchKernel_ptsz(const char *name, unsigned x, int y, int z, int a, int b, int c, int bytes, Word handle) {
    return cuLaunchKernel(name, x, y, z, a, b, c, bytes, own_if_default(handle));
}

int cuPointerGetAttributes(unsigned count, int *attributes, void **values, Word pointer) {
    assert(count == 1 && *attributes == MEMORY_TYPE_ATTRIBUTE);
    if (pointer != FAKE_PAGEABLE) *(unsigned *)*values = pointer == FAKE_PINNED ? HOST_MEMORY : DEVICE_MEMORY;
    return 0;
}

static int copy_on(Word handle) {
    give(stream_of(handle), COPY_NS);
    return 0;
}

#define COPY(symbol)                                                                                 \
    int symbol(Word to, Word from, Word bytes, Word on) { return !(to && from && bytes) || copy_on(on); } \
    int symbol##_ptsz(Word to, Word from, Word bytes, Word on) { return symbol(to, from, bytes, own_if_default(on)); }
COPY(cuMemcpyHtoDAsync_v2)
COPY(cuMemcpyDtoHAsync_v2)
int cuMemcpy2DAsync_v2(const Copy2d *copy, Word handle) { return !copy || copy_on(handle); }

/* Streams and events */

int cuStreamCreate(Stream **made) {
    *made = &streams[stream_count++];
    return 0;
}

int cuStreamSynchronize(Word handle) { return await(stream_of(handle), &stream_of(handle)->busy_until_ns); }
int cuStreamSynchronize_ptsz(Word handle) { return cuStreamSynchronize(own_if_default(handle)); }
int cuStreamQuery(Word on) { return has_reached(stream_of(on), &stream_of(on)->busy_until_ns) ? 0 : NOT_READY; }

int cuCtxSynchronize(void) {
    for (unsigned n = 0; n < stream_count; n++) cuStreamSynchronize((Word)&streams[n]);
    return 0;
}

int cuMemcpy(void) { return cuCtxSynchronize(); }
int cuMemFree_v2(void) { return cuCtxSynchronize(); }

int cuEventCreate(Event **made) {
    *made = &events[event_count++];
    (*made)->generation = generation;
    return 0;
}

int cuEventDestroy_v2(Event *event) {
    assert(event->generation == generation);
    event->generation = 0;
    return 0;
}

int cuEventRecord(Event *event, Word handle) {
    Stream *stream = stream_of(handle);
    assert(event->generation == generation && !stream->capture);
    uint64_t at_ns = give(stream, EVENT_NS);
    pthread_mutex_lock(&lock);
    event->stream = stream;
    event->at_ns = at_ns;
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuEventSynchronize(Event *event) { return await(event->stream, &event->at_ns); }

int cuStreamWaitEvent(Word handle, const Event *event) {
    pthread_mutex_lock(&lock);
    Stream *stream = stream_of(handle);
    if (stream->busy_until_ns < event->at_ns) stream->busy_until_ns = event->at_ns;
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuEventElapsedTime(float *ms, const Event *from, Event *to) {
    assert(from->generation == generation && to->generation == generation);
    assert(!captures || capture_mode == RELAXED_CAPTURE);
    if (!has_reached(to->stream, &to->at_ns)) return NOT_READY;
    *ms = (float)(to->at_ns - from->at_ns) / NS_IN_A_MS;
    return 0;
}

typedef struct {
    void (*function)(void *);
    void *own;
} HostCall;

static void *call_on_the_host(void *own) {
    HostCall call = *(HostCall *)own;
    free(own);
    call.function(call.own);
    holding--;
    return NULL;
}

int cuLaunchHostFunc(Word handle, void (*function)(void *), void *own) {
    Stream *stream = stream_of(handle);
    assert(!stream->capture);
    give(stream, 0);
    holding++;
    holds++;
    pthread_mutex_lock(&lock);
    stream->is_held = true;
    pthread_mutex_unlock(&lock);
    HostCall *call = malloc(sizeof *call);
    *call = (HostCall){function, own};
    pthread_t thread;
    return pthread_create(&thread, NULL, call_on_the_host, call) || pthread_detach(thread);
}

/* Graphs */

int cuThreadExchangeStreamCaptureMode(int *mode) {
    int earlier = capture_mode;
    capture_mode = *mode;
    *mode = earlier;
    return 0;
}

int cuStreamBeginCapture_v2(Word handle) {
    stream_of(handle)->capture = &graphs[graph_count++];
    captures++;
    return 0;
}

int cuStreamEndCapture(Word handle, Graph **made) {
    *made = stream_of(handle)->capture;
    stream_of(handle)->capture = NULL;
    captures--;
    return 0;
}

int cuStreamIsCapturing(Word handle, int *status) {
    *status = stream_of(handle)->capture != NULL;
    return 0;
}

int cuStreamGetCaptureInfo_v2(Word handle, int *status, uint64_t *id, Graph **graph) {
    assert(!id);
    *graph = stream_of(handle)->capture;
    return cuStreamIsCapturing(handle, status);
}

int cuGraphInstantiateWithFlags(Graph **made, const Graph *graph) {
    *made = &graphs[graph_count++];
    **made = *graph;
    return 0;
}

int cuGraphLaunch(const Graph *graph, Word handle) {
    uint32_t correlation = fake_cupti_call();
    for (int n = 0; n < graph->count; n++) run_kernel(stream_of(handle), graph->kernels[n], 8, correlation, 100 + n);
    return 0;
}
