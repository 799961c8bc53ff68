"""Command-line options. Those that trtexec has keep its spelling and units."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from trtview import __version__
from trtview.model.errors import InputError
from trtview.protocol.settings import CURES, PASSES

_ITEM = re.compile(r"""(?:'([^']*)'|"([^"]*)"|([^,]+)):([^,]*)(?:,|$)""")
# trtexec's spellings of what trtview does anyway.
_ACCEPTED_AND_IMPLIED = ("--dumpProfile", "--dumpLayerInfo", "--separateProfileRun", "--exposeDMA")


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, usage: str, description: str, epilog: str | None = None) -> None:
        program = f"trtview {command}".strip()
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(
            program, f"{program} {usage}", description, epilog, formatter_class=formatter, allow_abbrev=False
        )
        self.add_argument("--version", action="version", version=f"trtview {__version__}")
        self._live_flags: set[str] = set()

    @contextmanager
    def live_options(self) -> Iterator[None]:
        """The options added within apply only where an engine is run."""
        before = set(self._option_string_actions)
        yield
        self._live_flags |= set(self._option_string_actions) - before

    def parse(self, arguments: list[str]) -> argparse.Namespace:
        chosen = self.parse_intermixed_args(arguments)
        flags = dict.fromkeys(argument.partition("=")[0] for argument in arguments)
        chosen.live_flags = [flag for flag in flags if flag in self._live_flags]
        return chosen

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _named_values(text: str) -> dict[str, str]:
    """trtexec's `a:1,b:2`. A name ends at its last colon, or is quoted."""
    values: dict[str, str] = {}
    position = 0
    while position < len(text) or not values:
        item = _ITEM.match(text, position)
        if not item:
            raise argparse.ArgumentTypeError(f"{text!r} is not of the form name:value[,name:value]")
        values[item[1] or item[2] or item[3]] = item[4]
        position = item.end()
    return values


def shapes(text: str) -> dict[str, list[int]]:
    parsed = {}
    for name, value in _named_values(text).items():
        if not re.fullmatch(r"scalar|(-?\d{1,18}(x-?\d{1,18})*)?", value):
            raise argparse.ArgumentTypeError(f"{value!r} is not a shape such as 1x3x224x224")
        parsed[name] = [] if value in ("", "scalar") else [int(size) for size in value.split("x")]
    return parsed


def number(kind: type, least: float, is_least_allowed: bool = True) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not (least <= value < 1e9) or (value == least and not is_least_allowed):
            bound = f"of at least {least:g}" if is_least_allowed else f"above {least:g}"
            raise argparse.ArgumentTypeError(f"{text!r} is not a {'whole ' * (kind is int)}number {bound}")
        return value

    return parse


def percent(text: str) -> float:
    value = float(number(float, 0)(text.removesuffix("%")))
    if 0 < value < 1 and not text.endswith("%"):
        raise argparse.ArgumentTypeError(f"{text!r} could be a fraction or a percentage. Write it with a % sign")
    return value / 100


def seconds(text: str) -> float:
    """`90`, `90s` or `2m`."""
    unit = 60 if text.endswith("m") else 1
    return float(number(float, 0)(text[:-1] if text.endswith(("s", "m")) else text)) * unit


def _gaps(text: str) -> list[float]:
    positive = number(float, 0, is_least_allowed=False)
    items = [item.strip() for item in text.split(",")]
    return sorted(
        {positive(item[:-2]) / 1000 if item.endswith("ms") else positive(item.removesuffix("s")) for item in items}
    )


def _workspace_mib(text: str) -> float:
    size = re.fullmatch(r"workspace:(\d{1,9}(?:\.\d+)?)([KMG]?)(?:iB)?", text)
    if not size:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form workspace:2048")
    return float(size[1]) * {"K": 1 / 1024, "G": 1024}.get(size[2], 1)


