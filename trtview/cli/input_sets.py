"""`--loadInputs` with folders: several sets of inputs."""

from __future__ import annotations

import os
from pathlib import Path

from trtview.cli.engine_options import named_values
from trtview.model.errors import InputError, naming_file

_RANDOM_SETS = 4


def input_sources(text: str) -> dict[str, str]:
    """A bare path is for every input. A folder of folders has one named after each."""
    if ":" in text and not os.path.exists(text):
        return named_values(text)
    folders = [each for each in _visible(text) if each.is_dir()] if os.path.isdir(text) else []
    return {each.name: str(each) for each in folders} or {"*": text}


def _visible(folder: str) -> list[Path]:
    with naming_file(folder):
        entries = sorted(Path(folder).iterdir())
    return [each for each in entries if not each.name.startswith((".", "__MACOSX", "Thumbs.db", "desktop.ini"))]


def input_sets(sources: dict[str, str]) -> list[dict[str, str]]:
    """Folders' files pair up in the order of their names, and a single file goes into every set."""
    files = {
        name: [str(each) for each in _visible(path) if each.is_file()]
        for name, path in sources.items()
        if os.path.isdir(path)
    }
    counts = {len(each) for each in files.values()} or {1 if sources else _RANDOM_SETS}
    if len(counts) > 1 or 0 in counts:
        held = ", ".join(f"{sources[name]} has {len(each)}" for name, each in files.items())
        raise InputError(f"--loadInputs: each folder needs one file for each set of inputs, and {held}.")
    return [{**sources, **{name: each[number] for name, each in files.items()}} for number in range(counts.pop())]
