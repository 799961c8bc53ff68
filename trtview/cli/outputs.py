"""Writes where the user says: never over an input, and over any other file only with --force."""

from __future__ import annotations

import argparse
import os
import shutil
import stat
import sys
from collections.abc import Hashable, Iterable
from pathlib import Path

from trtview.cli import console, earlier_results
from trtview.discovery import declared_in
from trtview.formats.recording import is_stream
from trtview.model.errors import InputError, UsageError
from trtview.model.whole_files import replacing
from trtview.report.document import Document, Format, Output, Topic
from trtview.report.render.csv import csv_text
from trtview.report.render.csv_tables import table_of

STANDARD_STREAM = "-"
LAYERS_TABLE = "layers"


def formats() -> dict[str, Format]:
    """Returns every format of a report, by its name."""
    return {kind.name: kind for kind in declared_in("trtview.report.render", "FORMAT")}


def format_by_ending(path: str | None) -> str | None:
    ending = os.path.splitext(path or "")[1].lower()
    return next((name for name, kind in formats().items() if ending in kind.endings), None)


def chosen_format(chosen: argparse.Namespace) -> Format:
    """Returns the format that --format names, or else the one that the ending of -o suggests, or else text."""
    return formats()[chosen.format or format_by_ending(chosen.output) or "text"]


def settle_table(chosen: argparse.Namespace) -> None:
    """Makes --table choose CSV. Raises where another format was asked for."""
    if not chosen.table:
        return
    name = chosen.format or format_by_ending(chosen.output) or "csv"
    if name != "csv":
        raise UsageError(f"--table chooses the table of a CSV file, and the format here is {name}.")
    chosen.format = name


def render(document: Document, chosen: argparse.Namespace) -> str:
    table = getattr(chosen, "table", None)  # not every command has the option
    if table and table != LAYERS_TABLE:
        return csv_text(table_of(document, table))
    output = Output(
        terminal_width=console.terminal_width(chosen.output),
        is_ascii=console.wants_ascii(chosen.ascii),
        is_for_a_person=sys.stdout.isatty(),
        is_summary=not chosen.full,
        topics=_asked_topics(chosen),
    )
    return chosen_format(chosen).render(document, output)


def _asked_topics(chosen: argparse.Namespace) -> set[Topic]:
    """Returns the experiments that the command line asks for. Not every command has their options."""
    given = vars(chosen)
    is_asked = {
        Topic.CURES: given.get("cures"),
        Topic.IDLE: given.get("idle_sweep") or given.get("gaps"),
        Topic.COLD_START: given.get("cold_starts"),
        Topic.SHAPES: given.get("size_sweep") or given.get("shapes"),
    }
    return {topic for topic, asked in is_asked.items() if asked}


def write_document(document: Document, chosen: argparse.Namespace) -> None:
    emit(render(document, chosen), chosen.output, chosen.force)


def clear_outputs(outputs: Iterable[str | None], inputs: Iterable[str], overwrite: bool) -> None:
    """Takes away the earlier results that --force replaces. First it refuses what would fail after a long run."""
    paths = [path for path in outputs if path is not None and path != STANDARD_STREAM]
    refuse_unwritable(paths, inputs, overwrite)
    for path in paths:
        if os.path.isfile(path) and not is_stream(path):
            earlier_results.withdraw(path)


def refuse_unwritable(paths: Iterable[str], inputs: Iterable[str], overwrite: bool) -> None:
    """Raises where a path cannot be written, or is an input or another of the paths."""
    taken = set(map(_identity, inputs))
    for path in paths:
        identity = _identity(path)
        if identity is not None and identity in taken:
            raise UsageError(f"{path} is in use already, and writing it would destroy an input or another output.")
        if not is_stream(path):
            taken.add(identity)
        _check_writable(path, overwrite)


def _identity(path: str) -> Hashable | None:
    """Returns what is the same for every name of a plain file, links included. A folder or a stream has none."""
    try:
        status = os.fstat(0) if path == STANDARD_STREAM else os.stat(path)
    except (OSError, ValueError):
        return os.path.realpath(path)  # it does not exist yet
    if stat.S_ISREG(status.st_mode):
        return (status.st_dev, status.st_ino)
    return None


def is_standard_output(path: str) -> bool:
    try:
        return path == STANDARD_STREAM or os.path.samestat(os.stat(path), os.fstat(1))
    except (OSError, ValueError):
        return False


def _check_writable(path: str, overwrite: bool) -> None:
    if os.path.isdir(path) or not path:
        raise UsageError(f"{path or '.'} is a folder. Name a file.")
    if is_stream(path):
        return
    if os.path.isfile(path) and not overwrite:
        raise UsageError(f"{path} already exists. Choose another name, or add --force to overwrite it.")
    folder = os.path.dirname(path) or "."
    if not os.path.isdir(folder):
        raise UsageError(f"{path} cannot be written: there is no folder {folder}.")
    written_to = path if os.path.exists(path) else folder
    if not os.access(written_to, os.W_OK):
        raise UsageError(f"{path} cannot be written: permission denied.")


def emit(text: str, path: str | None = None, overwrite: bool = False) -> None:
    """Writes text to a file or a stream, or with no path to standard output."""
    data = text.encode(errors="backslashreplace")
    try:
        if path is None or path == STANDARD_STREAM:
            _write_standard_output(data)
        elif is_stream(path):
            with open(path, "ab") as file:
                file.write(data)
        else:
            _check_writable(path, overwrite)
            _write_file(Path(os.path.realpath(path)), data)
    except BrokenPipeError:
        pass  # `| head` has what it wanted
    except OSError as error:
        raise InputError(f"{path or 'Standard output'} cannot be written: {error.strerror}.") from error


def _write_standard_output(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError:
        console.silence(sys.stdout)
        raise


def _write_file(path: Path, data: bytes) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        if path.exists():
            shutil.copymode(path, partial)
        file.write(data)
