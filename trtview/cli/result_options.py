"""What `tune` and `check` share on the command line: sets of inputs, a tolerance, and -o as a folder of results."""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import os
from collections.abc import Callable, Iterator

from trtview.cli import earlier_results, inputs
from trtview.cli.engine_settings import build_settings
from trtview.cli.images import preprocessing
from trtview.cli.images.finding import holds_images
from trtview.cli.input_sets import input_sets, input_sources
from trtview.cli.option_values import number
from trtview.cli.outputs import STANDARD_STREAM, format_by_ending, refuse_unwritable
from trtview.formats.merge.model_fit import model_beside
from trtview.model.check import DEFAULT_TOLERANCE
from trtview.model.errors import InputError, UsageError
from trtview.opening.paths import Opened
from trtview.opening.picking import pick_index
from trtview.results.folder import ResultFiles
from trtview.results.work_folder import work_folder

FilesFor = Callable[[str, str], ResultFiles]  # from the folder and the model's path


def add_input_sets(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--loadInputs",
        type=input_sources,
        action="append",
        default=[],
        metavar="[NAME:]PATH",
        help="a raw file, a .npy file or an image, or a folder of them (random values)",
    )
    preprocessing.add_image_options(group)


def add_tolerance(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--tolerance",
        type=_tolerance,
        default=DEFAULT_TOLERANCE,
        metavar="1%",
        help="the error allowed in an output; one sample or channel may have five times as much",
    )


def _tolerance(text: str) -> float:
    value = float(number(float, 0)(text.removesuffix("%")))
    if text.endswith("%"):
        return value / 100
    if value >= 1:
        raise argparse.ArgumentTypeError(f"{text!r} would allow any error. Write {text}%, or a fraction such as 0.01")
    return value


def settle(chosen: argparse.Namespace) -> None:
    """Turns -o into either `folder` or `output`, and --loadInputs into its sets of files.

    Images wait for `reading_images`, as the model says what they become.
    """
    chosen.folder = None
    if chosen.output and chosen.output != STANDARD_STREAM and not format_by_ending(chosen.output):
        chosen.folder = chosen.output
        chosen.output = None
    sources: dict[str, str] = {}
    for given in chosen.loadInputs:
        sources.update(given)
    chosen.has_images = any(map(holds_images, sources.values()))
    if chosen.has_images:
        chosen.loadInputs = [sources]
        return
    for flag in preprocessing.FLAGS:
        if flag in chosen.live_flags:
            raise UsageError(f"{flag} applies to images, and --loadInputs names none.")
    chosen.loadInputs = input_sets(sources)


@contextlib.contextmanager
def reading_images(opened: Opened, chosen: argparse.Namespace, files_for: FilesFor) -> Iterator[None]:
    """Turns any images of --loadInputs into sets of files, which last until the end of the block."""
    if not chosen.has_images:
        yield
        return
    if not all(map(importlib.util.find_spec, ("PIL", "onnx"))):
        raise UsageError('Reading images needs Pillow and ONNX: pip install "trtview[tune]".')
    from trtview.cli.images.batches import write_batches

    (sources,) = chosen.loadInputs
    for path in sources.values():
        if not os.path.exists(path):
            raise UsageError(f"--loadInputs: {path}: no such file.")
    with work_folder(build_settings(chosen).cache_folder) as work:  # in the cache, as /tmp can be small
        with clearing_if_unusable(chosen, files_for):
            chosen.loadInputs = write_batches(sources, _model_of(opened, chosen), chosen, work)
        yield


def _model_of(opened: Opened, chosen: argparse.Namespace) -> str | None:
    """Returns the ONNX model that was named, or else one that lies beside an engine."""
    if len(opened.models) > 1 and chosen.run:
        return opened.models[pick_index(opened.models, chosen.run, "model", "Pick one with --run")]
    return next(filter(None, [*opened.models, *map(model_beside, opened.engines)]), None)


@contextlib.contextmanager
def clearing_if_unusable(chosen: argparse.Namespace, files_for: FilesFor) -> Iterator[None]:
    """Clears the folder under --force where the model cannot be used, which is work that failed.

    A mistake in the command line, such as a path that does not exist, costs no earlier result.
    """
    try:
        yield
    except UsageError:
        raise
    except InputError:
        paths = inputs.named_paths(chosen)
        has_results_to_replace = chosen.force and chosen.folder and os.path.isdir(chosen.folder)
        if has_results_to_replace and all(map(os.path.exists, paths)):
            read_files = [*paths, *inputs.files_in_options(chosen)]
            for path in paths:
                with contextlib.suppress(InputError):  # the model's error is the one to report
                    clear_folder(chosen.folder, files_for(chosen.folder, path), read_files, overwrite=True)
        raise


def clear_folder(folder: str, files: ResultFiles, read_files: list[str], overwrite: bool) -> None:
    """Clears the way before the work starts, so that no older result can pass for its own."""
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise UsageError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    refuse_unwritable(files, read_files, overwrite)
    for path in filter(os.path.isfile, files):
        earlier_results.remove(path)
