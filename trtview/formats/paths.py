"""From the paths that a user names to runs, engines and models."""

from __future__ import annotations

import dataclasses
import gc
import io
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import BinaryIO

from trtview.formats import recording, text_source
from trtview.formats.matching import group_parts
from trtview.formats.merging import merge
from trtview.formats.onnx_graph import looks_like_onnx, read_onnx
from trtview.formats.part import Part
from trtview.formats.text_files import UnrelatedFileError, read_text
from trtview.model.errors import InputError
from trtview.model.plan import HEAD_BYTES, read_plan_header
from trtview.model.run import Graph, Run

STANDARD_INPUT = "-"
MAX_FOLDER_FILES = 1000
_MOST_SIBLINGS = 60
_MOST_SIBLING_BYTES = 32 << 20
_ARCHIVE_MAGICS = (b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_ENGINE_SUFFIXES = (".engine", ".plan", ".trt")


@dataclass
class Opened:
    """With no runs, the engines, archives and models are there to be run."""

    runs: list[Run] = field(default_factory=list)
    engines: list[str] = field(default_factory=list)
    archives: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Gives a reader's error the name of its file."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error


@contextmanager
def _without_collection() -> Iterator[None]:
    """Parsing makes many objects and no cycles, and the collector would walk them all again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def open_paths(paths: Sequence[str]) -> Opened:
    opened = Opened()
    parts: list[Part] = []
    notes: list[str] = []
    with _without_collection():
        for path in {os.path.realpath(path): path for path in paths}.values():
            if os.path.isdir(path):
                _open_folder(path, opened, parts, notes)
            else:
                _open_file(path, opened, parts)
        opened.runs += _runs_from(parts, notes, has_other_input=bool(opened.runs or opened.engines))
    for run in opened.runs:
        run.warnings += notes
    _attach(opened)
    return opened


def _open_folder(folder: str, opened: Opened, parts: list[Part], notes: list[str], depth: int = 0) -> None:
    def found() -> int:
        return len(parts) + len(opened.runs) + len(opened.engines) + len(opened.models) + len(opened.archives)

    before = found()
    with naming(folder):
        entries = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if not name.startswith(".")]
        if len(entries) > MAX_FOLDER_FILES:
            raise InputError(f"it holds more than the limit of {MAX_FOLDER_FILES:,} files. Name the ones to open")
    problems = []
    for path in filter(os.path.isfile, entries):
        try:
            _open_file(path, opened, parts)
        except UnrelatedFileError:
            pass
        except InputError as error:
            problems.append(f"Skipped {error}")
    notes += problems
    if found() == before and depth < 2:
        for inner in filter(os.path.isdir, entries):
            _open_folder(inner, opened, parts, notes, depth + 1)
    if found() == before and depth == 0:
        raise InputError(f"{folder}: it holds no file that trtview reads. {' '.join(problems[:3])}".strip())


def _open_file(path: str, opened: Opened, parts: list[Part]) -> None:
    name = "standard input" if path == STANDARD_INPUT else path
    warnings: list[str] = []
    with naming(name), _open_seekable(path) as file:
        head = file.read(HEAD_BYTES)
        size_bytes = file.seek(0, os.SEEK_END)
        file.seek(0)
        if head.startswith(text_source.GZIP_MAGIC):
            if size_bytes > text_source.MAX_TEXT_BYTES:
                raise text_source.too_large()
            unpacked = text_source.gunzip(file.read(), warnings)
            head, size_bytes, file = unpacked[:HEAD_BYTES], len(unpacked), io.BytesIO(unpacked)
        if recording.looks_like_recording(head):
            from trtview.formats.run_builder import read_recording

            opened.runs.append(read_recording(file, name))
        elif (runnable := _runnable_list(path, head, opened)) is not None:
            if isinstance(file, io.BytesIO):
                raise InputError("an engine, model or archive must be a plain file, not gzip or a pipe")
            runnable.append(path)
        else:
            encoding = text_source.encoding_of(head)
            if encoding is None:
                raise UnrelatedFileError("it is binary data, and not a plan, an ONNX model, an archive or a recording")
            if size_bytes > text_source.MAX_TEXT_BYTES:
                raise text_source.too_large()
            read = read_text(text_source.decode(file.read(), encoding, warnings))
            for position, part in enumerate(read):
                part.path, part.position, part.parts_in_file = name, position, len(read)
            read[-1].warnings += warnings
            parts += read


def _open_seekable(path: str) -> BinaryIO:
    if path == STANDARD_INPUT:
        return io.BytesIO(text_source.read_limited(sys.stdin.buffer))
    file = open(path, "rb")  # noqa: SIM115
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        return file
    with file:
        return io.BytesIO(text_source.read_limited(file))


def _runnable_list(path: str, head: bytes, opened: Opened) -> list[str] | None:
    if read_plan_header(head):
        return opened.engines
    if looks_like_onnx(head):
        return opened.models
    if head.startswith(_ARCHIVE_MAGICS):
        return opened.archives
    # A plan with a header newer than any known here is still TensorRT's to judge.
    is_named_engine = path.endswith(_ENGINE_SUFFIXES) and text_source.encoding_of(head) is None
    return opened.engines if is_named_engine else None


def _runs_from(parts: list[Part], notes: list[str], has_other_input: bool) -> list[Run]:
    empty = [part for part in parts if part.failure and not (part.is_timed or part.described)]
    groups = group_parts([part for part in parts if part not in empty])
    timed = [group for group in groups if any(part.is_timed and part.kind != "sidecar" for part in group)]
    runs, problems = [], [f"{part.path}: {part.failure}." for part in empty]
    for group in groups:
        has_data = any(part.is_timed or part.described for part in group)
        if group in timed or any(part.kind == "layer info" for part in group) or (has_data and not timed):
            runs.append(merge(group))
        elif timed:
            problems.append(f"{group[0].path} fits none of the timed runs, and was left out.")
        else:
            problems.append(
                f"{group[0].path}: it holds no timings and no layers. Run trtexec with --dumpProfile or "
                "--exportProfile=profile.json, or open it together with the files of a run."
            )
    if problems and not runs and not has_other_input:
        raise InputError(" ".join(problems[:3]))
    notes += problems
    return runs


def _attach(opened: Opened) -> None:
    """A model or an engine that comes with results describes them, and is not run."""
    for path in opened.models if opened.runs else []:
        with naming(path):
            graph = read_onnx(path).graph
        fitting = [run for run in opened.runs if graph_fits(graph, run)]
        for run in fitting:
            run.origins = dataclasses.replace(run.origins, graph=graph)
            run.paths.append(path)
        if not fitting:
            opened.runs[0].warnings.append(f"{path} shares no name with these layers, and was left out.")
    if len(opened.runs) == len(opened.engines) == 1:
        environment, path = opened.runs[0].environment, opened.engines[0]
        with naming(path), open(path, "rb") as file:
            header = read_plan_header(file.read(HEAD_BYTES))
        environment.memory_bytes = environment.memory_bytes or {"plan": os.path.getsize(path)}
        environment.details["Engine"] = f"{path}, built by {header.built_by if header else 'an unknown TensorRT'}"


def graph_fits(graph: Graph, run: Run) -> bool:
    text = "\n".join(f"{layer.name} {layer.info.get('Metadata', '')}" for layer in run.layers)
    step = max(len(graph.nodes) // 500, 1)
    if any(node.name in text for node in [*graph.nodes[-20:], *graph.nodes[::step]]):
        return True
    # A names-only Myelin build can keep no node's name at all.
    return "_myl" in text and set(graph.outputs) <= {tensor["name"] for tensor in run.tensors}


def model_beside(engine: str) -> str | None:
    """The ONNX file that an engine is named after."""
    folder, name = os.path.split(engine)
    try:
        models = [entry for entry in os.listdir(folder or ".") if entry.endswith(".onnx")]
    except OSError:
        return None
    stems = [entry for entry in models if name.startswith(entry[:-5]) and not name[len(entry) - 5 :][:1].isalnum()]
    return os.path.join(folder, max(stems, key=len)) if stems else None


def pick_index(names: Sequence[str], choice: str | None, noun: str, how: str) -> int:
    """`choice` is a number from 1, or a name or part of one."""
    if choice is None:
        hits = list(range(len(names)))
    elif choice.isdecimal() and len(choice) < 9 and 0 < int(choice) <= len(names):
        hits = [int(choice) - 1]
    else:
        hits = [i for i, name in enumerate(names) if name == choice] or [i for i, n in enumerate(names) if choice in n]
    if len(hits) != 1:
        listing = "; ".join(f"{number}: {name}" for number, name in enumerate(names, 1))
        problem = f"There are {len(names)} {noun}s" if choice is None else f"{choice} does not name exactly one {noun}"
        raise InputError(f"{problem} ({listing}). {how}.")
    return hits[0]


def pick_run(runs: list[Run], choice: str | None, how: str = "Pick one with --run") -> Run:
    return runs[pick_index([run.name for run in runs], choice, "run", how)]


def siblings_of(paths: Sequence[str], run: Run) -> list[str]:
    """Files beside the opened ones that would join this run."""
    if run.measured_by_trtview or not all(map(os.path.isfile, paths)):
        return []
    folder = os.path.dirname(paths[0]) or "."
    try:
        sizes = [
            entry.stat().st_size
            for entry in os.scandir(folder)
            if entry.is_file() and not entry.name.endswith((*_ENGINE_SUFFIXES, ".onnx"))
        ]
        if len(sizes) > _MOST_SIBLINGS or sum(sizes) > _MOST_SIBLING_BYTES:
            return []
        candidates = open_paths([folder]).runs
    except (OSError, InputError):
        return []
    own = {os.path.realpath(path) for path in run.paths}
    fuller = [other for other in candidates if own & set(map(os.path.realpath, other.paths))]
    return [path for path in fuller[0].paths if os.path.realpath(path) not in own] if len(fuller) == 1 else []
