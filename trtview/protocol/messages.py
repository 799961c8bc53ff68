"""What a worker tells the viewer, and so what a recording holds. docs/architecture.md lists them."""

from dataclasses import dataclass, field
from typing import Any, Dict, List, NamedTuple, Optional

import numpy as np

from trtview.model.capacity import LoadPoint, LoadTest
from trtview.model.check import Check, EngineInterface, InputProblem
from trtview.model.device import DeviceFacts
from trtview.model.errors import DamagedInputError, GpuError, InputError, OutOfMemoryError, TrtviewError, UsageError
from trtview.model.frames import FRAME, Stage
from trtview.model.graph import Graph
from trtview.model.memory import MemoryFacts
from trtview.model.notice import NoticeKind
from trtview.model.program import ProgramFacts
from trtview.model.samples import SAMPLE, TELEMETRY
from trtview.model.stats import Array
from trtview.model.trial import Trial
from trtview.model.tuning import Tuning
from trtview.protocol.codec import Message


class NodeRecord(NamedTuple):
    """A node of the ONNX graph."""

    name: str
    operator: str
    inputs: List[str]
    outputs: List[str]


class LaunchRecord(NamedTuple):
    """A kernel, a copy or a fill, and the layer that launched it."""

    name: str
    kind: str
    layer: Optional[str]
    occurrence: int  # which of the profiler's rows with that layer's name
    region: Optional[str]
    grid: List[int]
    block: List[int]
    stream: int


class MetricTotals(NamedTuple):
    """One metric over a summarised block."""

    sum_ms: float
    min_ms: float
    max_ms: float


class LogLine(NamedTuple):
    """A message of TensorRT's, and how often it was logged."""

    severity: str
    text: str
    repeats: int


@dataclass(frozen=True)
class Hello(Message):
    """A worker's first message."""

    KIND = "hello"
    protocol: int
    trtview: str


@dataclass(frozen=True)
class RunStarted(Message):
    """Names a run, and labels it among the others of its profile."""

    KIND = "run"
    name: str
    trtview: str = ""
    started: str = ""
    labels: Dict[str, Any] = field(default_factory=dict)
    origin: Optional[str] = None  # the time of day from which its samples count, in ISO 8601
    commit: Optional[str] = None  # of git, at which it was measured


@dataclass(frozen=True)
class ModelGraph(Message):
    """The ONNX graph, as each node's name, operator, inputs and outputs, and as a model without weights."""

    KIND = "graph"
    nodes: List[NodeRecord]
    outputs: List[str]
    skeleton: Array = field(default_factory=lambda: np.empty(0, np.uint8))
    modules: Dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, graph: Graph) -> "ModelGraph":
        nodes = [NodeRecord(name, kind, list(inputs), list(outputs)) for name, kind, inputs, outputs in graph.nodes]
        return cls(nodes, graph.outputs, np.frombuffer(graph.skeleton, np.uint8), dict(graph.modules))


@dataclass(frozen=True)
class EngineLoaded(Message):
    """The GPU, the runtime, the engine's tensors and the method."""

    KIND = "environment"
    gpu: str
    tensorrt: str
    shape_sets: List[Dict[str, List[int]]]
    memory_bytes: Dict[str, int]
    tensors: List[Dict[str, Any]]
    details: Dict[str, str]
    method: Dict[str, Any]
    device: Optional[DeviceFacts] = None
    precisions: List[str] = field(default_factory=list)  # those below FP32 that were asked for
    is_prebuilt: bool = False  # the engine was only loaded
    uses_dla: Optional[bool] = None
    aux_streams: Optional[int] = None
    memory: Optional[MemoryFacts] = None


@dataclass(frozen=True)
class ProgramSeen(Message):
    """How a program has used an engine so far, and on what."""

    KIND = "application"
    facts: ProgramFacts
    gpu: Optional[str] = None
    tensorrt: Optional[str] = None
    device: Optional[DeviceFacts] = None


@dataclass(frozen=True)
class LayerInfo(Message):
    """The inspector's JSON."""

    KIND = "layer_info"
    text: str


@dataclass(frozen=True)
class LayerNames(Message):
    """A sequence of layers that the profiler reported, under a name for later use."""

    KIND = "layer_names"
    table: str
    names: List[str]
    # In a program, whose names are those of NVTX ranges: the number of the region that each is in.
    regions: List[Optional[int]] = field(default_factory=list)


@dataclass(frozen=True)
class LayersTimed(Message):
    """Profiler times, as inferences by layers."""

    KIND = "layer_times"
    IS_DROPPABLE = True
    table: str
    state: str  # "first", "warm", "after_idle", "held" for warm on a held stream, or "host" for each one's launching
    ms: Array


@dataclass(frozen=True)
class KernelMap(Message):
    """The launches of one inference, each placed in its layer."""

    KIND = "kernel_map"
    launches: List[LaunchRecord]


@dataclass(frozen=True)
class KernelsTimed(Message):
    """Kernel times, as inferences by launches."""

    KIND = "kernel_times"
    IS_DROPPABLE = True
    start_ms: Array
    duration_ms: Array


@dataclass(frozen=True)
class KernelProblem(Message):
    """Why kernels are not traced."""

    KIND = "kernel_problem"
    text: str


@dataclass(frozen=True)
class Samples(Message):
    """A block of timed iterations."""

    KIND = "samples"
    IS_A_RESULT = True
    IS_DROPPABLE = True
    ROW_TYPE = SAMPLE
    rows: Array


@dataclass(frozen=True)
class SampleSummary(Message):
    """Histograms that stand for a block past the retention cap."""

    KIND = "summary"
    count: int
    paced_count: int
    paced_s: float
    metrics: Dict[str, MetricTotals]
    columns: Dict[str, Array]


