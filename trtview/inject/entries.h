/* What the stand-in for the driver and the library share. */
#ifndef TRTVIEW_ENTRIES_H
#define TRTVIEW_ENTRIES_H

#include <stdbool.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Each watched function takes at most eleven integers or pointers, so one type passes them all on. */
typedef uintptr_t Word;
typedef int (*Function)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

enum Role {
    LAUNCHES,
    LAUNCHES_BY_CONFIGURATION,
    LAUNCHES_A_GRAPH,
    FILLS,
    COPIES_ON_THE_GPU,
    COPIES_IN,
    COPIES_OUT,
    COPIES_INTO_AN_ARRAY,
    COPIES_OUT_OF_AN_ARRAY,
    COPIES_EITHER_WAY,
    COPIES_2D,
    COPIES_3D,
    COPIES_A_BATCH,
    COPIES_A_3D_BATCH,
    COPIES_ONE_3D_BLOCK,
    RECORDS_AN_EVENT,
    FOLLOWS_AN_EVENT,
    AWAITS_A_STREAM,
    AWAITS_AN_EVENT,
    AWAITS_THE_DEVICE,
    POLLS_A_STREAM,
    POLLS_AN_EVENT,
    ALLOCATES,
    FREES,
    LOADS_CODE,
    /* From here on they are watched even while the library is dormant. */
    BEGINS_A_CAPTURE,
    RESUMES_A_CAPTURE,
    ENDS_A_CAPTURE,
    CREATES_A_GRAPH,
    CLONES_A_GRAPH,
    ADDS_A_CHILD_GRAPH,
    INSTANTIATES,
    UPDATES_A_GRAPH,
    ENDS_A_CONTEXT,
};
enum { NO_ARGUMENT = -1 };

/* One of the driver's functions. */
typedef struct {
    const char *symbol;
    const char *name; /* by which cuGetProcAddress knows it, with the next two */
    int version;
    bool is_per_thread; /* to it, stream 0 is the thread's own */
    enum Role role;
    int stream_argument;
    Function real;
} Entry;

static inline int forward(const Entry *entry, const Word *a) {
    return entry->real(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

EXPORTED void trtview_use_driver(void *library);
EXPORTED int trtview_call(const Entry *entry, const Word *arguments);

#endif
