/* Each distinct text once, found by its hash with no lock. */
#include "inject.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 1 << 17, MOST_NAMES = 100000, MOST_BYTES = 32 << 20, LONGEST_KEPT = 8192, LONGEST_READ = 1 << 20 };
enum { MOST_OWN_NAMES = 2048, LONGEST_OWN_NAME = 120 };

static _Atomic(Name *) slots[SLOTS];
static atomic_size_t name_count, name_bytes, own_name_count;

bool starts_inference(const char *text) {
    if (text[0] != 'E') return false; /* this is asked of every range */
    return starts_with(text, "ExecutionContext::enqueue") || starts_with(text, "ExecutionContext::execute");
}

static uint64_t hash_of(const char *text, size_t bytes) {
    uint64_t hash = bytes;
    size_t at = 0;
    for (; bytes - at >= sizeof(uint64_t); at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, text + at, sizeof word);
        hash = mixed(hash, word);
    }
    uint64_t rest = 0;
    for (; at < bytes; at++) rest = rest << 8 | (uint8_t)text[at];
    return mixed(hash, rest);
}

static Name *new_name(const char *text, size_t bytes, uint64_t hash, uint32_t id) {
    if (name_count >= MOST_NAMES || name_bytes >= MOST_BYTES) return NULL;
    bytes = least(bytes, LONGEST_KEPT);
    Name *name = malloc(sizeof *name + bytes);
    if (!name) return NULL;
    name_count++;
    name_bytes += bytes;
    *name = (Name){.hash = hash, .id = id, .bytes = (uint32_t)bytes};
    name->is_synchronous = starts_with(text, "ExecutionContext::execute");
    memcpy(name->text, text, bytes);
    return name;
}

static Name *find_or_add(const char *text, bool is_own) {
    size_t bytes = strnlen(text, LONGEST_READ);
    uint64_t hash = hash_of(text, bytes);
    for (uint32_t slot = hash % SLOTS;; slot = (slot + 1) % SLOTS) {
        Name *occupant = atomic_load_explicit(&slots[slot], memory_order_acquire);
        if (!occupant) {
            if (is_own && own_name_count++ >= MOST_OWN_NAMES) return NULL;
            Name *made = new_name(text, bytes, hash, slot + 1);
            if (!made) return NULL;
            if (atomic_compare_exchange_strong(&slots[slot], &occupant, made)) return made;
            free(made); /* another thread came first, and `occupant` is its name */
        }
        if (occupant->hash == hash) return occupant;
    }
}

Name *name_for(const char *text) { return text ? find_or_add(text, false) : NULL; }

/* "frame 17" and "frame 18" are one stage, "frame #", but "conv1" and "conv2" are two. */
Name *own_name_for(const char *text) {
    if (!text) return NULL;
    char general[LONGEST_OWN_NAME + 1];
    size_t length = 0;
    while (*text && length < LONGEST_OWN_NAME) {
        bool is_in_a_word = length && isalnum((unsigned char)general[length - 1]);
        size_t digits = is_in_a_word ? 0 : strspn(text, "0123456789");
        bool is_a_number = digits && !isalpha((unsigned char)text[digits]);
        general[length++] = is_a_number ? '#' : *text;
        text += is_a_number ? digits : 1;
    }
    general[length] = 0;
    return find_or_add(general, true);
}

Name *name_by_id(uint32_t id) {
    if (!id || id > SLOTS) return NULL;
    return atomic_load_explicit(&slots[id - 1], memory_order_acquire);
}
