/* The NVTX calls that the library takes: TensorRT's go to enqueue.c, and the program's own to own_ranges.c. */
#include "inject.h"

/* A range's text, as the program gave it. The handle of a registered one holds all that a push needs to know,
   as looking its name up would miss the cache for every layer. */
typedef struct {
    const char *text;
    uint32_t id, serial;
    bool starts_inference;
} Label;

enum { STARTS_INFERENCE = 1 << 30, SERIAL_SHIFT = 32 };

static const char tensorrt_domain, myelin_domain, other_domain;
static atomic_uint registrations;

static bool is_tensorrts(const void *domain) { return domain == &tensorrt_domain || domain == &myelin_domain; }

/* The serial number tells engines apart that register the same names. */
static const void *register_text(const void *domain, const char *text) {
    bool starts = text && starts_inference(text);
    Name *name = starts || is_tensorrts(domain) ? name_for(text) : own_name_for(text);
    return (const void *)((uintptr_t)++registrations << SERIAL_SHIFT | (starts ? STARTS_INFERENCE : 0) | id_of(name));
}

static Label label_of_text(const char *text) {
    return (Label){.text = text, .starts_inference = text && starts_inference(text)};
}

static Label label_of(const RangeAttributes *attributes) {
    int type = attributes ? attributes->message_type : 0;
    if (type == MESSAGE_IS_TEXT) return label_of_text(attributes->message);
    if (type != MESSAGE_IS_REGISTERED) return (Label){0};
    uintptr_t handle = (uintptr_t)attributes->message;
    return (Label){
        .id = handle & (STARTS_INFERENCE - 1),
        .serial = (uint32_t)(handle >> SERIAL_SHIFT),
        .starts_inference = handle & STARTS_INFERENCE,
    };
}

static bool belongs_to_the_enqueue(const void *domain) {
    return domain == &myelin_domain || domain == enqueues_domain();
}

static const Name *own_name_of(Label label) { return label.id ? name_by_id(label.id) : own_name_for(label.text); }

/* A new enqueue ends the wait for one that was never closed. */
static int push(const void *domain, Label label) {
    if (label.starts_inference) {
        const Name *name = label.id ? name_by_id(label.id) : name_for(label.text);
        begin_enqueue(domain, name && name->is_synchronous);
        return 0;
    }
    if (is_in_enqueue()) {
        if (!belongs_to_the_enqueue(domain)) return 0;
        return push_in_enqueue(label.id ? label.id : id_of(name_for(label.text)), label.serial);
    }
    if (!is_awake || is_tensorrts(domain)) return 0;
    return push_own_range(own_name_of(label));
}

static int domain_pop(const void *domain) {
    if (is_in_enqueue()) return belongs_to_the_enqueue(domain) ? pop_in_enqueue() : 0;
    if (!is_awake || is_tensorrts(domain)) return 0;
    return pop_own_range();
}

static uint64_t start(const void *domain, Label label) {
    if (!is_awake || is_tensorrts(domain)) return 0;
    return start_own_range(own_name_of(label));
}

static void domain_end(const void *domain, uint64_t id) {
    (void)domain;
    end_own_range(id);
}

static int domain_push(const void *domain, const RangeAttributes *range) { return push(domain, label_of(range)); }
static int plain_push(const RangeAttributes *range) { return push(NULL, label_of(range)); }
static int plain_push_text(const char *text) { return push(NULL, label_of_text(text)); }
static int plain_pop(void) { return domain_pop(NULL); }
static uint64_t domain_start(const void *domain, const RangeAttributes *range) { return start(domain, label_of(range)); }
static uint64_t plain_start(const RangeAttributes *range) { return start(NULL, label_of(range)); }
static uint64_t plain_start_text(const char *text) { return start(NULL, label_of_text(text)); }

static const void *create_domain(const char *name) {
    if (name && starts_with(name, "myelin")) return &myelin_domain;
    if (!name || !starts_with(name, "TensorRT")) return &other_domain;
    announce_tensorrt(); /* now, and not in the first inference */
    return &tensorrt_domain;
}

static void hook(const ToolCallbacks *callbacks, int module, unsigned id, ToolFunction function) {
    ToolFunction **table;
    unsigned count;
    if (!callbacks->functions_of(module, &table, &count)) return;
    if (id <= count && table[id]) *table[id] = function;
}

/* Each library that holds a copy of NVTX calls this. */
EXPORTED int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t)) {
    const ToolCallbacks *callbacks = export_table(TOOL_CALLBACKS);
    if (!callbacks) return 0;
    hook(callbacks, PLAIN_MODULE, PLAIN_PUSH_EX, (ToolFunction)plain_push);
    hook(callbacks, PLAIN_MODULE, PLAIN_PUSH_A, (ToolFunction)plain_push_text);
    hook(callbacks, PLAIN_MODULE, PLAIN_POP, (ToolFunction)plain_pop);
    hook(callbacks, PLAIN_MODULE, PLAIN_START_EX, (ToolFunction)plain_start);
    hook(callbacks, PLAIN_MODULE, PLAIN_START_A, (ToolFunction)plain_start_text);
    hook(callbacks, PLAIN_MODULE, PLAIN_END, (ToolFunction)end_own_range);
    hook(callbacks, DOMAIN_MODULE, DOMAIN_START_EX, (ToolFunction)domain_start);
    hook(callbacks, DOMAIN_MODULE, DOMAIN_END, (ToolFunction)domain_end);
    hook(callbacks, DOMAIN_MODULE, DOMAIN_PUSH_EX, (ToolFunction)domain_push);
    hook(callbacks, DOMAIN_MODULE, DOMAIN_POP, (ToolFunction)domain_pop);
    hook(callbacks, DOMAIN_MODULE, DOMAIN_REGISTER_A, (ToolFunction)register_text);
    hook(callbacks, DOMAIN_MODULE, DOMAIN_CREATE_A, (ToolFunction)create_domain);
    return 1;
}
