/* Which way a copy goes, how large it is, and whether its host memory is pageable. */
#include "inject.h"

enum Memory { PAGEABLE_HOST, PINNED_HOST, ON_THE_GPU };
enum { MOST_OF_A_BATCH = 64 }; /* that are looked at */

static enum Memory memory_at(Word pointer) {
    int attribute = MEMORY_TYPE_ATTRIBUTE;
    unsigned type = 0; /* stays 0 for memory that CUDA does not know */
    void *value = &type;
    driver.PointerGetAttributes(1, &attribute, &value, pointer);
    if (!type) return PAGEABLE_HOST;
    return type == HOST_MEMORY ? PINNED_HOST : ON_THE_GPU;
}

static Transfer between(enum Memory from, enum Memory to, uint64_t bytes) {
    Transfer transfer = {.is_pageable = from == PAGEABLE_HOST || to == PAGEABLE_HOST, .bytes = bytes};
    if (from != ON_THE_GPU && to == ON_THE_GPU) transfer.kind = COPY_IN;
    if (from == ON_THE_GPU && to != ON_THE_GPU) transfer.kind = COPY_OUT;
    return transfer;
}

static enum Memory memory_of_side(uint32_t type, Word host, Word device) {
    if (type == HOST_MEMORY) return memory_at(host);
    return type == UNIFIED_MEMORY ? memory_at(device) : ON_THE_GPU;
}

static Transfer transfer_2d(const Copy2d *copy) {
    if (!copy) return (Transfer){0};
    enum Memory from = memory_of_side(copy->from.type, copy->from.host, copy->from.device);
    enum Memory to = memory_of_side(copy->to.type, copy->to.host, copy->to.device);
    return between(from, to, copy->width_bytes * copy->height);
}

static Transfer transfer_3d(const Copy3d *copy) {
    if (!copy) return (Transfer){0};
    enum Memory from = memory_of_side(copy->from.type, copy->from.host, copy->from.device);
    enum Memory to = memory_of_side(copy->to.type, copy->to.host, copy->to.device);
    return between(from, to, copy->width_bytes * copy->height * copy->depth);
}

/* A batch goes the way of its first copy that crosses. */
static void add(Transfer *batch, Transfer one) {
    if (!batch->kind) batch->kind = one.kind;
    if (one.kind == batch->kind) batch->bytes += one.bytes;
    batch->is_pageable |= one.is_pageable;
}

static Transfer transfer_batch(const Word *to, const Word *from, const size_t *sizes, size_t count) {
    Transfer batch = {0};
    if (!to || !from || !sizes) return batch;
    for (size_t n = 0; n < least(count, MOST_OF_A_BATCH); n++) {
        add(&batch, between(memory_at(from[n]), memory_at(to[n]), sizes[n]));
    }
    return batch;
}

static enum Memory memory_of_operand(const Operand *operand) {
    return operand->type == POINTER_OPERAND ? memory_at(operand->pointer) : ON_THE_GPU;
}

static Transfer transfer_blocks(const BlockCopy *copies, size_t count) {
    Transfer batch = {0};
    for (size_t n = 0; copies && n < least(count, MOST_OF_A_BATCH); n++) {
        const BlockCopy *copy = &copies[n];
        uint64_t bytes = copy->width * copy->height * copy->depth;
        add(&batch, between(memory_of_operand(&copy->from), memory_of_operand(&copy->to), bytes));
    }
    return batch;
}

Transfer transfer_of(enum Role role, const Word *a) {
    switch (role) {
    case COPIES_IN:
        return between(memory_at(a[1]), ON_THE_GPU, a[2]);
    case COPIES_OUT:
        return between(ON_THE_GPU, memory_at(a[0]), a[2]);
    case COPIES_INTO_AN_ARRAY:
        return between(memory_at(a[2]), ON_THE_GPU, a[3]);
    case COPIES_OUT_OF_AN_ARRAY:
        return between(ON_THE_GPU, memory_at(a[0]), a[3]);
    case COPIES_EITHER_WAY:
        return between(memory_at(a[1]), memory_at(a[0]), a[2]);
    case COPIES_2D:
        return transfer_2d((const Copy2d *)a[0]);
    case COPIES_3D:
        return transfer_3d((const Copy3d *)a[0]);
    case COPIES_A_BATCH:
        return transfer_batch((const Word *)a[0], (const Word *)a[1], (const size_t *)a[2], a[3]);
    case COPIES_A_3D_BATCH:
        return transfer_blocks((const BlockCopy *)a[1], a[0]);
    case COPIES_ONE_3D_BLOCK:
        return transfer_blocks((const BlockCopy *)a[0], 1);
    default:
        return (Transfer){0};
    }
}
