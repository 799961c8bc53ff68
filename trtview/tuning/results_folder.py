"""What a tuning hands back: the engine, its model, the line that rebuilds it, and the recording."""

from __future__ import annotations

import dataclasses
import os
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from trtview.formats.onnx_graph import read_onnx
from trtview.formats.trtexec_line import trtexec_command
from trtview.model.errors import InputError
from trtview.model.run import Run
from trtview.protocol.settings import Settings
from trtview.tuning.variant_builder import BuiltVariant


class ResultFiles(NamedTuple):
    engine: str
    model: str
    weights: str
    command: str
    recording: str


def result_files(folder: str, source: str) -> ResultFiles:
    stem = f"{Path(source).stem}.tuned"
    names = (f"{stem}.engine", f"{stem}.onnx", f"{stem}.onnx.data", "trtexec.txt", "tuning.trtview")
    return ResultFiles(*(os.path.join(folder, name) for name in names))


def command_for(built: BuiltVariant, original: Settings, files: ResultFiles, baseline: Run) -> list[str]:
    path = original.label or original.path if built.source.path == original.path else files.model
    source, shapes = dataclasses.replace(built.source, path=path, save_engine=files.engine), baseline.environment.shapes
    if original.input_files and shapes and not source.shape_sets:  # the files set the shapes
        source.shape_sets = [{name: shapes[name] for name in _dynamic_inputs(original, baseline) if name in shapes}]
    return trtexec_command(source, baseline.environment.tensorrt or "")


def _dynamic_inputs(settings: Settings, run: Run) -> list[str]:
    """trtexec refuses shapes where there are none to set. An engine built for one size no longer shows its model's."""
    if settings.is_onnx:
        return read_onnx(settings.path).dynamic_inputs
    return [each["name"] for each in run.tensors if each.get("is_dynamic")]


def write_results(
    built: BuiltVariant, original_path: str, files: ResultFiles, command: list[str], recording: Path
) -> list[str]:
    """Returns the files that it wrote. An earlier tuning's model goes, as it would not belong to this engine."""
    line = recording.with_name("trtexec.txt")
    sources = {files.engine: built.job.settings.path} if built.source.is_onnx else {}
    if built.source.path != original_path:
        sources.update(zip((files.model, files.weights), (built.source.path, *built.source.weight_files)))
    sources.update({files.command: str(line), files.recording: str(recording)})
    try:
        line.write_bytes(os.fsencode(f"{shlex.join(command)}\n"))
        # All are copied before any is replaced, so that a full disk costs nothing.
        with tempfile.TemporaryDirectory(dir=os.path.dirname(files.engine)) as staging:
            staged = {
                target: shutil.copyfile(source, Path(staging, Path(target).name)) for target, source in sources.items()
            }
            for stale in {files.model, files.weights} - set(sources) if built.source.is_onnx else ():
                Path(stale).unlink(missing_ok=True)
            for target, path in staged.items():
                os.replace(path, target)
    except OSError as error:
        raise InputError(f"{os.path.dirname(files.engine)} cannot be written: {error.strerror}.") from error
    return list(sources)
