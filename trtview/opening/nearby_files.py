"""Files beside the opened ones that belong to the same run."""

from __future__ import annotations

import os
from collections.abc import Sequence

from trtview.model.errors import InputError
from trtview.model.run import Run
from trtview.opening.paths import ENGINE_SUFFIXES, open_paths

_MOST_SIBLINGS = 60
_MOST_SIBLING_BYTES = 32 << 20


def siblings_of(paths: Sequence[str], run: Run) -> list[str]:
    """Files beside the opened ones that would join this run."""
    if run.measured_by_trtview or not all(map(os.path.isfile, paths)):
        return []
    folder = os.path.dirname(paths[0]) or "."
    try:
        sizes = [
            entry.stat().st_size
            for entry in os.scandir(folder)
            if entry.is_file() and not entry.name.endswith((*ENGINE_SUFFIXES, ".onnx"))
        ]
        if len(sizes) > _MOST_SIBLINGS or sum(sizes) > _MOST_SIBLING_BYTES:
            return []
        candidates = open_paths([folder]).runs
    except (OSError, InputError):
        return []
    own = {os.path.realpath(path) for path in run.paths}
    fuller = [other for other in candidates if own & set(map(os.path.realpath, other.paths))]
    return [path for path in fuller[0].paths if os.path.realpath(path) not in own] if len(fuller) == 1 else []
