"""`trtview doctor`: what is installed and usable, and the command that fixes each gap."""

from __future__ import annotations

import platform
from typing import NamedTuple

from trtview import __version__
from trtview.cli import console, options
from trtview.cli.outputs import emit
from trtview.collect.ask_installation import ask_installation
from trtview.collect.recorder import autosave_folder
from trtview.inject.library import library_path
from trtview.model.errors import GpuError, InputError
from trtview.protocol.messages import Installation
from trtview.report.lines import Line, plain_text, wrap

RUN_ON_A_GPU = ("TensorRT 8.5.3", "TensorRT-RTX 1.6.1")
_VERSIONS = (
    f"Run on a GPU: {' and '.join(RUN_ON_A_GPU)}, each with PyCUDA and cuda-bindings. Only written to their API: "
    "TensorRT 8.6 to 11, the lean and dispatch runtimes, other RTX releases, DLA and Jetson."
)


class Check(NamedTuple):
    name: str
    found: str | None
    fix: str


def build_parser() -> options.Parser:
    parser = options.Parser(
        "doctor",
        "[options]",
        "Says what is installed and usable, and how to fix each gap.",
        "--python /usr/bin/python3",
    )
    parser.add_argument("--python", metavar="EXE", help="check this interpreter")
    parser.add_argument("--device", type=options.number(int, 0), default=0, metavar="N", help="CUDA device (0)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def run(arguments: list[str]) -> int:
    chosen = build_parser().parse_args(arguments)
    checks = [Check("trtview", f"{__version__} on Python {platform.python_version()}, {platform.machine()}", "")]
    try:
        found = ask_installation(chosen.python, chosen.device)
        checks += _worker_checks(found)
        is_ready = found.can_run_engines
    except GpuError as error:
        checks.append(Check("worker", None, str(error)))
        is_ready = False
    try:
        checks.append(Check("trtview run", library_path(), ""))
    except InputError as error:
        checks.append(Check("trtview run", None, str(error)))
    autosaves = sorted(map(str, autosave_folder().glob("*.trtview")))
    if chosen.json:
        listed = [{**check._asdict(), "fix": None if check.found else check.fix} for check in checks]
        document = {
            "schema": 1,
            "can_run_engines": is_ready,
            "checks": listed,
            "versions": _VERSIONS,
            "autosaves": autosaves,
        }
        emit(console.json_text(document))
        return 0
    lines: list[Line] = [
        [(f"{'ok' if check.found else 'missing':<9}{check.name:<15}{check.found or check.fix}", "")] for check in checks
    ]
    verdict = (
        "Engines can run here."
        if is_ready
        else "Engines cannot run here yet. Recordings and trtexec's files open all the same."
    )
    lines += [[], *wrap(verdict, 100), *wrap(_VERSIONS, 100)]
    if autosaves:
        lines += wrap(
            f"Recordings of runs that are still going or were cut off: {len(autosaves)} in {autosave_folder()}", 100
        )
    emit(plain_text(lines, console.wants_ascii(False)))
    return 0


def _worker_checks(found: Installation) -> list[Check]:
    problems, pip = found.problems, f"{found.executable} -m pip install"
    cuda_major = min((found.driver_cuda or 13_000) // 1000, 13)
    runtimes = [
        f"{name} ({'run on a GPU' if name.startswith(RUN_ON_A_GPU) else 'written to its API, not run'})"
        for name in found.runtimes.values()
    ]

    def broken(*prefixes: str) -> str:
        return "".join(f"{name} does not work: {text} " for name, text in problems.items() if name.startswith(prefixes))

    gpu = found.gpu and f"{found.gpu}, compute capability {found.compute_capability}, CUDA {cuda_major}"
    no_gpu = (
        "CUDA has not been started: see the bindings"
        if found.has_driver
        else "no NVIDIA driver. In a container, add --gpus all"
    )
    bindings = "cuda-bindings" if cuda_major >= 13 else "'cuda-bindings<13'"
    cupti = "nvidia-cuda-cupti" + ("" if cuda_major >= 13 else f"-cu{cuda_major}")
    backends = ", ".join(found.backends)
    tensorrt = f"{pip} tensorrt-cu{max(cuda_major, 11)}==VERSION, the one that built your engine"
    if found.is_jetson:
        tensorrt = "sudo apt install nvidia-jetpack, and make the environment with --system-site-packages"
    return [
        Check("worker Python", found.python, ""),
        Check("GPU", gpu, no_gpu),
        Check(
            "TensorRT",
            ", ".join(runtimes) or None,
            f"{broken('tensorrt')}{tensorrt}; or use --python",
        ),
        Check(
            "CUDA bindings",
            f"{backends}. {broken('cuda')}".removesuffix(". ").strip() if backends else None,
            f"{broken('cuda', 'pycuda')}{pip} {bindings}",
        ),
        Check(
            "kernel tracing",
            found.cupti and found.cupti + " (on a Jetson, only as root)" * found.is_jetson,
            f"{pip} {cupti}",
        ),
        Check("telemetry", found.telemetry, f"{pip} nvidia-ml-py"),
        Check("NVTX ranges", "nvtx" if found.has_nvtx else None, f"{pip} nvtx"),
    ]
