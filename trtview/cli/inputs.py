"""What the commands that take PATHs share: opening them, and keeping the outputs clear of them."""

from __future__ import annotations

import argparse
import contextlib
import os
from collections.abc import Iterator

from trtview.cli import console
from trtview.cli.options import export_paths, stretch
from trtview.cli.outputs import STANDARD_STREAM, clear_outputs
from trtview.formats.merge.model_fit import model_beside
from trtview.formats.onnx_graph import read_onnx
from trtview.model.device import DeviceFacts
from trtview.model.errors import DamagedInputError, InputError, UsageError
from trtview.model.stretch import WHOLE
from trtview.opening.paths import Opened, is_unrelated, open_paths
from trtview.opening.picking import pick_run


def named_paths(chosen: argparse.Namespace) -> list[str]:
    """Returns the PATHs, with those of --loadEngine and --onnx. Raises where there is none."""
    paths = [*chosen.loadEngine, *chosen.paths]
    if not paths:
        raise UsageError(
            "Name an engine, an ONNX model, a recording or trtexec's files. To look around, run `trtview demo`."
        )
    return paths


def open_named(chosen: argparse.Namespace, *outputs: str | None) -> Opened:
    """Calls `open_inputs` on the PATHs."""
    return open_inputs(named_paths(chosen), chosen, *outputs)


def open_inputs(paths: list[str], chosen: argparse.Namespace, *outputs: str | None) -> Opened:
    """Opens the paths. It clears the outputs too, so that a long run never ends in a refusal."""
    written = [*outputs, *export_paths(chosen).values()]
    with clearing_if_unreadable([*written, chosen.record, chosen.saveEngine], paths, chosen, files_in_options(chosen)):
        opened = open_with_progress(paths, chosen)
    check_stretch_is_used([opened], chosen)
    # An option that has no effect on these inputs must not cost the file that it names.
    if not opened.runs:
        written.append(chosen.record)
    if not (opened.runs or opened.engines or opened.archives):
        written.append(chosen.saveEngine)
    clear_outputs(written, inputs_of([opened], chosen), chosen.force)
    if opened.runs:
        _apply_to_results(opened, chosen)
    return opened


def prepare_for_stream(chosen: argparse.Namespace, *outputs: str | None) -> None:
    """Does for a run that arrives on standard input what `open_inputs` does beside opening."""
    check_stretch_is_used([], chosen)
    clear_outputs([*outputs, *export_paths(chosen).values(), chosen.record], [], chosen.force)
    unheeded = [flag for flag in chosen.live_flags if flag != "--record"]
    if chosen.peak_tflops or chosen.peak_gbps:
        unheeded.append("the GPU's peaks")
    if unheeded:
        raise UsageError(f"Give {', '.join(unheeded)} to the `trtview record` that runs the engine.")


def open_with_progress(paths: list[str], chosen: argparse.Namespace) -> Opened:
    with contextlib.closing(console.ProgressLine()) as line:
        return open_paths(paths, stretch(chosen), line.show)


def check_stretch_is_used(sides: list[Opened], chosen: argparse.Namespace) -> None:
    """Refuses --from and --to where the whole of every input would be reported instead."""
    runs = [run for opened in sides for run in opened.runs]
    if stretch(chosen) != WHOLE and not any(run.is_captured for run in runs):
        raise UsageError("--from and --to choose a part of an Nsight Systems capture, and there is none here.")


def _apply_to_results(opened: Opened, chosen: argparse.Namespace) -> None:
    warn_of_live_flags(chosen)
    stated = DeviceFacts(stated_tflops=chosen.peak_tflops, stated_gbps=chosen.peak_gbps)
    for run in opened.runs:
        run.environment.device = stated.completed_by(run.environment.device)
    if chosen.run:
        opened.profile = opened.profile.narrowed_to(pick_run(opened.runs, chosen.run))


@contextlib.contextmanager
def clearing_if_unreadable(
    outputs: list[str | None], paths: list[str], chosen: argparse.Namespace, other_inputs: list[str]
) -> Iterator[None]:
    """Takes away the earlier results that --force replaces, where the paths cannot be opened within."""
    try:
        yield
    except InputError as error:
        if chosen.force and is_fault_of_an_input(error, paths):
            with contextlib.suppress(InputError):  # the input's error is the one to report
                clear_outputs(outputs, [*files_at(paths), *other_inputs], overwrite=True)
        raise


def is_fault_of_an_input(error: InputError, paths: list[str]) -> bool:
    """Returns whether an error comes of what the paths hold. One that does not exist is the command line's fault."""
    if isinstance(error, UsageError):
        return False
    if isinstance(error, DamagedInputError):
        return True
    return all(path == STANDARD_STREAM or os.path.exists(path) for path in paths)


def files_at(paths: list[str]) -> list[str]:
    """Returns the files that the paths may have been named for, where opening them stopped halfway."""
    files = []
    for path in paths:
        if os.path.isdir(path):
            files += _related_files_under(path)
        else:
            files.append(path)
    return files


def _related_files_under(top: str) -> list[str]:
    files = []
    for folder, _, names in os.walk(top):
        files += [os.path.join(folder, name) for name in names]
    return [file for file in files if os.path.isfile(file) and not is_unrelated(file)]


def inputs_of(sides: list[Opened], chosen: argparse.Namespace) -> list[str]:
    """Returns every file that the command reads, named or not."""
    files = files_in_options(chosen)
    for opened in sides:
        models = [*opened.models, *filter(None, map(model_beside, opened.engines))]
        files += opened.files + models
        if chosen.force:  # without it, no file that exists is written anyway
            files += _weight_files(models)
    return files


def files_in_options(chosen: argparse.Namespace) -> list[str]:
    """Returns the files that the options for running an engine name."""
    files = [*chosen.staticPlugins, *chosen.dynamicPlugins, *chosen.python]
    for files_by_input in chosen.loadInputs:
        files += files_by_input.values()
    if chosen.timingCacheFile:
        files.append(chosen.timingCacheFile)
    if getattr(chosen, "calib", None):
        files.append(chosen.calib)
    return files


def _weight_files(models: list[str]) -> list[str]:
    files = []
    for model in models:
        with contextlib.suppress(InputError, OSError):
            files += read_onnx(model).weight_files
    return files


def live_flags_warning(chosen: argparse.Namespace) -> str:
    """Returns the warning for options that results have no use for, or an empty text."""
    flags = chosen.live_flags
    if not flags:
        return ""
    if len(flags) == 1:
        return f"{flags[0]} applies to a live engine, and has no effect on these results."
    return f"{', '.join(flags)} apply to a live engine, and have no effect on these results."


def warn_of_live_flags(chosen: argparse.Namespace) -> None:
    if warning := live_flags_warning(chosen):
        console.warn(warning)
