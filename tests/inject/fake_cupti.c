/* Stands in for CUPTI. It is built into the fake driver, which tells it of each call and each kernel. */
#include "fake_driver.h"

#include <pthread.h>
#include <stdlib.h>

enum { ACTIVITY_BYTES = sizeof(KernelActivity), MOST_ACTIVITIES = 5000, NO_MORE_RECORDS = 12, MULTIPLE_SUBSCRIBERS = 39 };
enum { KERNELS_IN_A_GOOD_WINDOW = 12 };

static _Atomic(OnCall) on_call;
static atomic_bool tells_of_calls, is_tracing;
static atomic_uint correlations, kernels_in_window;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LendBuffer lend;
static TakeBuffer take;
static uint8_t *buffer;
static size_t used_bytes;
atomic_bool fake_cupti_has_traced;

int cuptiSubscribe(void **subscriber, OnCall callback, void *own) {
    *subscriber = own;
    if (getenv("FAKE_CUPTI_IS_TAKEN")) return MULTIPLE_SUBSCRIBERS;
    on_call = callback;
    return 0;
}

int cuptiEnableDomain(uint32_t is_on, void *subscriber, int domain) {
    if (domain == DRIVER_CALLS && !subscriber) tells_of_calls = is_on;
    return 0;
}

int cuptiGetVersion(uint32_t *version) {
    *version = getenv("FAKE_CUPTI_IS_OLD") ? FIRST_VERSION_FOR_EARLIER_GRAPHS - 1 : FIRST_VERSION_FOR_EARLIER_GRAPHS;
    return 0;
}

int cuptiActivityRegisterCallbacks(LendBuffer lender, TakeBuffer taker) {
    pthread_mutex_lock(&lock);
    lend = lender;
    take = taker;
    kernels_in_window = 0;
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuptiActivityEnable(int kind) {
    (void)kind;
    is_tracing = true;
    return 0;
}

int cuptiActivityDisable(int kind) {
    (void)kind;
    is_tracing = false;
    return 0;
}

int cuptiActivityFlushAll(uint32_t flags) {
    pthread_mutex_lock(&lock);
    if (buffer) take(NULL, 0, buffer, 0, used_bytes);
    buffer = NULL;
    used_bytes = 0;
    if (flags == FORCED_FLUSH && kernels_in_window >= KERNELS_IN_A_GOOD_WINDOW) fake_cupti_has_traced = true;
    pthread_mutex_unlock(&lock);
    return 0;
}

int cuptiActivityGetNextRecord(uint8_t *start, size_t valid_bytes, void **record) {
    uint8_t *next = *record ? (uint8_t *)*record + ACTIVITY_BYTES : start;
    if (next >= start + valid_bytes) return NO_MORE_RECORDS;
    *record = next;
    return 0;
}

uint32_t fake_cupti_call(void) {
    CallData call = {.correlation = ++correlations};
    if (tells_of_calls) on_call(NULL, DRIVER_CALLS, 1, &call);
    return call.correlation;
}

void fake_cupti_kernel(const KernelActivity *kernel) {
    if (!is_tracing) return;
    size_t room, most_records;
    pthread_mutex_lock(&lock);
    if (!buffer) lend(&buffer, &room, &most_records);
    if (buffer && used_bytes < MOST_ACTIVITIES * ACTIVITY_BYTES) {
        memcpy(buffer + used_bytes, kernel, sizeof *kernel);
        used_bytes += ACTIVITY_BYTES;
        kernels_in_window += tells_of_calls;
    }
    pthread_mutex_unlock(&lock);
}
