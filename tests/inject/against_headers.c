/* Compiles only if the library's own declarations agree with NVIDIA's. KERNEL, COPY and MEMSET name the newest records. */
#include <cuda.h>
#include <cupti.h>
#include <nvtx3/nvToolsExt.h>

#include "../../trtview/inject/nvidia.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define FIELD(Ours, ours, Theirs, theirs)                     \
    SAME(offsetof(Ours, ours), offsetof(Theirs, theirs));     \
    SAME(sizeof(((Ours *)0)->ours), sizeof(((Theirs *)0)->theirs))

SAME(TOOL_CALLBACKS, NVTX_ETID_CALLBACKS);
SAME(PLAIN_MODULE, NVTX_CB_MODULE_CORE);
SAME(DOMAIN_MODULE, NVTX_CB_MODULE_CORE2);
SAME(PLAIN_PUSH_EX, NVTX_CBID_CORE_RangePushEx);
SAME(PLAIN_PUSH_A, NVTX_CBID_CORE_RangePushA);
SAME(PLAIN_POP, NVTX_CBID_CORE_RangePop);
SAME(PLAIN_START_EX, NVTX_CBID_CORE_RangeStartEx);
SAME(PLAIN_START_A, NVTX_CBID_CORE_RangeStartA);
SAME(PLAIN_END, NVTX_CBID_CORE_RangeEnd);
SAME(DOMAIN_START_EX, NVTX_CBID_CORE2_DomainRangeStartEx);
SAME(DOMAIN_END, NVTX_CBID_CORE2_DomainRangeEnd);
SAME(DOMAIN_PUSH_EX, NVTX_CBID_CORE2_DomainRangePushEx);
SAME(DOMAIN_POP, NVTX_CBID_CORE2_DomainRangePop);
SAME(DOMAIN_REGISTER_A, NVTX_CBID_CORE2_DomainRegisterStringA);
SAME(DOMAIN_CREATE_A, NVTX_CBID_CORE2_DomainCreateA);
SAME(MESSAGE_IS_TEXT, NVTX_MESSAGE_TYPE_ASCII);
SAME(MESSAGE_IS_REGISTERED, NVTX_MESSAGE_TYPE_REGISTERED);
FIELD(ToolCallbacks, functions_of, NvtxExportTableCallbacks, GetModuleFunctionTable);
FIELD(RangeAttributes, message_type, nvtxEventAttributes_t, messageType);
FIELD(RangeAttributes, message, nvtxEventAttributes_t, message);

SAME(DRIVER_CALLS, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(COPY_ACTIVITY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(MEMSET_ACTIVITY, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(KERNEL_ACTIVITY, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(FORCED_FLUSH, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(SM_COUNT, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(SM_CLOCK_KHZ, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
SAME(MEMORY_CLOCK_KHZ, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
SAME(BUS_BITS, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
SAME(MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);

SAME(NOT_READY, CUDA_ERROR_NOT_READY);
SAME(CAPTURE_IS_ACTIVE, CU_STREAM_CAPTURE_STATUS_ACTIVE);
SAME(RELAXED_CAPTURE, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(MEMORY_TYPE_ATTRIBUTE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(HOST_MEMORY, CU_MEMORYTYPE_HOST);
SAME(UNIFIED_MEMORY, CU_MEMORYTYPE_UNIFIED);

FIELD(CallData, correlation, CUpti_CallbackData, correlationId);
FIELD(LaunchConfiguration, block[0], CUlaunchConfig, blockDimX);
FIELD(LaunchConfiguration, stream, CUlaunchConfig, hStream);
#define LIKE_A_BLOCK_COPY(Ours, Theirs)              \
    FIELD(Ours, from.type, Theirs, srcMemoryType);   \
    FIELD(Ours, from.host, Theirs, srcHost);         \
    FIELD(Ours, from.device, Theirs, srcDevice);     \
    FIELD(Ours, to.type, Theirs, dstMemoryType);     \
    FIELD(Ours, to.host, Theirs, dstHost);           \
    FIELD(Ours, to.device, Theirs, dstDevice);       \
    FIELD(Ours, width_bytes, Theirs, WidthInBytes); \
    FIELD(Ours, height, Theirs, Height)
LIKE_A_BLOCK_COPY(Copy2d, CUDA_MEMCPY2D);
LIKE_A_BLOCK_COPY(Copy3d, CUDA_MEMCPY3D);
FIELD(Copy3d, depth, CUDA_MEMCPY3D, Depth);
#if CUDA_VERSION >= 12080
SAME(POINTER_OPERAND, CU_MEMCPY_OPERAND_TYPE_POINTER);
SAME(sizeof(BlockCopy), sizeof(CUDA_MEMCPY3D_BATCH_OP));
FIELD(BlockCopy, from.pointer, CUDA_MEMCPY3D_BATCH_OP, src.op.ptr.ptr);
FIELD(BlockCopy, to.pointer, CUDA_MEMCPY3D_BATCH_OP, dst.op.ptr.ptr);
FIELD(BlockCopy, depth, CUDA_MEMCPY3D_BATCH_OP, extent.depth);
#endif

FIELD(KernelActivity, start, KERNEL, start);
FIELD(KernelActivity, end, KERNEL, end);
FIELD(KernelActivity, device, KERNEL, deviceId);
FIELD(KernelActivity, stream, KERNEL, streamId);
FIELD(KernelActivity, grid[0], KERNEL, gridX);
FIELD(KernelActivity, block[2], KERNEL, blockZ);
FIELD(KernelActivity, correlation, KERNEL, correlationId);
FIELD(KernelActivity, name, KERNEL, name);
FIELD(KernelActivity, node, KERNEL, graphNodeId);
#define LIKE_A_COPY(Theirs)                                  \
    FIELD(CopyActivity, bytes, Theirs, bytes);               \
    FIELD(CopyActivity, start, Theirs, start);               \
    FIELD(CopyActivity, end, Theirs, end);                   \
    FIELD(CopyActivity, stream, Theirs, streamId);           \
    FIELD(CopyActivity, correlation, Theirs, correlationId); \
    FIELD(CopyActivity, node, Theirs, graphNodeId)
LIKE_A_COPY(COPY);
LIKE_A_COPY(MEMSET);

int main(void) { return 0; }
