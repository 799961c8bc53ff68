"""Writes a file or a folder so that a kill or a full disk never leaves half of it."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a temporary path to write to, which takes the target's place unless the block raises."""
    partial = _partial_path(target)
    try:
        yield partial
        partial.replace(target)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


@contextlib.contextmanager
def making_folder(target: Path) -> Iterator[Path]:
    """Yields a temporary folder to fill, which becomes the target. Where another process made that first, it stays."""
    partial = _partial_path(target)
    partial.mkdir(parents=True)
    try:
        yield partial
        try:
            partial.rename(target)
        except OSError:
            if not target.is_dir():
                raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _partial_path(target: Path) -> Path:
    # Not named after the target, whose name may be as long as a name can be.
    return target.with_name(f".trtview-{os.urandom(8).hex()}.part")
