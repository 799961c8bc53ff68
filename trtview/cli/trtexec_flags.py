"""Every flag of trtexec from 8.6 on, and what trtview does with it. The manual's list is made from this table."""

from __future__ import annotations

import enum
from typing import NamedTuple


class Handling(enum.Enum):
    """What trtview does with a flag. Each value is the manual's word for it."""

    HONOURED = "Honoured"
    HARMLESS = "Harmless"
    UNWRITTEN = "Harmless, with a warning"
    REFUSED = "Refused"
    REFUSED_IN_A_BUILD = "Refused with ONNX"


class Flag(NamedTuple):
    """One of trtexec's flags."""

    handling: Handling
    reason: str
    takes_a_value: bool
    idle_value: str | None  # with this value it does nothing


class Group(NamedTuple):
    """Flags that are handled alike, for one reason."""

    handling: Handling
    reason: str
    # Their names. One that takes a value ends in `=`, and after that comes any value with which it does nothing.
    entries: str

    def flags(self) -> dict[str, Flag]:
        flags = {}
        for entry in self.entries.split():
            name, equals, idle_value = entry.partition("=")
            flags[f"--{name}"] = Flag(
                self.handling, self.reason, takes_a_value=bool(equals), idle_value=idle_value or None
            )
        return flags


GROUPS = (
    Group(
        Handling.HONOURED,
        "They load an engine and fill its inputs.",
        "loadEngine onnx device useDLACore plugins staticPlugins dynamicPlugins vc versionCompatible shapes useProfile "
        "loadInputs",
    ),
    Group(
        Handling.HONOURED,
        "They set how it runs.",
        "warmUp duration iterations idleTime streams infStreams threads exposeDMA useCudaGraph noCudaGraph useSpinWait "
        "noSpinWait noDataTransfers includeDataTransfers",
    ),
    Group(Handling.HONOURED, "They name files to write.", "exportProfile exportTimes exportLayerInfo saveEngine"),
    Group(
        Handling.HONOURED,
        "They apply to a build from ONNX. A warning names each that the installed TensorRT lacks.",
        "fp16 bf16 int8 fp8 int4 best noTF32 stronglyTyped sparsity minShapes optShapes maxShapes memPoolSize "
        "workspace builderOptimizationLevel maxAuxStreams avgTiming maxTactics tacticSources inputIOFormats "
        "outputIOFormats directIO refit profilingVerbosity nvtxMode timingCacheFile noBuilderCache noCompilationCache "
        "errorOnTimingCacheMiss distributiveIndependence allowGPUFallback precisionConstraints "
        "layerPrecisions layerOutputTypes",
    ),
    Group(Handling.HONOURED, "It has trtview's meaning, the same as -o. trtexec's was for UFF and Caffe.", "output"),
    Group(
        Handling.HARMLESS,
        "trtview does or shows this anyway.",
        "dumpProfile dumpLayerInfo separateProfileRun explicitBatch timeDeserialize getPlanVersionOnly percentile=",
    ),
    Group(
        Handling.HARMLESS,
        "They change no measurement.",
        "avgRuns= verbose skipInference buildOnly explicitPrecision minTiming= monitorMemory asyncFileReader tempdir= "
        "tempfileControls= dumpOptimizationProfile dumpRefit reportCapabilityDLA",
    ),
    Group(
        Handling.UNWRITTEN,
        "trtview writes no tensors and no kernel text.",
        "dumpOutput dumpRawBindingsToFile exportOutput= dumpKernelText dumpCheckerBlob",
    ),
    Group(
        Handling.REFUSED,
        "It would change the times. Run trtexec with --exportTimes and --exportProfile, and open those files.",
        "sleepTime=0 useManagedMemory persistentCacheRatio=0 allocationStrategy=static weightStreamingBudget=-2 "
        "saveDebugTensors= saveAllDebugTensors= refitFromOnnx= timeRefit "
        "greenContext= dlaWorkspaceAllocationStrategy=default",
    ),
    Group(
        Handling.REFUSED,
        "It belongs to the safety runtime, which trtview does not load. Run trtexec, and open its log.",
        "safe safetyPlugins= restricted consistency remoteConfig= reference loadCheckerBlob= saveEngineSo= "
        "loadEngineSo=",
    ),
    Group(Handling.REFUSED, "Choose the runtime with --runtime.", "useRuntime=full leanDLLPath="),
    Group(
        Handling.REFUSED,
        "No outputs would be checked, and success would look like a pass. `trtview check` compares them.",
        "loadRefOutputs= refPair= accuracyAlgorithm= atol= rtol= accuracyThreshold=",
    ),
    Group(
        Handling.REFUSED,
        "UFF, Caffe and implicit batches are gone from TensorRT's API. Export to ONNX, and use --shapes.",
        "uff= uffInput= uffNHWC model= deploy= maxBatch= batch=",
    ),
    Group(
        Handling.REFUSED,
        "It belongs to trtexec's own tuner.",
        "helpBuildRoute tuneBuildRoutes= tuneBuildRouteFile= tuningSearch= tuningTimeOut= tuningCacheFile= continue "
        "dryRun tuningResultFile= saveAllEngines",
    ),
    Group(
        Handling.REFUSED_IN_A_BUILD,
        "It would change the engine. Build the engine with trtexec, and open that.",
        "calib= calibProfile= minShapesCalib= optShapesCalib= maxShapesCalib= "
        "layerDeviceTypes= profile= heuristic preview= setBuildRoute= "
        "tilingOptimizationLevel=0 l2LimitForTiling= hardwareCompatibilityLevel=none runtimePlatform=SameAsBuild "
        "allowWeightStreaming stripWeights stripAllWeights weightless excludeLeanRuntime pi pluginInstanceNorm "
        "enablePluginOverride setPluginsToSerialize= ignoreParsedPluginLibs decomposableAttentions= markDebug= "
        "markUnfusedTensorsAsDebugTensors buildDLAStandalone adjustForDLA uint8AsymmetricQuantizationDLA cpuOnly "
        "remoteAutoTuningConfig= independentWeightLayouts",
    ),
)


def _all_flags() -> dict[str, Flag]:
    flags: dict[str, Flag] = {}
    for group in GROUPS:
        flags.update(group.flags())
    return flags


FLAGS = _all_flags()


def manual_table() -> str:
    """Returns the groups as the Markdown table that `docs/commands.md` holds."""
    table = "|  | Flags | Why |\n| --- | --- | --- |\n"
    for group in GROUPS:
        names = ", ".join(f"`{name}`" for name in group.flags())
        table += f"| {group.handling.value} | {names} | {group.reason} |\n"
    return table
