"""What the commands that take PATHs share: opening them, and writing trtexec's exports."""

from __future__ import annotations

import argparse
import os

from trtview.cli.console import emit, say
from trtview.formats.paths import Opened, open_paths, pick_run
from trtview.formats.recording import check_writable
from trtview.model.errors import InputError
from trtview.model.run import Run

_EXPORT_FLAGS = {"exportProfile": "profile", "exportTimes": "times", "exportLayerInfo": "layers"}
_ENGINE_ONLY_OPTIONS = ("shapes", "loadInputs", "fp16", "useCudaGraph", "duration", "rate", "cold_starts", "idle_sweep")


def named_paths(options: argparse.Namespace) -> list[str]:
    paths = [*options.loadEngine, *options.paths]
    if not paths:
        raise InputError(
            "Name an engine, an ONNX model, a recording or trtexec's files. To look around, run `trtview demo`."
        )
    return paths


def open_named(options: argparse.Namespace, *outputs: str | None) -> Opened:
    """Checks the outputs first, so that a long run never ends in a refusal."""
    paths = named_paths(options)
    targets = [
        path for path in (*outputs, *(getattr(options, flag) for flag in _EXPORT_FLAGS)) if path not in (None, "-")
    ]
    taken = {os.path.realpath(path) for path in paths}
    for target in filter(None, targets):
        if os.path.realpath(target) in taken and not target.startswith("/dev/"):
            raise InputError(f"{target} is named twice, and writing it would destroy an input or another output.")
        taken.add(os.path.realpath(target))
        check_writable(target, options.force)
    opened = open_paths(paths)
    given = [name for name in _ENGINE_ONLY_OPTIONS if getattr(options, name)] if opened.runs else []
    if given:
        say(f"Warning: --{given[0].replace('_', '-')} applies to a live engine, and has no effect on these results.")
    if opened.runs and options.run:
        opened.runs = [pick_run(opened.runs, options.run)]
    return opened


def write_exports(runs: list[Run], options: argparse.Namespace) -> None:
    for flag, kind in _EXPORT_FLAGS.items():
        if path := getattr(options, flag):
            emit(export_text(runs, kind), path, options.force)


def export_text(runs: list[Run], kind: str) -> str:
    from trtview.formats.trtexec_export import EXPORTS

    if kind == "times" and any(run.approximate for run in runs):
        say("Warning: the times export holds only the iterations from before the retention cap.")
    return "".join(map(EXPORTS[kind], runs))
