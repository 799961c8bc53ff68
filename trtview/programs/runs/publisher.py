"""Numbers and names the runs of a program, and sends their messages."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trtview import __version__
from trtview.model.frames import ENGINE, Stage
from trtview.model.notice import Notice
from trtview.model.program import ProgramFacts
from trtview.programs.descriptions import Description, best_fits, own_description
from trtview.programs.inferences.engines import Engine
from trtview.programs.runs import process_report
from trtview.programs.runs.engine_run import EngineRun
from trtview.programs.runs.process import Process
from trtview.programs.runs.program_run import ProgramRun
from trtview.programs.runs.window_schedule import Tracing
from trtview.protocol import messages
from trtview.protocol.codec import Message

_MOST_RUNS = 256
_OUTRUN = "The program outruns trtview's reading, so some inferences are lost from the counts."


@dataclass(frozen=True)
class Subject:
    """The program whose runs are published, and what the user said of it."""

    command: list[str]  # as much of it as may be kept
    pid: int  # of its first process
    descriptions: Sequence[Description] = ()
    no_kernels_flag: str | None = None
    tracing: Tracing = Tracing.AS_NEEDED
    origin: str | None = None  # the time of day from which its samples count
    commit: str | None = None


class Publisher:
    """Sends what is new of each run, as its number and a message."""

    def __init__(self, subject: Subject, send: Callable[[int, Message], None]) -> None:
        self.unused_files = [description.name for description in subject.descriptions]
        self._subject = subject
        self._send = send
        self._numbers: dict[ProgramRun, int] = {}
        self._stages: dict[int, Stage] = {}  # each engine's name and label, by its run's number
        self._vacant: dict[tuple[str, ...] | None, list[int]] = {}  # numbers of ended runs, by their layers
        self._count = 0
        self._said: dict[tuple[int, str], Message] = {}  # by run and topic

    @property
    def has_runs(self) -> bool:
        return self._count > 0

    def report(
        self, process: Process, tensorrt: str | None, elapsed_ns: int, are_facts_due: bool, has_ended: bool
    ) -> None:
        """Sends the news of a process's runs. Their facts go when they are due, and with new layers or kernels."""
        for run, facts in process_report.facts_of(process, self._subject.command, elapsed_ns).items():
            is_new = run not in self._numbers
            if is_new and not self._add(run, process):
                self._leave_out(run, process)
                continue
            if is_new or are_facts_due or has_ended or run.has_messages:
                self._say_facts(run, process, facts, tensorrt, has_ended)
            news = run.take_messages()
            if isinstance(run, EngineRun):
                news += self._describe(run, process)
                news += run.take_samples(process.sight)
            for message in news:
                self._send(self._numbers[run], message)
        self._report_frames(process, has_ended)

    def vacate(self, process: Process) -> None:
        """Lets the same engines of a later process go on in the runs of one that has ended."""
        for run in process.runs:
            if run in self._numbers:
                self._vacant.setdefault(_layers_of(run), []).append(self._numbers.pop(run))

    def send_to_runs_on(self, pci_address: str, process: Process, message: Message) -> None:
        for run in process.runs:
            device = process.device_of(run)
            if run in self._numbers and device and device.pci_address == pci_address:
                self._send(self._numbers[run], message)

    def warn_of_loss(self, process: Process) -> None:
        for run in process.engine_runs.values():
            if run in self._numbers:
                self._say_once(self._numbers[run], "lost", messages.Warned(_OUTRUN))

    def count_left_out(self, process: Process) -> int:
        """Returns how many of a process's engines got no run."""
        return sum(run.has_run and run not in self._numbers for run in process.engine_runs.values())

    def end(self, notices: Sequence[Notice]) -> None:
        """Ends every run with these notices. A program with no run gets an empty one to hold them."""
        for number in range(max(self._count, 1)):
            for notice in notices:
                self._send(number, messages.Warned(notice.text, notice.kind.value))
            self._send(number, messages.Done())

    def _say_once(self, number: int, topic: str, message: Message) -> None:
        if self._said.get((number, topic)) != message:
            self._said[number, topic] = message
            self._send(number, message)

    def _add(self, run: ProgramRun, process: Process) -> bool:
        """Numbers and names a run, and returns whether there was room for it."""
        if vacant := self._vacant.get(_layers_of(run)):
            self._numbers[run] = vacant.pop(0)
        elif self._count < _MOST_RUNS:
            self._numbers[run] = self._count
            self._count += 1
        else:
            return False
        self._name(run, process)
        return True

    def _report_frames(self, process: Process, has_ended: bool) -> None:
        def stage_of(engine: Engine) -> Stage:
            number = self._numbers.get(process.engine_runs[engine], -1)
            return self._stages.get(number, Stage("another engine", ENGINE))

        frames = process.frames.take(process.sight, has_ended, stage_of)
        numbers = [self._numbers[run] for run in process.engine_runs.values() if run in self._numbers]
        if frames and numbers:
            self._send(min(numbers), frames)

    def _leave_out(self, run: ProgramRun, process: Process) -> None:
        self._say_once(0, "runs", messages.Warned(f"Only the first {_MOST_RUNS} engines are shown."))
        run.take_messages()
        if isinstance(run, EngineRun):
            run.take_samples(process.sight)

    def _say_facts(
        self, run: ProgramRun, process: Process, facts: ProgramFacts, tensorrt: str | None, has_ended: bool
    ) -> None:
        number = self._numbers[run]
        if device := process.device_of(run):
            seen = messages.ProgramSeen(facts, device.name, tensorrt, device.facts)
        else:
            seen = messages.ProgramSeen(facts, tensorrt=tensorrt)
        self._say_once(number, "facts", seen)
        subject = self._subject
        for text in process_report.warnings_of(process, run, facts, subject.no_kernels_flag == "--ranges-only"):
            self._say_once(number, text, messages.Warned(text))
        reason = process_report.why_no_kernels(process, run, subject.no_kernels_flag, subject.tracing, has_ended)
        self._say_once(number, "kernels", messages.KernelProblem(reason))

    def _name(self, run: ProgramRun, process: Process, file_name: str = "") -> None:
        """Names a run after a file that describes it, or else by its place among the engines."""
        number = self._numbers[run]
        engine_number = None
        if isinstance(run, EngineRun):
            engine_number = self._stages[number].engine if number in self._stages else len(self._stages) + 1
        if engine_number and not file_name:
            name = f"engine {engine_number}"
        else:
            name = file_name or "outside TensorRT"
            if process.pid != self._subject.pid:
                name += f" in {process.pid}"
        started = time.strftime("%Y-%m-%dT%H:%M:%S%z")
        labels = {"engine": engine_number, "pid": process.pid}
        if engine_number:
            self._stages[number] = Stage(name, ENGINE, engine_number)
        subject = self._subject
        self._send(number, messages.RunStarted(name, __version__, started, labels, subject.origin, subject.commit))

    def _describe(self, run: EngineRun, process: Process) -> list[Message]:
        """Returns the descriptions of a run whose layers have changed, and renames it after the best."""
        learned = run.take_new_layers()
        if learned is None:
            return []
        told = own_description(learned.information)
        for description in reversed(best_fits(self._subject.descriptions, learned.names)):
            self.unused_files = [name for name in self.unused_files if name != description.name]
            self._name(run, process, description.name)
            told += description.messages()
        return told


def _layers_of(run: ProgramRun) -> tuple[str, ...] | None:
    return run.engine.top_layers if isinstance(run, EngineRun) else None
