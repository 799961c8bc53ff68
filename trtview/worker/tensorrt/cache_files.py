"""Writes the files that outlive a worker."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any

from trtview.model.errors import InputError


def write_whole(path: Path, data: Any) -> None:
    """Through a temporary file, so that a kill never leaves half of one."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
