"""What a tuning hands back: the engine, its model, the line that rebuilds it, and the recording."""

from __future__ import annotations

import dataclasses
import os
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from trtview.formats.trtexec_line import trtexec_command
from trtview.model.errors import InputError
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


def command_for(built: BuiltVariant, original_path: str, files: ResultFiles, version: str) -> list[str]:
    path = original_path if built.source.path == original_path else files.model
    return trtexec_command(dataclasses.replace(built.source, path=path, save_engine=files.engine), version)


def write_results(built: BuiltVariant, original_path: str, files: ResultFiles, command: list[str]) -> list[str]:
    """Returns the files that it wrote. Those of an earlier tuning go, as they would not belong to this engine."""
    sources = {files.engine: built.job.settings.path} if built.source.is_onnx else {}
    if built.source.path != original_path:
        sources.update(zip((files.model, files.weights), (built.source.path, *built.source.weight_files)))
    try:
        for target in (files.engine, files.model, files.weights):
            Path(target).unlink(missing_ok=True)
        for target, source in sources.items():
            shutil.copyfile(source, target)
        Path(files.command).write_bytes(os.fsencode(f"{shlex.join(command)}\n"))
    except OSError as error:
        raise InputError(f"{error.filename or files.engine} cannot be written: {error.strerror}.") from error
    return [*sources, files.command]
