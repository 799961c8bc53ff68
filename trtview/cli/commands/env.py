"""`trtview env`: the variables that load the library dormant, so that `trtview attach` can wake it later."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable

from trtview.cli import console
from trtview.cli.outputs import emit
from trtview.cli.parser import Parser
from trtview.model.errors import UsageError
from trtview.programs.launch.library_variables import NVTX_VARIABLE, SEARCH_VARIABLE, Hooks, library_variables

_DESCRIPTION = """\
Prints the variables that load trtview's library into a program and leave it dormant, for `trtview attach`.
Run it where the program will start, as the same user: it stands in for the driver that it finds there."""
_EXAMPLE = "--format systemd --library-path /opt/tensorrt/lib >> /etc/systemd/system/serve.service.d/trtview.conf"
_SIGNS_OF_A_CONTAINER = ("/.dockerenv", "/run/.containerenv")
_NO_DRIVER = "no NVIDIA driver was found here, so these variables show only enqueues: no latency, GPU time or kernels."
_NOT_THE_CONTAINERS_DRIVER = (
    "a container has a driver and an LD_LIBRARY_PATH of its own, so these flags show only enqueues. For latency, GPU "
    'time and kernels, start the server in it with: eval "$(trtview env)"; exec COMMAND'
)
_REPLACES_THE_SERVICES_PATH = (
    "A drop-in replaces the service's own LD_LIBRARY_PATH. Give that with --library-path, or --library-path '' if it "
    "has none."
)

Variables = dict[str, str]


def _shell(variables: Variables) -> list[str]:
    return [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]


def _plain(variables: Variables) -> list[str]:
    return [f"{name}={value}" for name, value in variables.items()]


def _docker(variables: Variables) -> list[str]:
    flags = []
    if not _is_in_a_container():
        library = variables[NVTX_VARIABLE]
        flags += ["-v", f"{library}:{library}:ro"]
    for line in _plain(variables):
        flags += ["-e", line]
    return [shlex.join(flags)]


def _systemd(variables: Variables) -> list[str]:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n"})
    return ["[Service]", *(f'Environment="{line.translate(escapes)}"' for line in _plain(variables))]


_FORMATS: dict[str, Callable[[Variables], list[str]]] = {
    "shell": _shell,
    "plain": _plain,
    "docker": _docker,
    "systemd": _systemd,
}


def build_parser() -> Parser:
    parser = Parser("env", "[--format shell|plain|docker|systemd] [--library-path DIRS]", _DESCRIPTION, _EXAMPLE)
    parser.add_argument("--format", choices=list(_FORMATS), default="shell", help="plain is NAME=value lines (shell)")
    parser.add_argument("--library-path", metavar="DIRS", help="the program's own LD_LIBRARY_PATH (this shell's)")
    return parser


def run(arguments: list[str]) -> int:
    chosen = build_parser().parse(arguments)
    if chosen.format == "systemd" and chosen.library_path is None:
        raise UsageError(_REPLACES_THE_SERVICES_PATH)
    is_for_a_container = chosen.format == "docker" and not _is_in_a_container()
    variables = library_variables(Hooks.RANGES if is_for_a_container else Hooks.CALLS, chosen.library_path)
    emit("\n".join(_FORMATS[chosen.format](variables)) + "\n")
    if is_for_a_container:
        console.warn(_NOT_THE_CONTAINERS_DRIVER)
    elif SEARCH_VARIABLE not in variables:
        console.warn(_NO_DRIVER)
    return 0


def _is_in_a_container() -> bool:
    return any(map(os.path.exists, _SIGNS_OF_A_CONTAINER))