@dataclass(frozen=True)
class ShapesAdded(Message):
    """Further sets of shapes, which are numbered on from the earlier ones."""

    KIND = "more_shapes"
    shape_sets: List[Dict[str, List[int]]]


@dataclass(frozen=True)
class ShapeProfiled(Message):
    """The profiler's median for each layer at one set of shapes. It replaces any earlier one."""

    KIND = "shape_layers"
    IS_DROPPABLE = True
    shape: int
    names: List[str]
    ms: Array


@dataclass(frozen=True)
class FramesTimed(Message):
    """A block of a process's frames, which comes with its first engine's run."""

    KIND = "frames"
    ROW_TYPE = FRAME
    cut_by: Optional[str]
    stages: List[Stage]  # a later block may add some at the end
    rows: Array
    stage_ms: Array
    count: int  # before any thinning
    starts_anew: bool = False  # with another cycle
    every: int = 1  # of how many frames one was kept


@dataclass(frozen=True)
class Telemetry(Message):
    """Clocks, power and other users of the GPU."""

    KIND = "telemetry"
    IS_DROPPABLE = True
    ROW_TYPE = TELEMETRY
    rows: Array


@dataclass(frozen=True)
class ColdStarted(Message):
    """A fresh process's start-up phases and first iterations."""

    KIND = "cold_start"
    ROW_TYPE = SAMPLE
    phases_ms: Dict[str, float]
    rows: Array
    uncached_context_ms: Optional[float] = None  # where a runtime cache served it


@dataclass(frozen=True)
class CureTried(Trial, Message):
    """Alternating blocks with and without a cure."""

    KIND = "trial"


@dataclass(frozen=True)
class SearchStarted(Message):
    """What a capacity search looks for."""

    KIND = "load_test"
    test: LoadTest


@dataclass(frozen=True)
class PointMeasured(Message):
    """One point of a capacity search."""

    KIND = "load_point"
    IS_A_RESULT = True
    point: LoadPoint


@dataclass(frozen=True)
class TuningAdvanced(Message):
    """A tuning as it stands."""

    KIND = "tuning"
    tuning: Tuning


@dataclass(frozen=True)
class CheckAdvanced(Message):
    """A check of outputs as it stands."""

    KIND = "check"
    IS_A_RESULT = True
    check: Check


@dataclass(frozen=True)
class InputsRun(Message):
    """The engine has run on the sets of inputs that it was given."""

    KIND = "inputs_run"
    engine_path: str
    interface: EngineInterface
    problems: List[Optional[InputProblem]]  # for each set
    spare_copies: int


@dataclass(frozen=True)
class Log(Message):
    """What TensorRT logged, as severity, text and repeats."""

    KIND = "log"
    IS_DROPPABLE = True
    lines: List[LogLine]


@dataclass(frozen=True)
class Warned(Message):
    """A notice for the user."""

    KIND = "warning"
    text: str
    notice: str = NoticeKind.GENERAL.value  # not the enum, as later versions may add kinds


@dataclass(frozen=True)
class Dropped(Message):
    """Iterations lost while the viewer was not reading."""

    KIND = "dropped"
    iterations: int


@dataclass(frozen=True)
class Status(Message):
    """What the worker is doing. It names the request being served where that can be cancelled."""

    KIND = "status"
    IS_DROPPABLE = True
    text: str  # empty for plain measuring
    fraction: Optional[float] = None
    left_s: Optional[float] = None
    quiet_s: Optional[float] = None  # how long it may now be silent
    paused: bool = False


@dataclass(frozen=True)
class TurnDone(Message):
    """The request that it names is served. The tracer adds its runs, and a loaded worker how many more would fit."""

    KIND = "turn_done"
    timings: Array = field(default_factory=lambda: np.empty(0))
    kernels_ms: float = 0.0
    spare_copies: int = 0


@dataclass(frozen=True)
class Built(Message):
    """Where the engine that was built from ONNX is, and how long that took when it was."""

    KIND = "built"
    path: str
    build_s: Optional[float] = None


@dataclass(frozen=True)
class Installation(Message):
    """What the worker's Python has."""

    KIND = "survey"
    python: str
    executable: str
    has_driver: bool
    driver_cuda: Optional[int]
    is_jetson: bool
    gpu: Optional[str]
    compute_capability: Optional[str]
    runtimes: Dict[str, str]
    backends: List[str]
    problems: Dict[str, str]
    telemetry: Optional[str]
    has_nvtx: bool
    cupti: Optional[str]

    @property
    def can_run_engines(self) -> bool:
        return bool(self.runtimes and self.gpu)


@dataclass(frozen=True)
class Done(Message):
    """The run has ended."""

    KIND = "done"


@dataclass(frozen=True)
class Failed(Message):
    """The run has ended in an error."""

    KIND = "error"
    message: str
    exit_status: int = GpuError.exit_status
    out_of_memory: bool = False
    damaged_input: bool = False
    wrong_usage: bool = False

    @classmethod
    def of(cls, error: TrtviewError) -> "Failed":
        return cls(
            str(error),
            error.exit_status,
            out_of_memory=isinstance(error, OutOfMemoryError),
            damaged_input=isinstance(error, DamagedInputError),
            wrong_usage=isinstance(error, UsageError),
        )

    @property
    def error(self) -> TrtviewError:
        if self.out_of_memory:
            return OutOfMemoryError(self.message)
        if self.damaged_input:
            return DamagedInputError(self.message)
        if self.wrong_usage:
            return UsageError(self.message)
        if self.exit_status == InputError.exit_status:
            return InputError(self.message)
        return GpuError(self.message)
