"""What the viewer asks of a worker. Travels as JSON."""

from dataclasses import dataclass, field
from typing import Dict, List, Optional

from trtview.model.capacity import LoadTest
from trtview.protocol.setting_names import PASSES

DEFAULT_GAPS_S = (0.001, 0.01, 0.1, 1.0, 5.0, 16.0, 30.0)


@dataclass
class BuildChoices:
    """By the names of trtexec's flags, so that the worker can say which its TensorRT lacks."""

    switches: List[str] = field(default_factory=list)
    numbers: Dict[str, int] = field(default_factory=dict)
    tactic_sources: Dict[str, bool] = field(default_factory=dict)
    io_formats: Dict[str, List[str]] = field(default_factory=dict)  # each as `type:format+format`
    verbosity: str = "detailed"
    layer_types: Dict[str, Dict[str, str]] = field(default_factory=dict)  # by flag, and then by layer
    precision_constraints: str = "none"


@dataclass
class Settings:
    path: str
    is_onnx: bool = False
    label: Optional[str] = None  # names the engine in messages where `path` is a temporary file

    # Loading
    runtime: Optional[str] = None  # a module name
    cuda: Optional[str] = None  # "pycuda" or "cuda-bindings"
    device: int = 0
    pci_address: str = ""  # of the GPU to watch, as a program may number them in its own way
    stated_tflops: Optional[float] = None
    stated_gbps: Optional[float] = None
    dla_core: Optional[int] = None
    static_plugins: List[str] = field(default_factory=list)
    dynamic_plugins: List[str] = field(default_factory=list)
    allow_host_code: bool = False
    runtime_cache_folder: str = ""

    # Inputs
    profile: Optional[int] = None
    shape_sets: List[Dict[str, List[int]]] = field(default_factory=list)
    input_files: Dict[str, str] = field(default_factory=dict)
    seed: int = 0

    # Method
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
    load_test: Optional[LoadTest] = None

    # Schedule
    passes: List[str] = field(default_factory=lambda: list(PASSES))
    warm_up_ms: float = 200.0
    duration_s: Optional[float] = None  # None runs until told to stop
    iterations: int = 10
    probes: bool = True  # the idle probe, the profiled cold start and the graph trial that run unasked
    cold_starts: int = 0
    idle_sweep: bool = False
    gaps_s: List[float] = field(default_factory=lambda: list(DEFAULT_GAPS_S))
    sweep_rounds: int = 3
    cures: List[str] = field(default_factory=list)
    takes_turns: bool = False  # runs only when given a turn, to interleave with another worker
    starts_alone: bool = False  # it takes turns, but those it takes them with start later

    # Building from ONNX
    fp16: bool = False
    allow_gpu_fallback: bool = False
    shape_ranges: Dict[str, Dict[str, List[int]]] = field(default_factory=dict)  # "min", "opt", "max"
    weight_files: List[str] = field(default_factory=list)  # the model's external data
    workspace_mib: Optional[float] = None
    build_choices: BuildChoices = field(default_factory=BuildChoices)
    save_engine: Optional[str] = None
    timing_cache: Optional[str] = None
    shares_timings: bool = False  # with other builds, through a timing cache of trtview's own
    cache_folder: str = ""
    rebuild: int = 0  # above 0, a build of its own that shares nothing with the others
    is_build_reused: bool = False  # that rebuild has been made already

    @property
    def needs_final_kernels(self) -> bool:
        """For a new shape TensorRT-RTX would run slow ones, while it compiles the fast ones."""
        return bool(self.load_test or self.takes_turns)

    @property
    def in_flight(self) -> int:
        return self.streams * (1 + self.overlaps_copies)
