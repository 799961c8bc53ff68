"""The options for running an engine. Those that trtexec has keep its spelling and units."""

from __future__ import annotations

import argparse
import re

from trtview.cli.commits import add_commit_option
from trtview.cli.option_values import count, list_of, named_values, not_negative, number, positive, shape_sets, shapes
from trtview.cli.parser import Parser
from trtview.protocol.setting_names import CURES, LAYER_TYPE_FLAGS, PASSES

# Each flag with its help. A suppressed one is there for lines that were written for trtexec.
BUILD_SWITCHES = {
    "fp16": "allow FP16, where TensorRT is not strongly typed",
    "bf16": "allow BF16",
    "int8": "allow INT8; with no Q/DQ nodes its scales are made up",
    "fp8": "allow FP8",
    "best": "allow every precision",
    "noTF32": "use plain FP32, and not TF32",
    "stronglyTyped": "take precisions from the model",
    "int4": argparse.SUPPRESS,
    "refit": argparse.SUPPRESS,
    "directIO": argparse.SUPPRESS,
    "noBuilderCache": argparse.SUPPRESS,
    "noCompilationCache": argparse.SUPPRESS,
    "errorOnTimingCacheMiss": argparse.SUPPRESS,
    "distributiveIndependence": argparse.SUPPRESS,
}
BUILD_NUMBERS = {
    "builderOptimizationLevel": "0 to 5: a longer build, and perhaps a faster engine",
    "maxAuxStreams": "the most streams that one inference may add",
    "avgTiming": argparse.SUPPRESS,
    "maxTactics": argparse.SUPPRESS,
}
IO_FORMAT_FLAGS = ("inputIOFormats", "outputIOFormats")
OLD_VERBOSITIES = {"default": "layer_names_only", "verbose": "detailed"}  # the names in 8.0
_WORKSPACE = re.compile(r"workspace:(?P<size>\d{1,9}(?:\.\d+)?)(?P<unit>[KMG]?)(?:iB)?")
_MIB_PER_UNIT = {"": 1, "K": 1 / 1024, "M": 1, "G": 1024}
_SWEEP_ROUNDS = 3


def add_engine_options(parser: Parser, with_experiments: bool = True) -> None:
    parser.takes_trtexec_flags = True
    # Not every command has these options, and the code that they share reads them all.
    parser.set_defaults(record=None, peak_tflops=None, peak_gbps=None)
    parser.set_defaults(cold_starts=0, idle_sweep=False, size_sweep=False, gaps=None, rounds=_SWEEP_ROUNDS, cures=[])
    with parser.live_options():
        _add_loading_options(parser)
        _add_value_options(parser)
        _add_measuring_options(parser)
        add_commit_option(parser)
        _add_build_options(parser)
        if with_experiments:
            _add_experiment_options(parser)


def _add_loading_options(parser: Parser) -> None:
    add = parser.add_argument_group("loading an engine").add_argument
    add(
        "--python",
        action="append",
        default=[],
        metavar="EXE",
        help="run the worker under this interpreter and its TensorRT",
    )
    add(
        "--runtime",
        choices=("tensorrt", "tensorrt_rtx", "tensorrt_lean", "tensorrt_dispatch"),
        metavar="MODULE",
        help="the TensorRT module to import",
    )
    add("--cuda", choices=("cuda-bindings", "pycuda"), help="the CUDA bindings to use (whichever is installed)")
    add("--device", type=count, default=0, metavar="N", help="CUDA device (0)")
    add("--useDLACore", type=count, metavar="N", help="DLA core")
    add(
        "--staticPlugins",
        "--plugins",
        action="append",
        default=[],
        metavar="LIB",
        help="a plugin library that registers itself",
    )
    add(
        "--dynamicPlugins",
        action="append",
        default=[],
        metavar="LIB",
        help="a plugin library loaded through the registry",
    )
    add("--versionCompatible", "--vc", action="store_true", help="allow host code embedded in the plan to run")
    add(
        "--hang-timeout",
        type=positive,
        default=300.0,
        metavar="S",
        help="stop a worker that is silent for S seconds (300)",
    )
    add("--no-runtime-cache", action="store_true", help="do not keep the kernels that TensorRT-RTX compiles")


def _add_value_options(parser: Parser) -> None:
    add = parser.add_argument_group("inputs").add_argument
    add(
        "--shapes",
        type=shape_sets,
        action="extend",
        default=[],
        metavar="a:1x3,b:2",
        help="repeat to compare shapes, or sweep as in a:1x32..512 (the profile's opt shape)",
    )
    add("--useProfile", type=count, metavar="N", help="optimisation profile (the first that fits)")
    add(
        "--loadInputs",
        type=named_values,
        action="append",
        default=[],
        metavar="a:FILE",
        help="raw bytes or .npy (seeded random values)",
    )
    add("--seed", type=count, default=0, metavar="N", help="for random inputs and the sweep's order (0)")


