"""What the viewer asks of a worker. Travels as JSON."""

from __future__ import annotations

from dataclasses import dataclass, field

PASSES = ("clean", "layers", "kernels")
CURES = ("graph", "memory", "wait", "keep-warm", "eager")
DEFAULT_GAPS_S = (0.001, 0.01, 0.1, 1.0, 5.0, 16.0, 30.0)


@dataclass
class Settings:
    path: str
    is_onnx: bool = False
    label: str | None = None  # names the engine in messages where `path` is a temporary file

    # Loading
    runtime: str | None = None  # a module name
    cuda: str | None = None  # "pycuda" or "cuda-bindings"
    device: int = 0
    dla_core: int | None = None
    static_plugins: list[str] = field(default_factory=list)
    dynamic_plugins: list[str] = field(default_factory=list)
    allow_host_code: bool = False

    # Inputs
    profile: int | None = None
    shape_sets: list[dict[str, list[int]]] = field(default_factory=list)
    input_files: dict[str, str] = field(default_factory=dict)
    seed: int = 0

    # Method
    pageable: bool = False
    cuda_graph: bool = False
    spin_wait: bool = False
    transfers: bool = True
    idle_ms: float = 0.0
    rate_hz: float | None = None
    telemetry: bool = True

    # Schedule
    passes: list[str] = field(default_factory=lambda: list(PASSES))
    warm_up_ms: float = 200.0
    duration_s: float | None = None  # None runs until told to stop
    iterations: int = 10
    probes: bool = True  # the idle probe, the profiled cold start and the graph trial that run unasked
    cold_starts: int = 0
    idle_sweep: bool = False
    gaps_s: list[float] = field(default_factory=lambda: list(DEFAULT_GAPS_S))
    sweep_rounds: int = 3
    cures: list[str] = field(default_factory=list)
    takes_turns: bool = False  # runs only when given a turn, to interleave with another worker

    # Building from ONNX
    fp16: bool = False
    allow_gpu_fallback: bool = False
    shape_ranges: dict[str, dict[str, list[int]]] = field(default_factory=dict)  # "min", "opt", "max"
    weight_files: list[str] = field(default_factory=list)  # the model's external data
    workspace_mib: float | None = None
    timing_cache: str | None = None
    cache_folder: str = ""
    rebuild: int = 0  # above 0, a build of its own that shares nothing with the others
    is_build_reused: bool = False  # that rebuild has been made already
