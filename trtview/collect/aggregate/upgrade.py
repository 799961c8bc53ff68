"""Reads old recordings. Only this module knows the forms that their messages had."""

from __future__ import annotations

import dataclasses
import re

from trtview.model.device import DeviceFacts
from trtview.model.notice import NoticeKind
from trtview.protocol import messages
from trtview.protocol.codec import Message

_LAZY_KERNELS = "TensorRT-RTX compiles faster kernels"
_INTERRUPTED = "The run was interrupted before its end."
_ERROR_OF_A_CAPTURE = re.compile(r"when stream is capturing|during capture|StreamCapture")


def upgrade(message: Message) -> Message:
    """Returns a recorded message in today's form. One that has that form already stays as it is."""
    if isinstance(message, messages.Warned) and message.text == _INTERRUPTED:
        # Early warnings have no kinds, and these two need theirs.
        return dataclasses.replace(message, notice=NoticeKind.CUT_SHORT.value)
    if isinstance(message, messages.Warned) and message.text.startswith(_LAZY_KERNELS):
        return dataclasses.replace(message, notice=NoticeKind.LAZY_KERNELS.value)
    if isinstance(message, messages.EngineLoaded) and message.device is None:
        return dataclasses.replace(message, device=_device_in(message.details))
    if isinstance(message, messages.ProgramSeen) and not message.facts.follows_streams:
        # Calls were then seen only through CUPTI.
        facts = dataclasses.replace(message.facts, has_cupti=message.facts.level != "ranges")
        return dataclasses.replace(message, facts=facts)
    if isinstance(message, messages.Log):
        return messages.Log([_excused(line) for line in message.lines])
    return message


def _device_in(details: dict[str, str]) -> DeviceFacts:
    """Reads the device from the text that is all that early recordings hold of it."""
    is_jetson = details.get("Telemetry") == "Jetson sysfs"
    return DeviceFacts(
        compute_capability=details.get("Compute capability"),
        is_integrated=True if is_jetson else None,
        highest_sm_clock_mhz=_leading_number(details.get("Highest SM clock", "")),
        power_limit_w=_leading_number(details.get("Power limit", "")),
    )


def _leading_number(text: str) -> float | None:
    digits = re.match(r"\d{1,9}", text)
    return float(digits[0]) if digits else None


def _excused(line: messages.LogLine) -> messages.LogLine:
    """Lowers an error of a graph capture that failed, which early recordings hold among the engine's own."""
    if line.severity == "error" and _ERROR_OF_A_CAPTURE.search(line.text):
        return line._replace(severity="info")
    return line
