"""What a file in a folder seems to be, from its two ends alone."""

from __future__ import annotations

import contextlib
import gzip
import os
import re
import zlib
from itertools import chain

from trtview.formats import recording
from trtview.formats.choose_reader import readers
from trtview.formats.text.decoding import GZIP_MAGIC
from trtview.model.notice import NoticeKind

EXCERPT_BYTES = 256 << 10
_TRTEXEC_LOG_SIGN = rb"TensorRT|trtexec|\[TRT\]|\] \[[IVWE]\] |GPU Compute|Time ?\(ms\)"
# By content, and then by name.
_LOSSES = (
    (NoticeKind.LOST_LATENCY, rb'"computeMs" ?: ?\d|&&&& RUNNING \S+trtexec', r"tim(es|ing)[^/]*\.json(\.gz)?$"),
    (NoticeKind.LOST_LAYER_TIMES, rb'"(timeMs|averageMs)" ?: ?\d', r"profile\.json(\.gz)?$"),
)


def _excerpt(path: str) -> bytes:
    """Without zero bytes, so that the signs show in UTF-16 too."""
    data = b""
    with contextlib.suppress(OSError, EOFError, zlib.error), open(path, "rb") as file:
        data = file.read(EXCERPT_BYTES)
        if data.startswith(GZIP_MAGIC):
            file.seek(0)
            data = gzip.GzipFile(fileobj=file).read(4 * EXCERPT_BYTES)
        else:
            file.seek(max(file.seek(0, os.SEEK_END) - EXCERPT_BYTES, len(data)))
            data += file.read()
    return data.replace(b"\0", b"")


def may_be_ours(path: str) -> bool:
    excerpt = _excerpt(path)
    # Lazily, as the readers of logs take long to import and most large files are exports.
    signs = (reader.sign for package in ("exports", "logs") for reader in readers(package))
    is_known = (re.search(sign, excerpt) for sign in chain(signs, [_TRTEXEC_LOG_SIGN]))
    return recording.looks_like_recording(excerpt) or any(is_known)


def what_was_lost(path: str) -> NoticeKind | None:
    """For a file that cannot be read."""
    excerpt = _excerpt(path)
    if recording.looks_like_recording(excerpt):
        return NoticeKind.LOST_LATENCY
    by_content = (kind for kind, content, _ in _LOSSES if re.search(content, excerpt))
    by_name = (kind for kind, _, name in _LOSSES if re.search(name, path, re.IGNORECASE))
    return next(by_content, None) or next(by_name, None)
