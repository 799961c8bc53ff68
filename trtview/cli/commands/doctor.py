"""`trtview doctor`: what is installed and usable, and the command that fixes each gap."""

from __future__ import annotations

import platform
from typing import Any, NamedTuple

from trtview import __version__
from trtview.cli import console
from trtview.cli.option_values import count
from trtview.cli.outputs import emit
from trtview.cli.parser import Parser
from trtview.collect.ask_installation import ask_installation
from trtview.collect.recorder import autosave_folder
from trtview.inject.library import libraries
from trtview.model.errors import GpuError, InputError
from trtview.protocol.messages import Installation
from trtview.report.lines import Line, plain_text, wrap

RUN_ON_A_GPU = ("TensorRT 8.5.3", "TensorRT-RTX 1.6.1")
_DESCRIPTION = "Says what is installed and usable, and how to fix each gap."
_VERSIONS = (
    f"Run on a GPU: {' and '.join(RUN_ON_A_GPU)}, each with PyCUDA and cuda-bindings. Only written to their API: "
    "TensorRT 8.6 to 11, the lean and dispatch runtimes, other RTX releases, DLA and Jetson."
)
_WIDTH = 100
# The major versions of CUDA for which there are packages. Only the newest has none in its packages' names.
_OLDEST_CUDA = 11
_NEWEST_CUDA = 13


class Check(NamedTuple):
    """One thing that trtview can use: what was found of it, or else how to get it."""

    name: str
    found: str | None
    fix: str = ""


class Diagnosis(NamedTuple):
    """All that the command prints."""

    checks: list[Check]
    can_run_engines: bool
    autosaves: list[str]


def build_parser() -> Parser:
    parser = Parser("doctor", "[options]", _DESCRIPTION, "--python /usr/bin/python3")
    parser.add_argument("--python", metavar="EXE", help="check this interpreter")
    parser.add_argument("--device", type=count, default=0, metavar="N", help="CUDA device (0)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    return parser


def run(arguments: list[str]) -> int:
    chosen = build_parser().parse_args(arguments)
    diagnosis = _diagnose(chosen.python, chosen.device)
    if chosen.json:
        emit(console.json_text(_as_json(diagnosis)))
    else:
        emit(plain_text(_as_lines(diagnosis), console.wants_ascii(False)))
    return 0


def _diagnose(python: str | None, device: int) -> Diagnosis:
    checks = [Check("trtview", f"{__version__} on Python {platform.python_version()}, {platform.machine()}")]
    can_run_engines = False
    try:
        installation = ask_installation(python, device)
    except GpuError as error:
        checks.append(Check("worker", None, str(error)))
    else:
        checks += worker_checks(installation)
        can_run_engines = installation.can_run_engines
    checks.append(_library_check())
    autosaves = sorted(map(str, autosave_folder().glob("*.trtview")))
    return Diagnosis(checks, can_run_engines, autosaves)


def _as_json(diagnosis: Diagnosis) -> dict[str, Any]:
    checks = []
    for check in diagnosis.checks:
        fix = None if check.found else check.fix
        checks.append({"name": check.name, "found": check.found, "fix": fix})
    return {
        "schema": 1,
        "can_run_engines": diagnosis.can_run_engines,
        "checks": checks,
        "versions": _VERSIONS,
        "autosaves": diagnosis.autosaves,
    }


def _as_lines(diagnosis: Diagnosis) -> list[Line]:
    lines: list[Line] = []
    for check in diagnosis.checks:
        state = "ok" if check.found else "missing"
        lines.append([(f"{state:<9}{check.name:<15}{check.found or check.fix}", "")])
    lines.append([])
    if diagnosis.can_run_engines:
        lines += wrap("Engines can run here.", _WIDTH)
    else:
        lines += wrap("Engines cannot run here yet. Recordings and trtexec's files open all the same.", _WIDTH)
    lines += wrap(_VERSIONS, _WIDTH)
    if diagnosis.autosaves:
        where = f"{len(diagnosis.autosaves)} in {autosave_folder()}"
        lines += wrap(f"Recordings of runs that are still going or were cut off: {where}", _WIDTH)
    return lines


def _library_check() -> Check:
    try:
        return Check("trtview run", str(libraries().library))
    except InputError as error:
        return Check("trtview run", None, str(error))


def worker_checks(installation: Installation) -> list[Check]:
    """Returns a check for each thing that the worker's Python needs."""
    nvtx = "nvtx" if installation.has_nvtx else None
    return [
        Check("worker Python", installation.python),
        _gpu_check(installation),
        _tensorrt_check(installation),
        _bindings_check(installation),
        _tracing_check(installation),
        Check("telemetry", installation.telemetry, _pip_install(installation, "nvidia-ml-py")),
        Check("NVTX ranges", nvtx, _pip_install(installation, "nvtx")),
    ]


def _gpu_check(installation: Installation) -> Check:
    if installation.gpu:
        capability = f"compute capability {installation.compute_capability}"
        return Check("GPU", f"{installation.gpu}, {capability}, CUDA {_cuda_major(installation)}")
    if installation.has_driver:
        return Check("GPU", None, "CUDA has not been started: see the bindings")
    return Check("GPU", None, "no NVIDIA driver. In a container, add --gpus all")


def _tensorrt_check(installation: Installation) -> Check:
    if installation.runtimes:
        return Check("TensorRT", ", ".join(map(_how_far_tried, installation.runtimes.values())))
    if installation.is_jetson:
        fix = "sudo apt install nvidia-jetpack, and make the environment with --system-site-packages"
    else:
        package = f"tensorrt-cu{max(_cuda_major(installation), _OLDEST_CUDA)}==VERSION"
        fix = f"{_pip_install(installation, package)}, the one that built your engine"
    return Check("TensorRT", None, " ".join([*_problems(installation, "tensorrt"), f"{fix}; or use --python"]))


def _how_far_tried(runtime: str) -> str:
    if runtime.startswith(RUN_ON_A_GPU):
        return f"{runtime} (run on a GPU)"
    return f"{runtime} (written to its API, not run)"


def _bindings_check(installation: Installation) -> Check:
    if installation.backends:
        found = ", ".join(installation.backends)
        if problems := _problems(installation, "cuda"):
            found += f". {' '.join(problems)}"
        return Check("CUDA bindings", found)
    package = "cuda-bindings"
    if _cuda_major(installation) < _NEWEST_CUDA:
        package = f"'cuda-bindings<{_NEWEST_CUDA}'"
    problems = _problems(installation, "cuda", "pycuda")
    return Check("CUDA bindings", None, " ".join([*problems, _pip_install(installation, package)]))


def _tracing_check(installation: Installation) -> Check:
    found = installation.cupti
    if found and installation.is_jetson:
        found += " (on a Jetson, only as root)"
    package = "nvidia-cuda-cupti"
    if _cuda_major(installation) < _NEWEST_CUDA:
        package += f"-cu{_cuda_major(installation)}"
    return Check("kernel tracing", found, _pip_install(installation, package))


def _cuda_major(installation: Installation) -> int:
    """Returns the major version of CUDA whose packages fit the driver. With no driver, it is the newest."""
    if not installation.driver_cuda:
        return _NEWEST_CUDA
    return min(installation.driver_cuda // 1000, _NEWEST_CUDA)


def _pip_install(installation: Installation, package: str) -> str:
    return f"{installation.executable} -m pip install {package}"


def _problems(installation: Installation, *prefixes: str) -> list[str]:
    """Returns why each package whose name starts so is installed and does not work."""
    problems = installation.problems.items()
    return [f"{name} does not work: {problem}" for name, problem in problems if name.startswith(prefixes)]
