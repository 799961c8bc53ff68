"""Reads the rings of a program's processes, asks them for windows, and publishes their runs."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from trtview.model.notice import Notice, NoticeKind
from trtview.model.time_of_day import origin_text
from trtview.programs.descriptions import Description, unused_notice
from trtview.programs.events import HostReading
from trtview.programs.launch.process_table import has_cuda_driver, tensorrt_version
from trtview.programs.rings.channel import Channel
from trtview.programs.rings.decoder import Decoder
from trtview.programs.rings.ring import BrokenRingError, Ring
from trtview.programs.runs.process import Process
from trtview.programs.runs.publisher import Publisher, Subject
from trtview.programs.runs.window_schedule import Tracing
from trtview.programs.telemetry import GpuWatchers
from trtview.programs.unseen import Unseen
from trtview.protocol.codec import Envelope, Message
from trtview.worker.host_counters import HostWatch

POLL_S = 0.01
_SAMPLES_EVERY_NS = 200_000_000
_FACTS_EVERY_NS = 1_000_000_000
_MOST_THREADS_READ = 32


@dataclass
class Watching:
    """How the user wants a program watched."""

    descriptions: Sequence[Description] = ()
    tracing: Tracing = Tracing.AS_NEEDED
    no_kernels_flag: str | None = None  # the option that turned tracing off
    has_telemetry: bool = True
    keeps_arguments: bool = False
    commit: str | None = None


@dataclass(eq=False)
class _Watched:
    """A process whose ring is being read."""

    ring: Ring
    process: Process
    host: HostWatch
    decoder: Decoder = field(default_factory=Decoder)
    tensorrt: str | None = None  # its version


@dataclass(frozen=True)
class _Round:
    """One pass over the rings."""

    now_ns: int
    is_last: bool
    are_samples_due: bool
    are_facts_due: bool


class Watcher:
    """Making one opens the channel and starts the clock. `watch` then runs on a thread of its own."""

    def __init__(self, watching: Watching, forward: Callable[[Envelope], None], reuses_runs: bool = False) -> None:
        """With `reuses_runs`, a worker that restarts goes on in the runs of the one before."""
        self.channel = Channel()
        self.started_ns = time.monotonic_ns()
        self.on_new_process: Callable[[Process], None] = lambda _process: None
        self.on_ended_process: Callable[[Process], None] = lambda _process: None
        self._origin = origin_text()
        self._watching = watching
        self._forward = forward
        self._reuses_runs = reuses_runs
        self._watched: list[_Watched] = []
        self._abandoned_rings: list[Ring] = []  # not read, though their processes may still write
        self._unseen = Unseen()
        self._gpus = GpuWatchers(self.started_ns)
        self._failure: Notice | None = None

    @property
    def process_count(self) -> int:
        return len(self._watched)

    def watch(self, command: list[str], pid: int, is_over: Callable[[], bool], chore: Callable[[], None]) -> None:
        """Reads until it is over, and does the chore a few times a second. The channel is closed afterwards."""
        watching = self._watching
        subject = Subject(
            command,
            pid,
            watching.descriptions,
            watching.no_kernels_flag,
            watching.tracing,
            self._origin,
            watching.commit,
        )
        self._publisher = Publisher(subject, self._publish)
        try:
            for this_round in _rounds(is_over):
                self._read_rings(this_round)
                if this_round.are_samples_due and not this_round.is_last:
                    chore()
                    self._pass_on_telemetry()
        except Exception as error:  # the program must go on, and what was seen must be kept
            text = f"Watching stopped early, on an internal error: {type(error).__name__}: {error}."
            self._failure = Notice(text, NoticeKind.CUT_SHORT)
        self._unseen.count_processes(self.channel.unseen)
        self.channel.close()
        self._gpus.close()

    def end(self, notices: Sequence[Notice], if_nothing_seen: str) -> None:
        """Ends every run, with these notices among its own."""
        said = [self._failure] if self._failure else []
        if not self._publisher.has_runs and not self._unseen.texts():
            said.insert(0, Notice(if_nothing_seen))
        said += notices
        said += map(unused_notice, self._publisher.unused_files)
        said += map(Notice, self._unseen.texts())
        self._publisher.end(said)

    def _publish(self, number: int, message: Message) -> None:
        at_s = (time.monotonic_ns() - self.started_ns) / 1e9
        self._forward(Envelope(message, at_s, number))

    def _read_rings(self, this_round: _Round) -> None:
        for ring in self.channel.take_claimed():
            pid = ring.find_pid()
            self._watched.append(_Watched(ring, Process(pid, self.started_ns), HostWatch(pid)))
            self.on_new_process(self._watched[-1].process)
        for watched in list(self._watched):
            self._follow(watched, this_round)
        for ring in list(self._abandoned_rings):
            if not ring.is_in_use and not this_round.is_last:
                self._abandoned_rings.remove(ring)
                self.channel.give_back(ring)

    def _follow(self, watched: _Watched, this_round: _Round) -> None:
        # This is asked before reading, so that the last records of a process are not missed.
        has_ended = this_round.is_last or not watched.ring.is_in_use
        try:
            self._read(watched, this_round.now_ns)
        except BrokenRingError:
            has_ended = True

        if has_ended:
            watched.process.finish()
            self._report(watched, this_round, has_ended=True)
            self._stop_reading(watched)
            return
        if this_round.are_samples_due:
            watched.process.finish_quiet(this_round.now_ns)
            self._report(watched, this_round, has_ended=False)
        if this_round.are_facts_due:
            watched.host.look_again()
            if watched.ring.lost:
                self._publisher.warn_of_loss(watched.process)

    def _read(self, watched: _Watched, now_ns: int) -> None:
        process = watched.process
        had_engines = bool(process.engine_runs)
        records = watched.ring.take()
        # The counters are read after the records are taken, so that they cover every stall among those.
        process.take([_host_reading(watched), *watched.decoder.decode(records)])
        if process.engine_runs and not had_engines:
            watched.tensorrt = tensorrt_version(process.pid)
            process.has_driver = has_cuda_driver(process.pid)
        if request := process.next_window(now_ns, self._watching.tracing):
            watched.ring.request_window(*request)

    def _report(self, watched: _Watched, this_round: _Round, has_ended: bool) -> None:
        self._publisher.report(
            watched.process,
            watched.tensorrt,
            elapsed_ns=this_round.now_ns - self.started_ns,
            are_facts_due=this_round.are_facts_due,
            has_ended=has_ended,
        )

    def _stop_reading(self, watched: _Watched) -> None:
        self._watched.remove(watched)
        self._abandoned_rings.append(watched.ring)
        self._unseen.count_records(watched.ring.lost)
        self._unseen.count_engines(self._publisher.count_left_out(watched.process))
        self.on_ended_process(watched.process)
        if self._reuses_runs:
            self._publisher.vacate(watched.process)

    def _pass_on_telemetry(self) -> None:
        if not self._watching.has_telemetry:
            return
        for watched in self._watched:
            for device in filter(None, watched.process.devices.values()):
                self._gpus.watch(device.pci_address)
        for pci_address, readings in self._gpus.readings():
            for watched in self._watched:
                self._publisher.send_to_runs_on(pci_address, watched.process, readings)


def _rounds(is_over: Callable[[], bool]) -> Iterator[_Round]:
    """Yields a round after each short sleep, and a last one when it is over."""
    samples_at_ns = 0
    facts_at_ns = 0
    while not is_over():
        now_ns = time.monotonic_ns()
        are_samples_due = now_ns > samples_at_ns
        are_facts_due = now_ns > facts_at_ns
        if are_samples_due:
            samples_at_ns = now_ns + _SAMPLES_EVERY_NS
        if are_facts_due:
            facts_at_ns = now_ns + _FACTS_EVERY_NS
        yield _Round(now_ns, is_last=False, are_samples_due=are_samples_due, are_facts_due=are_facts_due)
        time.sleep(POLL_S)
    yield _Round(time.monotonic_ns(), is_last=True, are_samples_due=True, are_facts_due=True)


def _host_reading(watched: _Watched) -> HostReading:
    host = watched.host
    at_ns = time.monotonic_ns()
    runnable_ns = {}
    for thread in islice(watched.process.builder.delays.stalled_threads, _MOST_THREADS_READ):
        if (waited_ns := host.runnable_ns(thread)) is not None:
            runnable_ns[thread] = waited_ns
    return HostReading(at_ns, host.throttled_ns(), runnable_ns, host.has_stolen_time)
