/* The few parts of NVTX 3, and of CUDA and CUPTI 11 to 13, that the library uses.
   Tests hold them against NVIDIA's headers. */
#ifndef TRTVIEW_NVIDIA_H
#define TRTVIEW_NVIDIA_H

#include <stddef.h>
#include <stdint.h>

enum { TOOL_CALLBACKS = 1, PLAIN_MODULE = 1, DOMAIN_MODULE = 5 };
enum { PLAIN_START_EX = 4, PLAIN_START_A = 5, PLAIN_END = 7, PLAIN_PUSH_EX = 8, PLAIN_PUSH_A = 9, PLAIN_POP = 11 };
enum { DOMAIN_START_EX = 2, DOMAIN_END = 3 };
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

/* The driver */

enum { NOT_READY = 600, LEGACY_STREAM = 1, PER_THREAD_STREAM = 2, CAPTURE_IS_ACTIVE = 1, RELAXED_CAPTURE = 2 };
enum { SM_COUNT = 16, SM_CLOCK_KHZ = 13, MEMORY_CLOCK_KHZ = 36, BUS_BITS = 37, MAJOR = 75, MINOR = 76 };
enum { MEMORY_TYPE_ATTRIBUTE = 2, HOST_MEMORY = 1, DEVICE_MEMORY = 2, UNIFIED_MEMORY = 4, POINTER_OPERAND = 1 };

typedef struct {
    uint32_t grid[3], block[3], shared_bytes;
    uintptr_t stream;
} LaunchConfiguration;
typedef struct {
    size_t x, y;
    uint32_t type;
    uintptr_t host, device, array;
    size_t pitch;
} Side2d;
typedef struct {
    Side2d from, to;
    size_t width_bytes, height;
} Copy2d;
typedef struct {
    size_t x, y, z, level;
    uint32_t type;
    uintptr_t host, device, array, reserved;
    size_t pitch, height;
} Side3d;
typedef struct {
    Side3d from, to;
    size_t width_bytes, height, depth;
} Copy3d;
typedef struct {
    uint32_t type;
    uintptr_t pointer, unread[3];
} Operand;
typedef struct {
    Operand from, to;
    size_t width, height, depth;
    uint32_t unread[2];
} BlockCopy;

/* What the library itself asks of the driver. */
typedef struct {
    int (*CtxGetCurrent)(uintptr_t *context);
    int (*CtxGetDevice)(int *device);
    int (*DeviceGetName)(char *text, int room, int device);
    int (*DeviceGetPCIBusId)(char *text, int room, int device);
    int (*DeviceGetAttribute)(int *value, int attribute, int device);
    int (*EventCreate)(uintptr_t *event, unsigned flags);
    int (*EventDestroy_v2)(uintptr_t event);
    int (*EventRecord)(uintptr_t event, uintptr_t stream);
    int (*EventElapsedTime)(float *ms, uintptr_t from, uintptr_t to);
    int (*LaunchHostFunc)(uintptr_t stream, void (*function)(void *), void *own);
    int (*PointerGetAttributes)(unsigned count, int *attributes, void **values, uintptr_t pointer);
    int (*StreamIsCapturing)(uintptr_t stream, int *status);
    int (*StreamGetCaptureInfo_v2)(uintptr_t stream, int *status, uint64_t *id, uintptr_t *graph, void *, void *);
    int (*ThreadExchangeStreamCaptureMode)(int *mode);
    int (*FuncGetName)(const char **name, uintptr_t function); /* from CUDA 12.3, like the next */
    int (*KernelGetName)(const char **name, uintptr_t kernel);
} Driver;

/* CUPTI */

enum { DRIVER_CALLS = 1, FIRST_VERSION_FOR_EARLIER_GRAPHS = 19 };
enum { COPY_ACTIVITY = 1, MEMSET_ACTIVITY = 2, KERNEL_ACTIVITY = 10, FORCED_FLUSH = 1 };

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
    uint32_t kind, unread[3];
    uint64_t start, end, completed;
    uint32_t device, context, stream, grid[3], block[3], memory[4], correlation;
    uint64_t grid_id;
    const char *name;
    uint64_t unread_too[4], node;
} KernelActivity;
typedef struct { /* a memset's is the same */
    uint32_t kind, unread_first;
    uint64_t bytes, start, end;
    uint32_t device, context, stream, correlation;
    uint64_t unread[2], node;
} CopyActivity;

typedef void (*OnCall)(void *own, int domain, uint32_t id, const void *data);
typedef void (*LendBuffer)(uint8_t **buffer, size_t *bytes, size_t *most_records);
typedef void (*TakeBuffer)(void *context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t valid_bytes);

typedef struct {
    int (*Subscribe)(void **subscriber, OnCall, void *own);
    int (*EnableDomain)(uint32_t is_on, void *subscriber, int domain);
    int (*GetVersion)(uint32_t *version);
    int (*ActivityRegisterCallbacks)(LendBuffer, TakeBuffer);
    int (*ActivityEnable)(int kind);
    int (*ActivityDisable)(int kind);
    int (*ActivityFlushAll)(uint32_t flags);
    int (*ActivityGetNextRecord)(uint8_t *buffer, size_t valid_bytes, void **record);
} Cupti;

#endif
