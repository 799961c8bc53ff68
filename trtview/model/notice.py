"""What the user should know about a run. Logic goes by the kind, and never by the text."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class NoticeKind(str, Enum):
    """What a notice is about. The values are stored in recordings."""

    GENERAL = "general"
    TRTEXEC_WARNING = "trtexec_warning"
    FAILED = "failed"
    ERROR_LOGGED = "error_logged"
    CUT_SHORT = "cut_short"
    NOT_A_NUMBER = "not_a_number"
    CAPTURE_FAILED = "capture_failed"  # of a CUDA graph, so the run has plain launches
    OTHER_OUTPUTS = "other_outputs"  # a live diff did not find them to be the other side's
    LAZY_KERNELS = "lazy_kernels"  # TensorRT-RTX starts each shape on slower kernels
    # A file beside the others could not be read.
    LOST_LATENCY = "lost_latency"
    LOST_LAYER_TIMES = "lost_layer_times"


class Notice(NamedTuple):
    """One thing that the user should know."""

    text: str
    kind: NoticeKind = NoticeKind.GENERAL
