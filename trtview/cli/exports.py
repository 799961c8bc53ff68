"""Writes trtexec's three exports: each to the file that its flag names, or all into a folder."""

from __future__ import annotations

import argparse
import os

from trtview.cli import console
from trtview.cli.options import EXPORT_FLAGS, export_paths
from trtview.cli.outputs import emit
from trtview.model.run import Run
from trtview.report.render.trtexec import EXPORTS, available_exports, engine_runs


def write_exports(runs: list[Run], chosen: argparse.Namespace) -> None:
    """Writes what --exportProfile, --exportTimes and --exportLayerInfo ask for."""
    for kind, path in export_paths(chosen).items():
        emit(_export_text(runs, kind), path, chosen.force)


def paths_in(folder: str) -> dict[str, str]:
    """Returns where each kind of export goes in a folder."""
    return {kind: os.path.join(folder, f"{kind}.json") for kind in EXPORT_FLAGS.values()}


def write_folder(runs: list[Run], folder: str, overwrite: bool) -> None:
    """Writes every export that the runs have the data for."""
    runs = engine_runs(runs)
    paths = paths_in(folder)
    for kind in available_exports(runs):
        emit(_export_text(runs, kind), paths[kind], overwrite)


def _export_text(runs: list[Run], kind: str) -> str:
    if kind == "times" and any(run.approximate for run in runs):
        console.warn("the times export holds only the first iterations, as the run had too many to keep.")
    return "".join(map(EXPORTS[kind], runs))