def _list_of(choices: tuple[str, ...]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if not set(text.split(",")) <= set(choices):
            raise argparse.ArgumentTypeError(f"{text!r} is not a comma-separated list out of {', '.join(choices)}")
        return text.split(",")

    return parse


def add_common_options(parser: Parser) -> None:
    parser.add_argument("--force", action="store_true", help="overwrite files that exist")
    parser.add_argument(
        "--ascii", action="store_true", help="draw with ASCII only (automatic where the locale is not UTF-8)"
    )


def add_viewer_options(parser: Parser) -> None:
    parser.add_argument(
        "--refresh", type=number(float, 0.1), default=2.0, metavar="HZ", help="screen updates per second (2)"
    )
    parser.add_argument("--color", choices=("auto", "always", "never"), default="auto", help="auto honours NO_COLOR")
    parser.add_argument(
        "--theme", metavar="NAME", help="dark, light, terminal or one of Textual's (the last one chosen)"
    )


def add_input_options(parser: Parser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="an engine, ONNX, recording, trtexec file or folder, or -"
    )
    parser.add_argument(
        "--loadEngine", "--onnx", action="append", default=[], metavar="FILE", help="the same as a PATH"
    )
    parser.add_argument("--run", metavar="N|NAME", help="which run, or which engine of an archive")
    exports = parser.add_argument_group("trtexec's exports")
    for flag in ("--exportProfile", "--exportTimes", "--exportLayerInfo"):
        exports.add_argument(flag, metavar="FILE")


def add_peak_options(parser: Parser) -> None:
    for flag, what in (("--peak-tflops", "dense TFLOP/s"), ("--peak-gbps", "memory's GB/s")):
        parser.add_argument(flag, type=number(float, 0, False), metavar="N", help=f"the GPU's {what}, for floors")


def add_engine_options(parser: Parser, with_experiments: bool = True) -> None:
    with parser.live_options():
        _add_engine_options(parser)
        if with_experiments:
            _add_experiment_options(parser)


def _add_engine_options(parser: Parser) -> None:
    count, time = number(int, 0), number(float, 0)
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
        type=number(float, 0, False),
        default=300.0,
        metavar="S",
        help="stop a worker that is silent for so long (300)",
    )

    add = parser.add_argument_group("inputs").add_argument
    add(
        "--shapes",
        type=shapes,
        action="append",
        default=[],
        metavar="a:1x3,b:2",
        help="repeat to compare shapes (the profile's opt shape)",
    )
    add("--useProfile", type=count, metavar="N", help="optimisation profile (the first that fits)")
    add(
        "--loadInputs",
        type=_named_values,
        action="append",
        default=[],
        metavar="a:FILE",
        help="raw bytes or .npy (seeded random values)",
    )
    add("--seed", type=count, default=0, metavar="N", help="for random inputs and the sweep's order (0)")

    add = parser.add_argument_group("measuring").add_argument
    add("--warmUp", type=time, default=200.0, metavar="MS", help="warm-up, in ms (200)")
    add(
        "--duration",
        type=number(float, -1),
        metavar="S",
        help="measure for at least so long; -1 is endless (3; endless in the viewer)",
    )
    add("--iterations", type=number(int, 1), metavar="N", help="measure at least so many warm iterations (10)")
    add("--idleTime", type=time, default=0.0, metavar="MS", help="sleep between iterations, in ms")
    add(
        "--rate",
        type=number(float, 0, False),
        metavar="HZ",
        help="start so many iterations a second, as a camera would",
    )
    add("--useCudaGraph", action="store_true", help="launch as a CUDA graph")
    add("--useSpinWait", action="store_true", help="spin instead of blocking while the GPU works")
    add("--noDataTransfers", action="store_true", help="leave out the H2D and D2H copies")
    add("--pageable", action="store_true", help="copy from and to pageable memory, not pinned")
    add(
        "--passes", type=_list_of(PASSES), default=list(PASSES), metavar="LIST", help=f"out of {','.join(PASSES)} (all)"
    )
    add("--no-probes", action="store_true", help="leave out the opening idle probe and graph trial")
    add("--no-telemetry", action="store_true", help="do not read clocks and power")
    for flag, undoes in (
        ("--noCudaGraph", "useCudaGraph"),
        ("--noSpinWait", "useSpinWait"),
        ("--includeDataTransfers", "noDataTransfers"),
    ):
        add(flag, dest=undoes, action="store_false", default=False, help=argparse.SUPPRESS)
    add(*_ACCEPTED_AND_IMPLIED, action="store_true", help=argparse.SUPPRESS)
    add("--profilingVerbosity", choices=("detailed",), help=argparse.SUPPRESS)

    add = parser.add_argument_group("building from ONNX").add_argument
    add("--fp16", action="store_true", help="allow FP16, where TensorRT is not strongly typed")
    for key in ("min", "opt", "max"):
        add(f"--{key}Shapes", type=shapes, metavar="a:1x3", help=f"the profile's {key} shapes")
    add("--allowGPUFallback", action="store_true", help="with --useDLACore, run on the GPU what the DLA cannot")
    add("--memPoolSize", type=_workspace_mib, metavar="workspace:MIB", help="the most memory that a tactic may use")
    add("--timingCacheFile", metavar="FILE", help="read and update this timing cache")
    parser.set_defaults(cold_starts=0, idle_sweep=False, gaps=None, rounds=3, cures=[])


def _add_experiment_options(parser: Parser) -> None:
    add = parser.add_argument_group("experiments").add_argument
    add(
        "--cold-starts",
        type=number(int, 0),
        default=0,
        metavar="N",
        help="repeat the cold start in so many fresh processes",
    )
    add("--idle-sweep", action="store_true", help="time the first runs after gaps from 1 ms to 30 s")
    add("--gaps", type=_gaps, metavar="1ms,2s", help="the sweep's gaps, in seconds unless marked ms")
    add("--rounds", type=number(int, 1), default=3, metavar="N", help="how often the sweep tries each gap (3)")
    add(
        "--try",
        dest="cures",
        type=_list_of(CURES),
        default=[],
        metavar="LIST",
        help=f"measure with and without: {','.join(CURES)}",
    )
