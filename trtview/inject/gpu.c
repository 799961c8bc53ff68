/* What the library asks the driver about devices, streams and kernels. */
#include "inject.h"

#include <dlfcn.h>

enum { MOST_DEVICES = 64, LONGEST_TEXT = 128 };

enum { DEFAULT_STREAM_SHIFT = 56 }; /* above any address or thread */

Driver driver;
static _Atomic uint64_t used_devices;          /* a bit for each */
static atomic_uint described_to[MOST_DEVICES]; /* which ring */

#define FIND(name) (*(void **)&driver.name = dlsym(library, "cu" #name))

/* It gives up at the first that is missing. CtxGetCurrent comes last, and says that the rest are there. */
EXPORTED void trtview_use_driver(void *library) {
    FIND(FuncGetName);
    FIND(KernelGetName);
    (void)(FIND(CtxGetDevice) && FIND(DeviceGetName) && FIND(DeviceGetPCIBusId) && FIND(DeviceGetAttribute) &&
           FIND(EventCreate) && FIND(EventDestroy_v2) && FIND(EventRecord) && FIND(EventElapsedTime) &&
           FIND(LaunchHostFunc) && FIND(PointerGetAttributes) && FIND(StreamIsCapturing) &&
           FIND(StreamGetCaptureInfo_v2) && FIND(ThreadExchangeStreamCaptureMode) && FIND(CtxGetCurrent));
}

/* The same few handles name the default streams of every GPU and thread, so each of those gets an id of its own. */
uint64_t stream_id(Word stream) {
    if (stream > PER_THREAD_STREAM) return stream;
    uint64_t of_the_device = (uint64_t)current_device() << DEFAULT_STREAM_SHIFT;
    if (stream == PER_THREAD_STREAM) return of_the_device | (uint64_t)thread_id() << 32 | PER_THREAD_STREAM;
    return of_the_device;
}

/* A launch takes a function of one context, or a kernel of any. */
uint32_t kernel_name_id(Word function) {
    const char *text = NULL;
    if (!function || !driver.FuncGetName || !driver.KernelGetName) return 0;
    if (driver.FuncGetName(&text, function) && driver.KernelGetName(&text, function)) return 0;
    return id_of(name_for(text));
}

static uint32_t text_of(int (*get_text)(char *, int, int), int device) {
    char text[LONGEST_TEXT] = {0};
    get_text(text, sizeof text - 1, device);
    return id_of(name_for(text));
}

static int attribute_of(int attribute, int device) {
    int value = 0;
    driver.DeviceGetAttribute(&value, attribute, device);
    return value;
}

static void describe(int device) {
    Record record = {
        .kind = DEVICE,
        .detail = (uint16_t)device,
        .name = text_of(driver.DeviceGetName, device),
        .id = text_of(driver.DeviceGetPCIBusId, device),
        .start_ns = attribute_of(SM_COUNT, device),
        .end_ns = attribute_of(SM_CLOCK_KHZ, device),
        .value = attribute_of(MEMORY_CLOCK_KHZ, device),
        .extra = attribute_of(BUS_BITS, device),
        .more = attribute_of(MAJOR, device),
        .spare = attribute_of(MINOR, device),
    };
    publish(&record, 1);
}

uint16_t current_device(void) {
    int device = 0;
    if (!driver.CtxGetCurrent || driver.CtxGetDevice(&device) || device < 0 || device >= MOST_DEVICES) return 0;
    used_devices |= (uint64_t)1 << device;
    return (uint16_t)device;
}

void describe_devices(void) {
    for (int device = 0; device < MOST_DEVICES; device++) {
        bool is_used = used_devices >> device & 1;
        if (is_used && atomic_exchange(&described_to[device], ring_number) != ring_number) describe(device);
    }
}
