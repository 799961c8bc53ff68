"""What one file says about one run. Fragments of the same run are merged afterwards."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from trtview.model.errors import InputError
from trtview.model.layer import Layer
from trtview.model.notice import Notice, NoticeKind
from trtview.model.run import Environment, LayerTimes, Origins
from trtview.model.stats import Array, Stats

_LONGEST_TIME_MS = 1e15


class FragmentKind(Enum):
    """Where fragments of a run disagree, the earlier kind wins."""

    PROFILE = "profile"
    LAYER_INFO = "layer info"
    TIMES = "times"
    LOG = "log"
    SIDECAR = "sidecar"


@dataclass(eq=False)
class Fragment:
    kind: FragmentKind
    path: str = ""
    position: int = 0  # among the fragments of its file
    fragments_in_file: int = 1
    is_cut_short: bool = False
    notices: list[Notice] = field(default_factory=list)

    profiled_names: list[str] | None = None
    times: LayerTimes = field(default_factory=LayerTimes)
    described: list[Layer] | None = None
    layer_info: dict[str, Any] | None = None

    samples: Array | None = None
    ends_ms: Array | None = None  # when each sample's last copy ended
    compute_starts_ms: Array | None = None
    always_holds_warm_up: bool = False

    summary: dict[str, Stats] = field(default_factory=dict)
    averages_ms: dict[str, Array] = field(default_factory=dict)
    throughput_qps: float | None = None
    iterations: int | None = None
    warm_up_ms: float | None = None

    environment: Environment = field(default_factory=Environment)
    origins: Origins = field(default_factory=Origins)
    command: str | None = None
    flags: dict[str, str] = field(default_factory=dict)  # from that command line
    log: list[tuple[str, str, int]] = field(default_factory=list)
    failure: Notice | None = None
    has_profiler: bool | None = None  # trtexec was asked for a profile
    profiles_separately: bool | None = None
    is_a_guess: bool = False  # any program's output could look like this

    def warn(self, text: str, kind: NoticeKind = NoticeKind.GENERAL) -> None:
        self.notices.append(Notice(text, kind))

    def cut_short(self, text: str) -> None:
        self.is_cut_short = self.times.is_partial = True
        self.warn(text, NoticeKind.CUT_SHORT)

    @property
    def is_timed(self) -> bool:
        return self.profiled_names is not None or self.samples is not None or bool(self.summary)


class Reader(NamedTuple):
    """A module of `exports/` declares one as READER for parsed JSON, and a module of `logs/` for any other text."""

    read: Callable[[Any], list[Fragment]]  # empty where the input is not of its kind
    sign: bytes  # a pattern found near the start or end of such a file


def time_value(value: Any, what: str) -> float:
    """A time from JSON. Missing and `nan` give NaN."""
    if type(value) is float and 0 <= value < _LONGEST_TIME_MS:
        return value
    if value is None or value != value:
        return math.nan
    if type(value) is not int or not 0 <= value < _LONGEST_TIME_MS:
        raise InputError(f"{what} is {str(value)[:40]!r}, which is not a time")
    return float(value)


def time_values(values: list[Any], what: str) -> Array:
    if set(map(type, values)) <= {float, int} and all(0 <= value < _LONGEST_TIME_MS for value in values):
        return np.array(values, np.float64)
    return np.array([time_value(value, what) for value in values], np.float64)
