"""`--loadInputs` with folders: several sets of inputs."""

from __future__ import annotations

import os
from pathlib import Path

from trtview.cli.images.finding import LITTER_PREFIXES, holds_images
from trtview.cli.option_values import named_values
from trtview.model.errors import UsageError, naming_file

EVERY_INPUT = "*"
_RANDOM_SETS = 4


def input_sources(text: str) -> dict[str, str]:
    """Returns the file or folder that one --loadInputs gives each input.

    A bare path is for every input. A folder of folders has one named after each, unless it holds images: those
    may be sorted by class, which only the model's inputs can tell.
    """
    if ":" in text and not os.path.exists(text):
        return named_values(text)
    folders = sub_folders(text)
    if folders and not holds_images(text):
        return folders
    return {EVERY_INPUT: text}


def input_sets(sources: dict[str, str]) -> list[dict[str, str]]:
    """Returns each set's file for each input. An empty set stands for random values.

    Folders' files pair up in the order of their names, and a single file goes into every set.
    """
    if not sources:
        return [{} for _ in range(_RANDOM_SETS)]
    files_by_input = {name: files_in(path) for name, path in sources.items() if os.path.isdir(path)}
    if not files_by_input:
        return [dict(sources)]
    counts = {len(files) for files in files_by_input.values()}
    if len(counts) > 1 or 0 in counts:
        held = ", ".join(f"{sources[name]} has {len(files)}" for name, files in files_by_input.items())
        raise UsageError(f"--loadInputs: each folder needs one file for each set of inputs, and {held}.")
    return [sources | dict(zip(files_by_input, files)) for files in zip(*files_by_input.values())]


def sub_folders(path: str) -> dict[str, str]:
    """Returns the folders in a folder, by name. A file has none."""
    if not os.path.isdir(path):
        return {}
    return {entry.name: str(entry) for entry in _visible_entries(path) if entry.is_dir()}


def files_in(folder: str) -> list[str]:
    return [str(entry) for entry in _visible_entries(folder) if entry.is_file()]


def _visible_entries(folder: str) -> list[Path]:
    with naming_file(folder):
        entries = sorted(Path(folder).iterdir())
    return [entry for entry in entries if not entry.name.startswith(LITTER_PREFIXES)]