def _add_measuring_options(parser: Parser) -> None:
    add = parser.add_argument_group("measuring").add_argument
    add("--warmUp", type=not_negative, default=200.0, metavar="MS", help="warm-up, in ms (200)")
    add(
        "--duration",
        type=number(float, -1),
        metavar="S",
        help="measure for at least S seconds; -1 is endless (3; endless in the viewer)",
    )
    add("--iterations", type=number(int, 1), metavar="N", help="measure at least N warm iterations (10)")
    add("--idleTime", type=not_negative, default=0.0, metavar="MS", help="sleep between iterations, in ms")
    add("--rate", type=positive, metavar="HZ", help="start HZ iterations per second, as a camera would")
    add(
        "--infStreams",
        "--streams",
        type=number(int, 1),
        metavar="N",
        help="run N contexts, each with two inferences in flight",
    )
    add("--exposeDMA", action="store_true", help="with --infStreams, only one in flight on each")
    add("--threads", action="store_true", help="with --infStreams, a thread for each")
    add("--useCudaGraph", action="store_true", help="launch as a CUDA graph")
    add("--useSpinWait", action="store_true", help="spin instead of blocking while the GPU works")
    add("--noDataTransfers", action="store_true", help="leave out the H2D and D2H copies")
    add("--pageable", action="store_true", help="copy from and to pageable memory, not pinned")
    add(
        "--passes",
        type=list_of(PASSES),
        default=list(PASSES),
        metavar="LIST",
        help=f"which passes to run, out of {','.join(PASSES)} (all)",
    )
    add("--no-probes", action="store_true", help="leave out the opening idle probe and graph trial")
    add("--no-telemetry", action="store_true", help="do not read clocks and power")
    # Later versions of trtexec have other defaults, and these flags to undo them.
    add("--noCudaGraph", dest="useCudaGraph", action="store_false", default=False, help=argparse.SUPPRESS)
    add("--noSpinWait", dest="useSpinWait", action="store_false", default=False, help=argparse.SUPPRESS)
    add("--includeDataTransfers", dest="noDataTransfers", action="store_false", default=False, help=argparse.SUPPRESS)


def _add_build_options(parser: Parser) -> None:
    add = parser.add_argument_group("building from ONNX").add_argument
    for flag, text in BUILD_SWITCHES.items():
        add(f"--{flag}", action="store_true", help=text)
    add("--sparsity", type=_is_sparse, metavar="enable", help="use sparse kernels where the weights allow")
    for flag, text in BUILD_NUMBERS.items():
        add(f"--{flag}", type=number(int, -1), metavar="N", help=text)
    add("--tacticSources", type=_tactic_sources, default={}, metavar="+A,-B", help="libraries to add or leave out")
    for flag in IO_FORMAT_FLAGS:
        add(f"--{flag}", metavar="fp16:chw", help="one format for all, or one for each")
    for flag in LAYER_TYPE_FLAGS:
        add(f"--{flag}", type=named_values, metavar="NAME:fp32", help="for layers by name, in which * is anything")
    add(
        "--precisionConstraints",
        choices=("none", "prefer", "obey"),
        default="none",
        help="how strictly the builder follows those two",
    )
    add(
        "--profilingVerbosity",
        "--nvtxMode",
        choices=("detailed", "layer_names_only", "none", *OLD_VERBOSITIES),
        default="detailed",
        metavar="LEVEL",
        help="layer_names_only and none hide what trtview shows (detailed)",
    )
    for key in ("min", "opt", "max"):
        add(f"--{key}Shapes", type=shapes, metavar="a:1x3", help=f"the profile's {key} shapes")
    add("--allowGPUFallback", action="store_true", help="with --useDLACore, run on the GPU what the DLA cannot")
    add("--memPoolSize", type=_workspace_mib, metavar="workspace:MIB", help="the most memory that a tactic may use")
    add("--timingCacheFile", metavar="FILE", help="read and update this timing cache")
    add("--workspace", dest="memPoolSize", type=not_negative, help=argparse.SUPPRESS)
    add("--saveEngine", metavar="FILE", help="keep the engine here")


def _add_experiment_options(parser: Parser) -> None:
    add = parser.add_argument_group("experiments").add_argument
    add("--cold-starts", type=count, default=0, metavar="N", help="repeat the cold start in N fresh processes")
    add("--size-sweep", action="store_true", help="time sizes from the profile's smallest to its largest")
    add("--idle-sweep", action="store_true", help="time the first runs after gaps from 1 ms to 30 s")
    add("--gaps", type=_gaps, metavar="1ms,2s", help="the sweep's gaps, in seconds unless marked ms")
    add(
        "--rounds",
        type=number(int, 1),
        default=_SWEEP_ROUNDS,
        metavar="N",
        help="how often the sweep tries each gap (3)",
    )
    add(
        "--try",
        dest="cures",
        type=list_of(CURES),
        default=[],
        metavar="LIST",
        help=f"measure with and without: {','.join(CURES)}",
    )


def _gaps(text: str) -> list[float]:
    """Reads `1ms,2s,5` as seconds, in order."""
    return sorted({_gap_s(item.strip()) for item in text.split(",")})


def _gap_s(text: str) -> float:
    if text.endswith("ms"):
        return positive(text.removesuffix("ms")) / 1000
    return positive(text.removesuffix("s"))


def _tactic_sources(text: str) -> dict[str, bool]:
    """Reads `-CUDNN,+CUBLAS` as whether each library is wanted, by TensorRT's name for it."""
    if not re.fullmatch(r"[+-]\w+(,[+-]\w+)*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form -CUDNN,+CUBLAS")
    sources = {}
    for item in text.split(","):
        name = item[1:].upper().replace("CUBLASLT", "CUBLAS_LT")
        sources[name] = item.startswith("+")
    return sources


def _is_sparse(text: str) -> bool:
    if text not in ("enable", "disable"):
        raise argparse.ArgumentTypeError(f"{text!r} is not enable or disable. trtview never changes a model's weights")
    return text == "enable"


def _workspace_mib(text: str) -> float:
    workspace = _WORKSPACE.fullmatch(text)
    if not workspace:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form workspace:2048")
    return float(workspace["size"]) * _MIB_PER_UNIT[workspace["unit"]]
