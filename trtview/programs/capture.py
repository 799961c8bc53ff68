"""Makes a profile of an Nsight Systems export, through the same events and messages as a watched program's."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from trtview.collect.aggregate.profile_builder import ProfileBuilder
from trtview.collect.retention import Retention
from trtview.model.notice import Notice
from trtview.model.profile import Profile
from trtview.model.program import NSIGHT
from trtview.model.run import Run
from trtview.model.stretch import WHOLE, Stretch
from trtview.programs.descriptions import Description
from trtview.programs.kernels_only import kernels_only
from trtview.programs.nsight import setting
from trtview.programs.nsight.database import Database, opened
from trtview.programs.nsight.decoder import Decoder, Scope
from trtview.programs.nsight.rows import NEVER_NS
from trtview.programs.nsight.shortfalls import BY_NODE
from trtview.programs.nsight.tables import Tables
from trtview.programs.runs.process import Process
from trtview.programs.runs.publisher import Publisher, Subject
from trtview.protocol.codec import Envelope, Message
from trtview.wording.quantities import counted

_MOST_PROCESSES = 4096
_TENSORRTS_DOMAINS = ("TensorRT", "myelin")
_DEFAULT_DOMAIN = 0
_WHOLE = "Nsight traced its CUDA graph whole"
_NO_KERNELS = "The capture holds none of this engine's kernels. Give nsys --trace=cuda,nvtx."


class Reading(NamedTuple):
    """What the user wants of a capture."""

    stretch: Stretch = WHOLE
    descriptions: Sequence[Description] = ()
    progress: Callable[[str], None] = lambda _text: None


class Captured(NamedTuple):
    """A capture's runs, and the names of the descriptions that fit none of them."""

    profile: Profile
    unused: list[str]


def read_capture(path: str, reading: Reading) -> Captured:
    with opened(path) as database:
        tables = Tables(database, reading.stretch)
        reader = _Reader(database, tables, reading)
        captured = reader.read()
        if captured.profile.runs:
            return captured
        return Captured(kernels_only(database, tables, reading.stretch, reader.unknown_graphs), captured.unused)


class _Traced(NamedTuple):
    """One process of the capture."""

    decoder: Decoder
    process: Process


class _Reader:
    """Hands each row to its process, and each process's messages to the profile."""

    def __init__(self, database: Database, tables: Tables, reading: Reading) -> None:
        self._database = database
        self._tables = tables
        self._reading = reading
        self._duration_ns = setting.duration_ns(database) or NEVER_NS
        self._traced: dict[int, _Traced] = {}  # by pid
        self._publisher: Publisher | None = None
        self._builder = ProfileBuilder(NSIGHT)
        self._retentions = defaultdict[int, Retention](Retention)  # by run

    @property
    def unknown_graphs(self) -> int:
        """The launches of graphs whose making was not seen, in all processes."""
        return sum(traced.decoder.shortfalls.unknown_graphs for traced in self._traced.values())

    def read(self) -> Captured:
        self._reading.progress("Sorting the capture")
        for row in self._tables.in_order():
            pid = setting.pid_in(row.thread)
            traced = self._traced.get(pid) or self._add_process(pid)
            if traced is None:
                continue
            traced.decoder.take(row)
            if traced.decoder.output.is_due:
                self._pass_on(traced, has_ended=False)
                self._reading.progress(f"Reading the capture, at {row.start_ns / 1e9:.1f} s")
        for traced in self._traced.values():
            traced.decoder.finish()
            self._pass_on(traced, has_ended=True)

        if self._publisher is None:
            return Captured(Profile(), [description.name for description in self._reading.descriptions])
        self._publisher.end([])
        profile = self._builder.snapshot()
        for run in profile.runs:
            self._say_what_it_lacks(run)
        return Captured(profile, self._publisher.unused_files)

    def _add_process(self, pid: int) -> _Traced | None:
        if len(self._traced) >= _MOST_PROCESSES:
            return None
        others = {_DEFAULT_DOMAIN}
        for domain in self._tables.domains:
            if domain.pid == pid and not domain.name.startswith(_TENSORRTS_DOMAINS):
                others.add(domain.id)
        default_streams = setting.default_streams(self._database, pid)
        tables = self._tables
        scope = Scope(tables.from_ns, tables.to_ns, self._duration_ns, others, default_streams, tables.has_orders)
        process = Process(pid, started_ns=0, is_traced_throughout=True)
        self._traced[pid] = _Traced(Decoder(scope), process)
        return self._traced[pid]

    def _pass_on(self, traced: _Traced, has_ended: bool) -> None:
        decoder, process = traced
        process.take(decoder.output.take())
        if has_ended:
            process.finish()
        if not process.runs:
            return
        for engine in process.engine_runs:
            if engine.device is not None and engine.device not in process.devices:
                process.devices[engine.device] = setting.device(self._database, engine.device)
        if self._publisher is None:
            command = setting.command_names(self._database, process.pid)
            origin = setting.time_of_day(self._database)
            subject = Subject(command, process.pid, self._reading.descriptions, origin=origin)
            self._publisher = Publisher(subject, self._send)
        self._publisher.report(process, tensorrt=None, elapsed_ns=1, are_facts_due=False, has_ended=has_ended)

    def _send(self, number: int, message: Message) -> None:
        for kept in self._retentions[number].filter(message):
            self._builder.apply(Envelope(kept, run=number))

    def _say_what_it_lacks(self, run: Run) -> None:
        assert run.program
        shortfalls = self._traced[run.program.pid].decoder.shortfalls
        has_whole_graphs = bool(shortfalls.whole_graphs and run.program.graph_share)
        run.program = dataclasses.replace(
            run.program, window_share=None, captured_by=NSIGHT, has_whole_graphs=has_whole_graphs
        )
        run.trace_problem = f"{_WHOLE}. {BY_NODE}" if has_whole_graphs else _NO_KERNELS
        texts = shortfalls.texts()
        if has_whole_graphs and run.trace:
            plain = counted(run.trace.inferences, "inference")
            texts.insert(0, f"{_WHOLE}, so the layers' times are from {plain} without it. {BY_NODE}")
        run.notices = [*run.notices, *map(Notice, texts)]
