/* Compiles only if the library's own declarations agree with NVIDIA's. KERNEL, COPY and MEMSET name the newest records. */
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
SAME(RESOURCES, CUPTI_CB_DOMAIN_RESOURCE);
SAME(ON_ENTRY, CUPTI_API_ENTER);
SAME(ON_GRAPH_CREATED, CUPTI_CBID_RESOURCE_GRAPH_CREATED);
SAME(ON_NODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
SAME(ON_NODE_CLONED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
SAME(COPY_ACTIVITY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(MEMSET_ACTIVITY, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(KERNEL_ACTIVITY, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(PAGEABLE_MEMORY, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
SAME(FORCED_FLUSH, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(SM_COUNT, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(SM_CLOCK_KHZ, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
SAME(MEMORY_CLOCK_KHZ, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
SAME(BUS_BITS, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
SAME(MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);

FIELD(CallData, site, CUpti_CallbackData, callbackSite);
FIELD(CallData, parameters, CUpti_CallbackData, functionParams);
FIELD(CallData, result, CUpti_CallbackData, functionReturnValue);
FIELD(CallData, own, CUpti_CallbackData, correlationData);
FIELD(CallData, correlation, CUpti_CallbackData, correlationId);
FIELD(ResourceData, graph, CUpti_ResourceData, resourceDescriptor);
FIELD(GraphData, graph, CUpti_GraphData, graph);
FIELD(GraphData, node, CUpti_GraphData, node);
FIELD(GraphData, original_node, CUpti_GraphData, originalNode);
FIELD(CopyParameters, bytes, cuMemcpyHtoDAsync_v2_params, ByteCount);
FIELD(CopyParameters, stream, cuMemcpyHtoDAsync_v2_params, hStream);
FIELD(CopyParameters, bytes, cuMemcpyDtoH_v2_params, ByteCount);
FIELD(CopyParameters, stream, cuMemcpyDtoHAsync_v2_params, hStream);
FIELD(CopyParameters, stream, cuMemcpyAsync_params, hStream);
FIELD(LaunchParameters, stream, cuLaunchKernel_params, hStream);
FIELD(LaunchConfiguration, stream, CUlaunchConfig, hStream);
FIELD(GraphLaunchParameters, stream, cuGraphLaunch_params, hStream);
FIELD(InstantiateParameters, graph, cuGraphInstantiateWithFlags_params, hGraph);

FIELD(KernelActivity, start, KERNEL, start);
FIELD(KernelActivity, end, KERNEL, end);
FIELD(KernelActivity, device, KERNEL, deviceId);
FIELD(KernelActivity, stream, KERNEL, streamId);
FIELD(KernelActivity, grid[0], KERNEL, gridX);
FIELD(KernelActivity, block[2], KERNEL, blockZ);
FIELD(KernelActivity, correlation, KERNEL, correlationId);
FIELD(KernelActivity, name, KERNEL, name);
FIELD(KernelActivity, node, KERNEL, graphNodeId);
FIELD(CopyActivity, source_kind, COPY, srcKind);
FIELD(CopyActivity, target_kind, COPY, dstKind);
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
