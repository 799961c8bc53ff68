"""What the viewer asks of a worker: the engine, its build, the method and the schedule. Travels as JSON."""

from dataclasses import dataclass, field, replace
from typing import Any, Dict, List, Optional

from trtview.protocol.setting_names import PASSES

DEFAULT_GAPS_S = (0.001, 0.01, 0.1, 1.0, 5.0, 16.0, 30.0)

Shapes = Dict[str, List[int]]  # by the name of an input


@dataclass(frozen=True)
class EngineSettings:
    """What to load, where to load it, and what its inputs are."""

    path: str
    is_onnx: bool = False
    label: Optional[str] = None  # names the engine in messages where `path` is a temporary file

    # Loading
    runtime: Optional[str] = None  # a module name
    cuda: Optional[str] = None  # "pycuda" or "cuda-bindings"
    device: int = 0
    stated_tflops: Optional[float] = None
    stated_gbps: Optional[float] = None
    dla_core: Optional[int] = None
    static_plugins: List[str] = field(default_factory=list)
    dynamic_plugins: List[str] = field(default_factory=list)
    allow_host_code: bool = False
    runtime_cache_folder: str = ""
    shares_kernels: bool = False  # with every engine that has that folder, as near copies of one model can

    # Inputs
    profile: Optional[int] = None
    shape_sets: List[Shapes] = field(default_factory=list)
    input_files: Dict[str, str] = field(default_factory=dict)
    seed: int = 0


@dataclass(frozen=True)
class BuildSettings:
    """How an engine is built from ONNX.

    The builder's choices go by the names of trtexec's flags, so that the worker can say which its TensorRT lacks.
    """

    # The builder's choices
    switches: List[str] = field(default_factory=list)  # such as "fp16"
    numbers: Dict[str, int] = field(default_factory=dict)
    tactic_sources: Dict[str, bool] = field(default_factory=dict)
    io_formats: Dict[str, List[str]] = field(default_factory=dict)  # each as `type:format+format`
    verbosity: str = "detailed"
    layer_types: Dict[str, Dict[str, str]] = field(default_factory=dict)  # by flag, and then by layer
    precision_constraints: str = "none"
    allow_gpu_fallback: bool = False
    shape_ranges: Dict[str, Shapes] = field(default_factory=dict)  # by "min", "opt" and "max"
    workspace_mib: Optional[float] = None

    # Files and caches
    weight_files: List[str] = field(default_factory=list)  # the model's external data
    save_engine: Optional[str] = None
    timing_cache: Optional[str] = None
    shares_timings: bool = False  # with other builds, through a timing cache of trtview's own
    cache_folder: str = ""
    rebuild: int = 0  # above 0, a build of its own that shares nothing with the others
    is_build_reused: bool = False  # that rebuild has been made already


@dataclass(frozen=True)
class MethodSettings:
    """How each inference is run."""

    pageable: bool = False
    cuda_graph: bool = False
    spin_wait: bool = False
    transfers: bool = True
    idle_ms: float = 0.0
    rate_hz: Optional[float] = None
    telemetry: bool = True
    streams: int = 1
    overlaps_copies: bool = False  # two inferences in flight on each stream
    threads: bool = False

    @property
    def in_flight_per_stream(self) -> int:
        return 2 if self.overlaps_copies else 1

    @property
    def in_flight(self) -> int:
        return self.streams * self.in_flight_per_stream

    @property
    def is_paced(self) -> bool:
        return bool(self.idle_ms or self.rate_hz)


@dataclass(frozen=True)
class ScheduleSettings:
    """What is measured, and for how long."""

    passes: List[str] = field(default_factory=lambda: list(PASSES))
    warm_up_ms: float = 200.0
    duration_s: Optional[float] = None  # None runs until told to stop
    iterations: int = 10
    probes: bool = True  # the idle probe, the profiled cold start and the graph trial that run unasked
    cold_starts: int = 0
    idle_sweep: bool = False
    size_sweep: bool = False
    gaps_s: List[float] = field(default_factory=lambda: list(DEFAULT_GAPS_S))
    sweep_rounds: int = 3
    cures: List[str] = field(default_factory=list)
    takes_turns: bool = False  # runs only when given a turn, to interleave with another worker
    starts_alone: bool = False  # it takes turns, but those it takes them with start later


@dataclass(frozen=True)
class Settings:
    """The four parts together. Each `with_` method returns a copy in which some fields of one part differ."""

    engine: EngineSettings
    build: BuildSettings = field(default_factory=BuildSettings)
    method: MethodSettings = field(default_factory=MethodSettings)
    schedule: ScheduleSettings = field(default_factory=ScheduleSettings)

    def with_engine(self, **changes: Any) -> "Settings":
        return replace(self, engine=replace(self.engine, **changes))

    def with_build(self, **changes: Any) -> "Settings":
        return replace(self, build=replace(self.build, **changes))

    def with_method(self, **changes: Any) -> "Settings":
        return replace(self, method=replace(self.method, **changes))

    def with_schedule(self, **changes: Any) -> "Settings":
        return replace(self, schedule=replace(self.schedule, **changes))
