/* The few parts of NVTX 3 and of CUPTI 11 to 13 that the library uses. Tests hold them against NVIDIA's headers. */
#ifndef TRTVIEW_NVIDIA_H
#define TRTVIEW_NVIDIA_H

#include <stddef.h>
#include <stdint.h>

enum { TOOL_CALLBACKS = 1, PLAIN_MODULE = 1, DOMAIN_MODULE = 5 };
enum { PLAIN_PUSH_EX = 8, PLAIN_PUSH_A = 9, PLAIN_POP = 11 };
enum { DOMAIN_PUSH_EX = 4, DOMAIN_POP = 5, DOMAIN_REGISTER_A = 10, DOMAIN_CREATE_A = 12 };
enum { MESSAGE_IS_TEXT = 1, MESSAGE_IS_REGISTERED = 3 };

typedef void (*ToolFunction)(void);
typedef struct {
    size_t size;
    int (*functions_of)(int module, ToolFunction ***table, unsigned *count);
} ToolCallbacks;
typedef struct {
    char unread[32];
    int32_t message_type;
    const void *message;
} RangeAttributes;

enum { DRIVER_CALLS = 1, RESOURCES = 3, ON_ENTRY = 0 };
enum { ON_GRAPH_CREATED = 9, ON_NODE_CREATED = 13, ON_NODE_CLONED = 20 };
enum { COPY_ACTIVITY = 1, MEMSET_ACTIVITY = 2, KERNEL_ACTIVITY = 10, PAGEABLE_MEMORY = 1, FORCED_FLUSH = 1 };
enum { SM_COUNT = 16, SM_CLOCK_KHZ = 13, MEMORY_CLOCK_KHZ = 36, BUS_BITS = 37, MAJOR = 75, MINOR = 76 };
enum { PER_THREAD_STREAM = 2 };

typedef struct {
    int site;
    const char *function;
    const void *parameters;
    const int *result;
    const void *symbol, *context;
    uint32_t context_id;
    uint64_t *own;
    uint32_t correlation;
} CallData;
typedef struct {
    const void *graph, *original_graph, *node, *original_node;
} GraphData;
typedef struct {
    const void *context, *stream;
    const GraphData *graph;
} ResourceData;

typedef struct {
    uint64_t to, from, bytes, stream;
} CopyParameters;
typedef struct {
    uint64_t function;
    uint32_t sizes[7];
    uint64_t stream;
} LaunchParameters;
typedef struct {
    uint32_t sizes[7];
    uint64_t stream;
} LaunchConfiguration;
typedef struct {
    uint64_t executable, stream;
} GraphLaunchParameters;
typedef struct {
    const uint64_t *executable;
    uint64_t graph;
} InstantiateParameters;
typedef struct {
    uint64_t executable, graph;
} UpdateParameters;

typedef struct {
    uint32_t kind, unread[3];
    uint64_t start, end, completed;
    uint32_t device, context, stream, grid[3], block[3], memory[4], correlation;
    uint64_t grid_id;
    const char *name;
    uint64_t unread_too[4], node;
} KernelActivity;
typedef struct { /* a memset's is the same, but for the three kinds */
    uint32_t kind;
    uint8_t direction, source_kind, target_kind, flags;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation;
    uint64_t unread[2], node;
} CopyActivity;

typedef void (*OnCall)(void *own, int domain, uint32_t id, const void *data);
typedef void (*LendBuffer)(uint8_t **buffer, size_t *bytes, size_t *most_records);
typedef void (*TakeBuffer)(void *context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t valid_bytes);

typedef struct {
    int (*Subscribe)(void **subscriber, OnCall, void *own);
    int (*EnableCallback)(uint32_t is_on, void *subscriber, int domain, uint32_t id);
    int (*GetCallbackName)(int domain, uint32_t id, const char **name);
    int (*GetGraphNodeId)(const void *node, uint64_t *id);
    int (*GetTimestamp)(uint64_t *ns);
    int (*ActivityRegisterCallbacks)(LendBuffer, TakeBuffer);
    int (*ActivityEnable)(int kind);
    int (*ActivityDisable)(int kind);
    int (*ActivityFlushAll)(uint32_t flags);
    int (*ActivityGetNextRecord)(uint8_t *buffer, size_t valid_bytes, void **record);
} Cupti;

#endif
