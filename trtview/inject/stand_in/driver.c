/* Stands in for libcuda.so.1, from the first folder of LD_LIBRARY_PATH. It depends on the real driver under another
   name, so the loader finds every function there that is not defined here. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#include "../entries.h"

#define PARAMETERS Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k
#define ARGUMENTS (const Word[]){a, b, c, d, e, f, g, h, i, j, k}
/* The loader can call a resolver before a sanitizer has started. */
#define RESOLVER __attribute__((no_sanitize("address", "thread", "undefined"), used))

enum { NOT_FOUND = 500, LEGACY_STREAM = 1, PER_THREAD_STREAM = 2 };

enum {
#define ENTRY(symbol, ...) INDEX_##symbol,
#include "watched.h"
    ENTRY_COUNT
};

static Entry entries[] = {
#define ENTRY(symbol, name, ...) {#symbol, #name, __VA_ARGS__, NULL},
#include "watched.h"
};

typedef int (*LookUp)(const char *name, void **found, int version, uint64_t flags);
typedef int (*LookUpWithResult)(const char *name, void **found, int version, uint64_t flags, int *result);
static LookUp real_look_up;
static LookUpWithResult real_look_up_with_result;
static bool has_started;

static void find_the_driver(void) {
    void *driver = dlopen("libcuda-real.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver) return;
    for (int n = 0; n < ENTRY_COUNT; n++) entries[n].real = (Function)dlsym(driver, entries[n].symbol);
    real_look_up = (LookUp)dlsym(driver, "cuGetProcAddress");
    real_look_up_with_result = (LookUpWithResult)dlsym(driver, "cuGetProcAddress_v2");
    trtview_use_driver(driver);
    dlerror(); /* or the program would find our error */
    has_started = true;
}

/* Another library's constructor can call the driver before this one has run. */
__attribute__((constructor)) static void start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_the_driver);
}

static int call(Entry *entry, const Word *arguments) {
    if (!entry->real) start();
    return entry->real ? trtview_call(entry, arguments) : NOT_FOUND;
}

/* A symbol is resolved when it is asked for, so that dlsym finds none that an older driver lacks. */
#define EXPORT_IF(is_real, symbol, function)                      \
    RESOLVER static __typeof__(&function) resolve_##symbol(void) { \
        return has_started && !(is_real) ? NULL : function;       \
    }                                                             \
    EXPORTED __typeof__(function) symbol __attribute__((ifunc("resolve_" #symbol)));

#define ENTRY(symbol, ...)                                                                     \
    static int watch_##symbol(PARAMETERS) { return call(&entries[INDEX_##symbol], ARGUMENTS); } \
    EXPORT_IF(entries[INDEX_##symbol].real, symbol, watch_##symbol)
#include "watched.h"

static const Function WATCHERS[] = {
#define ENTRY(symbol, ...) watch_##symbol,
#include "watched.h"
};

/* The CUDA runtime and cuda-bindings ask the driver for its functions by name and version. */

static int look_up(const char *name, void **found, int version, uint64_t flags);
static int look_up_with_result(const char *name, void **found, int version, uint64_t flags, int *result);

/* A later version can take other arguments, so a function is known only by being the one that our version gives. */
static bool is_known_as(const void *function, const char *name, int version, bool is_per_thread) {
    void *known = NULL;
    return !real_look_up(name, &known, version, is_per_thread ? PER_THREAD_STREAM : LEGACY_STREAM) && known == function;
}

static void *in_place_of(void *function, const char *name) {
    if (!strcmp(name, "cuGetProcAddress")) {
        if (is_known_as(function, name, 11030, false)) return (void *)look_up;
        if (real_look_up_with_result && is_known_as(function, name, 12000, false)) return (void *)look_up_with_result;
    }
    for (int n = 0; n < ENTRY_COUNT; n++) {
        const Entry *entry = &entries[n];
        if (!entry->real || strcmp(name, entry->name)) continue;
        if (is_known_as(function, name, entry->version, entry->is_per_thread)) return (void *)WATCHERS[n];
    }
    return function;
}

static int look_up(const char *name, void **found, int version, uint64_t flags) {
    start();
    int status = real_look_up ? real_look_up(name, found, version, flags) : NOT_FOUND;
    if (!status && *found) *found = in_place_of(*found, name);
    return status;
}

static int look_up_with_result(const char *name, void **found, int version, uint64_t flags, int *result) {
    start();
    int status = real_look_up_with_result ? real_look_up_with_result(name, found, version, flags, result) : NOT_FOUND;
    if (!status && *found && real_look_up) *found = in_place_of(*found, name);
    return status;
}

EXPORT_IF(real_look_up, cuGetProcAddress, look_up)
EXPORT_IF(real_look_up_with_result, cuGetProcAddress_v2, look_up_with_result)
