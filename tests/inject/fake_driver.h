/* What the fake driver, its CUPTI and the program share. A kernel's handle is its name. */
#include "../../trtview/inject/inject.h"

enum { FAKE_PAGEABLE = 0x100, FAKE_PINNED = 0x200, FAKE_ON_THE_GPU = 0x300 };
#define FAKE_INSTANT_KERNEL "nothing"

typedef struct {
    const char *name, *symbol, *per_thread_symbol;
} FakeFunction;

static inline const FakeFunction *fake_function(const char *name) {
    static const FakeFunction ALL[] = {
        {"cuGetProcAddress", "cuGetProcAddress", NULL},
        {"cuLaunchKernel", "cuLaunchKernel", "cuLaunchKernel_ptsz"},
        {"cuMemcpyHtoDAsync", "cuMemcpyHtoDAsync_v2", "cuMemcpyHtoDAsync_v2_ptsz"},
        {"cuMemcpyDtoHAsync", "cuMemcpyDtoHAsync_v2", "cuMemcpyDtoHAsync_v2_ptsz"},
        {"cuStreamSynchronize", "cuStreamSynchronize", "cuStreamSynchronize_ptsz"},
        {"cuMemcpy2DAsync", "cuMemcpy2DAsync_v2", NULL},
        {"cuMemcpy", "cuMemcpy", NULL},
        {"cuStreamCreate", "cuStreamCreate", NULL},
        {"cuStreamQuery", "cuStreamQuery", NULL},
        {"cuStreamWaitEvent", "cuStreamWaitEvent", NULL},
        {"cuEventCreate", "cuEventCreate", NULL},
        {"cuEventRecord", "cuEventRecord", NULL},
        {"cuEventSynchronize", "cuEventSynchronize", NULL},
        {"cuCtxSynchronize", "cuCtxSynchronize", NULL},
        {"cuMemAlloc", "cuMemAlloc_v2", NULL},
        {"cuMemFree", "cuMemFree_v2", NULL},
        {"cuStreamBeginCapture", "cuStreamBeginCapture_v2", NULL},
        {"cuStreamEndCapture", "cuStreamEndCapture", NULL},
        {"cuGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags", NULL},
        {"cuGraphLaunch", "cuGraphLaunch", NULL},
        {"cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxReset_v2", NULL},
    };
    for (size_t n = 0; n < COUNT_OF(ALL); n++) {
        if (!strcmp(name, ALL[n].name)) return &ALL[n];
    }
    return NULL;
}

extern atomic_bool fake_cupti_has_traced;
uint32_t fake_cupti_call(void); /* returns the call's correlation */
void fake_cupti_kernel(const KernelActivity *kernel);
