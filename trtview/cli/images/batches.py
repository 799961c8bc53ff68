"""Writes images as batches in NumPy's format, so that the rest of a command sees only sets of input files."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import math
import os
import tempfile
from pathlib import Path

import numpy as np

from trtview.cli import console
from trtview.cli.images.finding import holds_images, images_at, mixed_order
from trtview.cli.images.pixels import image_values
from trtview.cli.images.preprocessing import Preprocessing, preprocessing_for
from trtview.cli.images.targets import Input, Target, inputs_of, only_image_input, target_of
from trtview.cli.input_sets import EVERY_INPUT, files_in, input_sets, sub_folders
from trtview.model.errors import UsageError, naming_file
from trtview.model.layer import shape_text
from trtview.model.stats import Array
from trtview.worker.tensorrt.shapes import match_names

_MOST_IMAGES = 1024
_MOST_BYTES = 1 << 30
_LONGEST_NAME_BYTES = 200


def write_batches(
    sources: dict[str, str], model: str | None, chosen: argparse.Namespace, folder: Path
) -> list[dict[str, str]]:
    """Returns each set's file for each input, where some of the sources hold images."""
    inputs = inputs_of(model, chosen)
    sources = _with_folders_of_inputs(sources, inputs)
    others = {name: path for name, path in sources.items() if not holds_images(path)}
    if others == sources:  # the images only lay beside the inputs' own folders
        return input_sets(sources)
    paths = _paths_by_input({name: path for name, path in sources.items() if name not in others}, inputs, others)
    targets = [target_of(inputs[name]) for name in paths]
    steps = {target.name: _steps_for(target, chosen) for target in targets}
    batch_size = _batch_size(targets)
    files = {name: list(images_at(path)) for name, path in paths.items()}
    files |= _files_for_each_image(others, batch_size)
    count = _shared_count(files, paths | others)
    batches = _batches(count, batch_size, batch_bytes=sum(map(_size_bytes, targets)))
    sets = []
    with contextlib.closing(console.ProgressLine()) as progress:
        for number, batch in enumerate(batches, 1):
            progress.show(f"Reading images, batch {number} of {len(batches)}")
            given = {}  # the images come first, as a set is named after its first file
            for target in targets:
                images = [files[target.name][index] for index in batch]
                values = np.stack([image_values(image, target, steps[target.name]) for image in images])
                given[target.name] = _saved(values.reshape(target.shape), _name_of(images, paths[target.name]), folder)
            for name, path in others.items():
                given.setdefault(name, files[name][batch[0]] if name in files else path)
            sets.append(given)
    used = len(set(itertools.chain(*batches)))
    for target in targets:
        console.say(f"Images for {target.name} ({shape_text(target.shape)}): {used:,} of {count:,}.")
    return sets


def _with_folders_of_inputs(sources: dict[str, str], inputs: dict[str, Input]) -> dict[str, str]:
    """Gives each input its own sub-folder, where all are named after inputs. Otherwise they are classes."""
    if EVERY_INPUT not in sources:
        return sources
    folders = sub_folders(sources[EVERY_INPUT])
    if not folders or not folders.keys() <= inputs.keys():
        return sources
    return folders | {name: path for name, path in sources.items() if name != EVERY_INPUT}


def _paths_by_input(images: dict[str, str], inputs: dict[str, Input], others: dict[str, str]) -> dict[str, str]:
    named = {name: path for name, path in images.items() if name != EVERY_INPUT}
    paths = match_names(named, list(inputs), "--loadInputs")
    if EVERY_INPUT in images:
        free = [one for one in inputs.values() if one.name not in paths and one.name not in others]
        paths[only_image_input(free).name] = images[EVERY_INPUT]
    return paths


def _steps_for(target: Target, chosen: argparse.Namespace) -> Preprocessing:
    takes_pixels = np.issubdtype(target.dtype, np.integer)
    return preprocessing_for(chosen, target.name, target.channels, takes_pixels)


def _batch_size(targets: list[Target]) -> int:
    if len({target.batch for target in targets}) > 1:
        sizes = ", ".join(f"{target.name} takes {target.batch}" for target in targets)
        raise UsageError(f"--loadInputs: images pair up only in batches of one size, and {sizes}.")
    return targets[0].batch


def _files_for_each_image(others: dict[str, str], batch_size: int) -> dict[str, list[str]]:
    folders = {name: path for name, path in others.items() if os.path.isdir(path)}
    if folders and batch_size > 1:
        name, path = next(iter(folders.items()))
        raise UsageError(
            f"--loadInputs: the files in {path} cannot pair up with batches of {batch_size} images. "
            f"Give {name} one file, which goes with every batch."
        )
    return {name: files_in(path) for name, path in folders.items()}


def _shared_count(files: dict[str, list[str]], sources: dict[str, str]) -> int:
    counts = {len(listed) for listed in files.values()}
    if len(counts) > 1:
        held = ", ".join(f"{sources[name]} has {len(listed)}" for name, listed in files.items())
        raise UsageError(f"--loadInputs: each folder needs one file for each image, and {held}.")
    return counts.pop()


def _size_bytes(target: Target) -> int:
    return math.prod(target.shape) * np.dtype(target.dtype).itemsize


def _batches(count: int, batch_size: int, batch_bytes: int) -> list[list[int]]:
    """Returns the numbers of each batch's images. Images are repeated only where they do not fill one batch."""
    whole_batches = min(min(count, _MOST_IMAGES) // batch_size, _MOST_BYTES // batch_bytes)
    order = itertools.cycle(mixed_order(count))
    return [list(itertools.islice(order, batch_size)) for _ in range(max(whole_batches, 1))]


def _name_of(images: list[str], source: str) -> str:
    """Names a batch's file after its images, as results call a set of inputs by its file's name."""
    folder, name = os.path.split(images[0])
    if images[0] != source and Path(folder) != Path(source):
        name = f"{name} in {os.path.basename(folder)}"
    name = os.fsencode(name)[:_LONGEST_NAME_BYTES].decode(errors="ignore")
    if more := len(set(images)) - 1:
        return f"{name} and {more} more"
    return name


def _saved(values: Array, name: str, folder: Path) -> str:
    with naming_file(str(folder)):
        path = os.path.join(tempfile.mkdtemp(dir=folder), name)
        with open(path, "wb") as file:  # given a path, NumPy would add an ending to the name
            np.save(file, np.ascontiguousarray(values))
    return path
