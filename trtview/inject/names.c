/* Each distinct text once, found by its hash with no lock. */
#include "inject.h"

#include <stdlib.h>
#include <string.h>

enum { SLOTS = 1 << 17, MOST_NAMES = 100000, MOST_BYTES = 32 << 20, LONGEST_KEPT = 8192, LONGEST_READ = 1 << 20 };

static _Atomic(Name *) slots[SLOTS];
static atomic_size_t name_count, name_bytes;

bool starts_inference(const char *text) {
    return text[0] == 'E' && !strncmp(text, "ExecutionContext::e", 19) &&
           (!strncmp(text + 18, "enqueue", 7) || !strncmp(text + 18, "execute", 7));
}

static uint64_t hash_of(const char *text, size_t bytes) {
    uint64_t hash = bytes, word;
    for (; bytes >= 8; text += 8, bytes -= 8) {
        memcpy(&word, text, 8);
        hash = mixed(hash, word);
    }
    for (word = 0; bytes; bytes--) word = word << 8 | (uint8_t)*text++;
    return mixed(hash, word);
}

static Name *new_name(const char *text, size_t bytes, uint64_t hash, uint32_t id) {
    bytes = bytes < LONGEST_KEPT ? bytes : LONGEST_KEPT;
    Name *name = name_count < MOST_NAMES && name_bytes < MOST_BYTES ? malloc(sizeof *name + bytes) : NULL;
    if (!name) return NULL;
    name_count++;
    name_bytes += bytes;
    *name = (Name){.hash = hash, .id = id, .bytes = (uint32_t)bytes, .starts_inference = starts_inference(text)};
    memcpy(name->text, text, bytes);
    return name;
}

Name *name_for(const char *text) {
    if (!text) return NULL;
    size_t bytes = strnlen(text, LONGEST_READ);
    uint64_t hash = hash_of(text, bytes);
    for (uint32_t slot = hash % SLOTS;; slot = (slot + 1) % SLOTS) {
        Name *found = atomic_load_explicit(&slots[slot], memory_order_acquire);
        if (!found) {
            Name *made = new_name(text, bytes, hash, slot + 1);
            if (!made || atomic_compare_exchange_strong(&slots[slot], &found, made)) return made;
            free(made);
        }
        if (found->hash == hash) return found;
    }
}

Name *name_by_id(uint32_t id) { return id ? atomic_load_explicit(&slots[id - 1], memory_order_acquire) : NULL; }
