"""What a plan's first bytes say, with no TensorRT installed."""

from __future__ import annotations

import json
import struct
from typing import Any, NamedTuple

PLAN_MAGICS = (b"ftrt", b"ptrt", b"vtrt")
MAX_PREFIX_BYTES = 1 << 20
HEAD_BYTES = MAX_PREFIX_BYTES + 64
_HEADER = struct.Struct("<4sIQQ4B")


class PlanHeader(NamedTuple):
    offset: int  # where the plan starts, after any Ultralytics prefix
    prefix: dict[str, Any]
    is_rtx: bool
    built_by: str
    size_bytes: int | None
    release: tuple[int, ...] = ()  # as far as the header tells, up to the patch


def read_plan_header(head: bytes) -> PlanHeader | None:
    """`head` is the file's first HEAD_BYTES. None where it does not look like a plan."""
    offset, prefix = 0, {}
    if head[:4] not in PLAN_MAGICS:
        offset = 4 + int.from_bytes(head[:4], "little")
        if head[4:5] != b"{" or head[offset : offset + 4] not in PLAN_MAGICS:
            return None
        try:
            prefix = json.loads(head[4:offset])
        except (ValueError, RecursionError):
            prefix = {}
    unknown = PlanHeader(offset, prefix, head[offset : offset + 4] == b"vtrt", "an unknown TensorRT", None)
    if len(head) < offset + _HEADER.size:
        return unknown
    magic, layout, old_format, size_bytes, *release = _HEADER.unpack_from(head, offset)
    if layout != 0 or size_bytes >= 1 << 40:
        return unknown
    if magic == b"ptrt":
        # These hold an internal format number and no release.
        release = [8, 5] if old_format == 232 else []
        built_by = f"TensorRT {'8.5' if old_format == 232 else '8 or older'} (plan format {old_format})"
    else:
        built_by = f"{'TensorRT-RTX' if unknown.is_rtx else 'TensorRT'} {'.'.join(map(str, release))}"
    return unknown._replace(built_by=built_by, size_bytes=size_bytes, release=tuple(release[:3]))


def truncation(header: PlanHeader, file_bytes: int) -> str | None:
    """Says how a plan is cut short, or None where it is whole."""
    have_bytes = file_bytes - header.offset
    if have_bytes < _HEADER.size:
        return f"the plan is truncated: it has only {have_bytes} bytes. Copy or build it again."
    if header.size_bytes and have_bytes < header.size_bytes:
        sizes = f"it has {have_bytes:,} of its {header.size_bytes:,} bytes"
        return f"the plan is truncated: {sizes}. Copy or build it again."
    return None
