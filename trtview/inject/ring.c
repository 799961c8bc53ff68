/* The channel: a ring in System V shared memory, which the viewer makes and this process claims.
   It is no file, so it takes nothing from /dev/shm or a disk, and no write to it can raise SIGBUS or SIGXFSZ.
   It has no descriptor, so the program can close or reuse any, and a crash loses nothing. */
#include "inject.h"

#include <errno.h>
#include <pthread.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

atomic_bool is_awake;
atomic_uint ring_number = 1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held only to copy, and to claim or leave */
static RingHeader *ring;
static int ring_id;
static uint64_t capacity;    /* in records */
static uint64_t other_users; /* of the ring when it was claimed, which is the viewer */
static uint64_t dropped;     /* records that the viewer has not been told of */
static __thread uint32_t own_thread;
static __thread volatile bool holds_lock; /* a signal handler that exits can come back here */

static void leave_ring(void) {
    if (ring) shmdt(ring);
    ring = NULL;
    is_awake = false;
    dropped = 0;
    ring_number++; /* so that every name is sent again */
}

static void forget_parent(void) {
    pthread_mutex_init(&lock, NULL);
    leave_ring();
    own_thread = 0;
}

__attribute__((constructor)) static void prepare(void) { pthread_atfork(NULL, NULL, forget_parent); }

static struct shmid_ds facts_of(int id) {
    struct shmid_ds facts;
    if (shmctl(id, IPC_STAT, &facts)) return (struct shmid_ds){0};
    return facts;
}

static void *attach(int id) {
    void *address = shmat(id, NULL, 0);
    return address == (void *)-1 ? NULL : address;
}

/* Once the viewer has gone, or in another container, the id may be that of someone else's memory. */
static Directory *attach_directory(int id, uint64_t token) {
    if (facts_of(id).shm_segsz != sizeof(Directory)) return NULL;
    Directory *directory = attach(id);
    if (!directory || directory->token == token) return directory;
    shmdt(directory);
    return NULL;
}

static uint64_t pid_namespace(void) {
    struct stat facts;
    if (stat("/proc/self/ns/pid", &facts)) return 0;
    return facts.st_ino;
}

static RingHeader *attach_ring(int id) {
    struct shmid_ds facts = facts_of(id);
    if (facts.shm_segsz < RING_HEADER_BYTES + sizeof(Record)) return NULL;
    RingHeader *header = attach(id);
    if (!header) return NULL;
    ring_id = id;
    capacity = (facts.shm_segsz - RING_HEADER_BYTES) / sizeof(Record);
    other_users = facts.shm_nattch;
    header->pid_namespace = pid_namespace();
    header->pid = (uint32_t)getpid();
    header->magic = RING_MAGIC;
    return header;
}

static RingHeader *take_an_offer(Directory *directory) {
    for (int n = 0; n < MOST_RINGS; n++) {
        int32_t id = atomic_exchange(&directory->offers[n], NO_OFFER);
        if (id == NO_OFFER) continue;
        RingHeader *header = attach_ring(id);
        if (header) return header;
        directory->offers[n] = id;
    }
    return NULL;
}

/* Takes the lock, unless this thread holds it. */
static bool enter(void) {
    if (holds_lock) return false;
    holds_lock = true;
    pthread_mutex_lock(&lock);
    return true;
}

static void leave(void) {
    pthread_mutex_unlock(&lock);
    holds_lock = false;
}

bool claim_ring(int directory_id, uint64_t token) {
    if (!enter()) return false;
    int programs_errno = errno;
    leave_ring();
    Directory *directory = attach_directory(directory_id, token);
    if (directory) {
        ring = take_an_offer(directory);
        if (!ring) directory->unseen++;
        shmdt(directory);
    }
    bool has_ring = ring;
    errno = programs_errno;
    leave();
    return has_ring;
}

/* The kernel counts a segment's users, so this holds however the viewer ended. */
void leave_ring_if_unread(void) {
    if (!enter()) return;
    int programs_errno = errno;
    if (ring && facts_of(ring_id).shm_nattch <= other_users) leave_ring();
    errno = programs_errno;
    leave();
}

WindowRequest requested_window(void) {
    WindowRequest request = {0};
    if (!enter()) return request;
    if (ring) {
        request.number = ring->window_number; /* first, as the viewer writes it last */
        request.inferences = ring->window_inferences;
        request.longest_ms = ring->window_ms;
        request.tracer = ring->window_tracer;
    }
    leave();
    return request;
}

uint32_t thread_id(void) {
    if (!own_thread) own_thread = (uint32_t)syscall(SYS_gettid);
    return own_thread;
}

static bool append(const Record *records, uint32_t count) {
    uint64_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    uint64_t unread = written - atomic_load_explicit(&ring->read, memory_order_acquire);
    if (unread > capacity || count > capacity - unread) return false;
    Record *slots = (Record *)((char *)ring + RING_HEADER_BYTES);
    for (uint32_t n = 0; n < count; n++) slots[(written + n) % capacity] = records[n];
    atomic_store_explicit(&ring->written, written + count, memory_order_release);
    return true;
}

static bool append_text(Name *name) {
    if (!name || name->sent_to == ring_number) return true;
    for (uint32_t at = 0; at < name->bytes; at += TEXT_BYTES) {
        Record piece = {.kind = TEXT, .name = name->id, .id = at / TEXT_BYTES};
        memcpy((char *)&piece + offsetof(Record, start_ns), name->text + at, least(name->bytes - at, TEXT_BYTES));
        if (!append(&piece, 1)) return false;
    }
    name->sent_to = ring_number;
    return true;
}

/* Appends the records, after word of any that were dropped and the texts that they refer to. */
static bool append_with_texts(const Record *records, uint32_t count) {
    if (dropped && !append(&(Record){.kind = DROPPED, .value = dropped}, 1)) return false;
    dropped = 0;
    for (uint32_t n = 0; n < count; n++) {
        if (records[n].kind != ENQUEUE && !append_text(name_by_id(records[n].name))) return false;
        if (records[n].kind == DEVICE && !append_text(name_by_id(records[n].id))) return false;
    }
    return append(records, count);
}

bool publish(const Record *records, uint32_t count) {
    if (!enter()) return false;
    bool fits = ring && append_with_texts(records, count);
    if (ring && !fits) {
        dropped += count;
        ring->lost += count;
    }
    leave();
    return fits;
}

void publish_own(Record record) {
    record.thread = thread_id();
    publish(&record, 1);
}
