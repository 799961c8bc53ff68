"""Files that the user did not name: those that belong to the opened run, and those worth offering."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from trtview.model.errors import InputError
from trtview.model.run import Run
from trtview.opening.excerpts import may_be_ours
from trtview.opening.paths import ENGINE_SUFFIXES, open_paths
from trtview.wording.quantities import bytes_text

_MOST_OFFERS = 200
_RUNNABLE = {
    **dict.fromkeys(ENGINE_SUFFIXES, "engine, runs live"),
    ".onnx": "model, is built and runs live",
    **dict.fromkeys((".ep", ".pt2", ".ts"), "Torch-TensorRT archive, runs live"),
    ".trtview": "recording",
}
_RESULTS = (".json", ".log", ".txt", ".gz", ".trace")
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


class Offer(NamedTuple):
    path: str
    what: str


def offers_here() -> list[Offer]:
    """Newest first, after the folder itself where it holds several results, as those usually belong together."""
    found: list[tuple[float, Offer]] = []
    results = 0
    for entry in _entries("."):
        with contextlib.suppress(OSError):
            what = _what_is(entry)
            results += bool(what) and entry.name.endswith(_RESULTS)
            if entry.is_dir() and any(map(_what_is, _entries(entry.path))):
                found.append((entry.stat().st_mtime, Offer(f"{entry.name}/", "folder")))
            elif what:
                size = bytes_text(entry.stat().st_size)
                found.append((entry.stat().st_mtime, Offer(entry.name, f"{what}, {size}")))
    together = [Offer("./", "all the results here, together")] * (results > 1)
    return together + [offer for _, offer in sorted(found, key=lambda pair: (-pair[0], pair[1]))]


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return list(islice((entry for entry in entries if not entry.name.startswith(".")), 10 * _MOST_OFFERS))
    return []


def _what_is(entry: os.DirEntry[str]) -> str | None:
    if not entry.is_file():
        return None
    if entry.name.endswith(_RESULTS):
        return "trtexec's results" if may_be_ours(entry.path) else None
    return _RUNNABLE.get(os.path.splitext(entry.name)[1].lower())
