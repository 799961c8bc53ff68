"""A program with the library in it, seen from the viewer: starts it, and watches it to its end."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator

from trtview.collect.feed import Status
from trtview.collect.recorder import Recorder
from trtview.collect.threaded_feed import ThreadedFeed
from trtview.model.command_names import names_in
from trtview.model.notice import Notice, NoticeKind
from trtview.programs.launch.child_failures import ChildFailures
from trtview.programs.launch.program import Program
from trtview.programs.runs.process import Process
from trtview.programs.watcher import POLL_S, Watcher, Watching

NEVER_CALLED = (
    "No TensorRT inference was seen in the program or its children. An engine built with profiling verbosity none "
    "shows none, and nor does a program that runs in another container or IPC namespace, as another user or with a "
    "cleared environment."
)


class ProgramSession(ThreadedFeed):
    """The feed of a program's runs. Making one starts the program."""

    def __init__(self, program: Program, watching: Watching, recorder: Recorder | None = None) -> None:
        super().__init__(program.name, recorder)
        self.program = program
        self.status = Status()
        self._children = ChildFailures(program)
        self._is_stopping = False
        self._command = program.command if watching.keeps_arguments else names_in(program.command)
        self._watcher = Watcher(watching, self._forward)
        self._watcher.on_new_process = lambda process: self._children.watch(process.pid)
        self._watcher.on_ended_process = self._note_end_of
        program.start(self._watcher.channel.variables)
        self._reader = threading.Thread(target=self._read_program, daemon=True)
        self._reader.start()

    def close(self, keep_autosave: bool = False) -> None:
        """Stops watching. A program that still runs is left to."""
        self._is_stopping = True
        self._close_after(self._reader, keep_autosave)

    def _is_over(self) -> bool:
        return self.program.is_over or self._is_stopping

    def _read_program(self) -> None:
        self._watcher.watch(self._command, self.program.pid, self._is_over, chore=self._children.check)
        while not self._is_over():
            time.sleep(POLL_S)
        self._children.check()
        self._children.close()
        self._watcher.end(list(self._closing_notices()), if_nothing_seen=NEVER_CALLED)

    def _note_end_of(self, process: Process) -> None:
        if process.engine_runs:
            self._children.note_engine_in(process.pid)

    def _closing_notices(self) -> Iterator[Notice]:
        ending = self.program.ending
        if ending and ending.is_a_failure:
            yield Notice(f"The program {ending.text}.", NoticeKind.FAILED)
        if not ending and self.program.have_all_ended:
            yield Notice("trtview lost track of the program before its end.", NoticeKind.CUT_SHORT)
        if failure := self._children.text():
            yield Notice(failure, NoticeKind.FAILED)
