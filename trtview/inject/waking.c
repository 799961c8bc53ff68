/* Under `trtview run` a process wakes at once. Otherwise it lies dormant, until a viewer writes to its mailbox. */
#include "inject.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/shm.h>

enum { MOST_REMEMBERED = RING_RECORDS / 4, ONLY_THE_USER = 0600 };

static Mailbox from_environment;
static _Atomic(Mailbox *) mailbox; /* that one, or a segment */
static _Atomic uint64_t served;    /* the mailbox's number at the last waking */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_tried_a_segment;
static Record *remembered;
static uint32_t remembered_count;

static bool can_be_dormant(void) { return mailbox != &from_environment; }

static void forget_parent(void) {
    pthread_mutex_init(&lock, NULL);
    served = 0;
    remembered_count = 0;
    has_tried_a_segment = false;
    if (mailbox && can_be_dormant()) shmdt(atomic_exchange(&mailbox, NULL));
}

__attribute__((constructor)) static void read_environment(void) {
    const char *channel = getenv("TRTVIEW_CHANNEL");
    int directory;
    uint64_t token;
    if (channel && sscanf(channel, "%d:%" SCNu64, &directory, &token) == 2) {
        from_environment.directory = directory;
        from_environment.token = token;
        from_environment.number = 1;
        mailbox = &from_environment;
    }
    pthread_atfork(NULL, NULL, forget_parent);
}

/* The kernel frees it with the process, however that ends. */
static Mailbox *new_mailbox(void) {
    int id = shmget(IPC_PRIVATE, MAILBOX_BYTES, ONLY_THE_USER);
    if (id < 0) return NULL;
    Mailbox *made = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    if (made == (void *)-1) return NULL;
    made->directory = NO_OFFER;
    made->magic = MAILBOX_MAGIC;
    return made;
}

static void wake(const Mailbox *box) {
    if (!claim_ring(box->directory, box->token)) return;
    Record awake = {.kind = AWAKE};
    if (can_read_counters()) awake.detail |= READS_COUNTERS;
    if (can_be_dormant()) awake.detail |= WAS_DORMANT;
    publish(&awake, 1);
    publish(remembered, remembered_count);
    is_awake = true;
}

/* A viewer that comes later can wait for the next call. At the start of `trtview run`, no thread may miss its first. */
static bool lock_for_waking(void) {
    if (can_be_dormant()) return !pthread_mutex_trylock(&lock);
    return !pthread_mutex_lock(&lock);
}

void wake_if_asked(void) {
    const Mailbox *box = atomic_load_explicit(&mailbox, memory_order_acquire);
    if (!box || box->number == served || !lock_for_waking()) return;
    uint64_t number = box->number;
    if (number != served) wake(box);
    served = number;
    pthread_mutex_unlock(&lock);
}

void announce_tensorrt(void) {
    if (!mailbox && !pthread_mutex_trylock(&lock)) {
        int programs_errno = errno;
        if (!has_tried_a_segment) mailbox = new_mailbox();
        has_tried_a_segment = true;
        errno = programs_errno;
        pthread_mutex_unlock(&lock);
    }
    wake_if_asked();
}

/* When it is full it starts again, as an old record could name a handle that has since been reused. */
void remember(const Record *records, uint32_t count) {
    if (!can_be_dormant()) return;
    pthread_mutex_lock(&lock);
    if (!remembered) remembered = malloc(MOST_REMEMBERED * sizeof *remembered);
    if (count > MOST_REMEMBERED - remembered_count) remembered_count = 0;
    if (remembered && count <= MOST_REMEMBERED) {
        memcpy(remembered + remembered_count, records, count * sizeof *records);
        remembered_count += count;
    }
    pthread_mutex_unlock(&lock);
}
