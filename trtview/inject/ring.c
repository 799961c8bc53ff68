/* The channel: a ring in a shared file in the viewer's private folder.
   With no descriptor kept, the program can close or reuse any, no write can raise SIGPIPE, and a crash loses nothing. */
#include "inject.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { FILE_BYTES = RING_HEADER_BYTES + RING_RECORDS * sizeof(Record) };

static char folder[3000];
static pid_t viewer;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held only to copy */
static RingHeader *ring;
static bool was_tried;
static unsigned ring_number = 1;
static uint64_t dropped;
static __thread uint32_t own_thread;
static __thread volatile bool holds_lock; /* a signal handler that exits can come back here */

static void forget_parent(void) {
    if (ring) munmap(ring, FILE_BYTES);
    pthread_mutex_init(&lock, NULL);
    ring = NULL, was_tried = false, dropped = 0, own_thread = 0, ring_number++;
    is_window_open = false;
}

__attribute__((constructor)) static void read_environment(void) {
    const char *named = getenv("TRTVIEW_CHANNEL"), *pid = getenv("TRTVIEW_VIEWER");
    if (named && pid && strlen(named) < sizeof folder) strcpy(folder, named), viewer = atoi(pid);
    pthread_atfork(NULL, NULL, forget_parent);
}

static RingHeader *map_new_file(void) {
    char path[sizeof folder + 16];
    struct rlimit limit; /* past which a file raises SIGXFSZ */
    if (viewer <= 0 || kill(viewer, 0) || getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < FILE_BYTES) return NULL;
    snprintf(path, sizeof path, "%s/ring-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0) return NULL;
    /* Allocated now, as a full file system would otherwise be a SIGBUS later. */
    RingHeader *header = posix_fallocate(file, 0, FILE_BYTES)
                             ? MAP_FAILED
                             : mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0);
    close(file);
    if (header == MAP_FAILED) return unlink(path), NULL;
    header->pid = (uint32_t)getpid();
    header->magic = RING_MAGIC;
    return header;
}

static bool enter(void) {
    if (holds_lock) return false;
    holds_lock = true;
    pthread_mutex_lock(&lock);
    if (!was_tried) {
        int programs_errno = errno, cancel_state;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        was_tried = true, ring = map_new_file();
        pthread_setcancelstate(cancel_state, NULL);
        errno = programs_errno;
    }
    return true;
}

static void leave(void) {
    pthread_mutex_unlock(&lock);
    holds_lock = false;
}

RingHeader *open_ring(void) {
    if (!enter()) return NULL;
    RingHeader *opened = ring;
    leave();
    return opened;
}

uint32_t thread_id(void) { return own_thread ? own_thread : (own_thread = (uint32_t)syscall(SYS_gettid)); }

static bool append(const Record *records, uint32_t count) {
    uint64_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    uint64_t unread = written - atomic_load_explicit(&ring->read, memory_order_acquire);
    if (unread > RING_RECORDS || count > RING_RECORDS - unread) return false;
    Record *slots = (Record *)((char *)ring + RING_HEADER_BYTES);
    for (uint32_t n = 0; n < count; n++) slots[(written + n) % RING_RECORDS] = records[n];
    atomic_store_explicit(&ring->written, written + count, memory_order_release);
    return true;
}

static bool append_text(Name *name) {
    if (!name || name->sent_to == ring_number) return true;
    for (uint32_t at = 0; at < name->bytes; at += TEXT_BYTES) {
        Record piece = {.kind = TEXT, .name = name->id, .id = at / TEXT_BYTES};
        uint32_t left = name->bytes - at;
        memcpy((char *)&piece + offsetof(Record, start_ns), name->text + at, left < TEXT_BYTES ? left : TEXT_BYTES);
        if (!append(&piece, 1)) return false;
    }
    name->sent_to = ring_number;
    return true;
}

bool publish(Record *records, uint32_t count) {
    if (!enter()) return false;
    bool fits = ring && (!dropped || append(&(Record){.kind = DROPPED, .value = dropped}, 1));
    if (fits) dropped = 0;
    for (uint32_t n = 0; fits && n < count; n++) {
        fits = append_text(name_by_id(records[n].name));
        if (fits && records[n].kind == DEVICE) fits = append_text(name_by_id(records[n].id));
    }
    fits = fits && append(records, count);
    if (!fits) dropped += count;
    if (!fits && ring) ring->lost += count;
    leave();
    return fits;
}
