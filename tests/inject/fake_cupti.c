/* Stands in for CUPTI, and for the driver behind it. program.c calls the fake_ functions where it would call CUDA. */
#include "../../trtview/inject/inject.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const char *const NAMES[] = {
    NULL, "cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuStreamSynchronize", "cuCtxSynchronize", "cuLaunchKernel",
    "cuGraphLaunch", "cuGraphInstantiateWithFlags", "cuMemAlloc_v2", "cuMemFree_v2", "cuEventQuery", "cuInit",
};
enum { CALLS = sizeof NAMES / sizeof *NAMES, ACTIVITY_BYTES = sizeof(KernelActivity), MOST_ACTIVITIES = 5000 };

static _Atomic(OnCall) on_call;
static atomic_bool is_watched[CALLS], is_tracing, is_stuck;
static atomic_uint correlations;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LendBuffer lend;
static TakeBuffer take;
static uint8_t *buffer;
static size_t used_bytes;

int cuptiSubscribe(void **subscriber, OnCall callback, void *own) {
    *subscriber = own;
    if (getenv("FAKE_CUPTI_IS_TAKEN")) return 39;
    on_call = callback;
    return 0;
}

int cuptiEnableCallback(uint32_t is_on, void *subscriber, int domain, uint32_t id) {
    if (domain == DRIVER_CALLS && !subscriber) is_watched[id] = is_on;
    return 0;
}

int cuptiGetCallbackName(int domain, uint32_t id, const char **name) {
    return domain != DRIVER_CALLS || id >= CALLS || !(*name = NAMES[id]);
}

int cuptiGetGraphNodeId(const void *node, uint64_t *id) { return *id = (uintptr_t)node, 0; }
int cuptiGetTimestamp(uint64_t *ns) { return *ns = now_ns(), 0; }
int cuptiActivityRegisterCallbacks(LendBuffer lender, TakeBuffer taker) { return lend = lender, take = taker, 0; }

int cuptiActivityEnable(int kind) {
    is_tracing = kind;
    return 0;
}

int cuptiActivityDisable(int kind) {
    is_tracing = !kind;
    is_stuck = getenv("FAKE_CUPTI_STICKS") != NULL;
    return 0;
}

int cuptiActivityFlushAll(uint32_t flags) {
    (void)flags;
    pthread_mutex_lock(&lock);
    if (buffer) take(NULL, 0, buffer, 0, used_bytes);
    buffer = NULL, used_bytes = 0;
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuptiActivityGetNextRecord(uint8_t *start, size_t valid_bytes, void **record) {
    uint8_t *next = *record ? (uint8_t *)*record + ACTIVITY_BYTES : start;
    return next < start + valid_bytes ? *record = next, 0 : 12;
}

void fake_work(const void *activity, size_t bytes) {
    pthread_mutex_lock(&lock);
    size_t room, most;
    if (is_tracing && !buffer) lend(&buffer, &room, &most);
    if (is_tracing && buffer && used_bytes < MOST_ACTIVITIES * ACTIVITY_BYTES)
        memcpy(buffer + used_bytes, activity, bytes), used_bytes += ACTIVITY_BYTES;
    pthread_mutex_unlock(&lock);
}

/* Returns the call's correlation id. */
uint32_t fake_call(const char *name, const void *parameters, uint64_t lasts_ns, int result) {
    uint32_t id = 1;
    while (strcmp(NAMES[id], name)) id++;
    uint64_t own = 0;
    CallData call = {.function = name, .parameters = parameters, .result = &result, .own = &own};
    call.correlation = is_stuck ? correlations : ++correlations;
    bool is_told = is_watched[id];
    if (is_told) on_call(NULL, DRIVER_CALLS, id, &call);
    for (uint64_t until_ns = now_ns() + lasts_ns; now_ns() < until_ns;) continue;
    call.site = 1;
    if (is_told) on_call(NULL, DRIVER_CALLS, id, &call);
    return call.correlation;
}

void fake_graph_event(uint32_t id, GraphData graph) {
    if (on_call) on_call(NULL, RESOURCES, id, &(ResourceData){.graph = &graph});
}
