"""The views of a program that is running, and the way to stop it."""

from __future__ import annotations

import signal

from trtview.collect.application.session import ProgramSession
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.lines import Line
from trtview.tui.screens.choice import ChoiceScreen
from trtview.tui.screens.live import LiveScreen
from trtview.tui.screens.tabbed import ViewTab
from trtview.tui.views.output import OutputView


class ProgramScreen(LiveScreen):
    def __init__(self, options: TreeOptions, session: ProgramSession) -> None:
        self._program = session.program
        self._is_quitting = False
        super().__init__(options, session)

    @property
    def is_loading(self) -> bool:
        return False

    @property
    def shows_a_program(self) -> bool:
        return True

    def make_tabs(self) -> list[ViewTab]:
        output, name = self._program.output, self._program.command[0]
        assert output
        return [
            *super().make_tabs(),
            ViewTab("output", ["Output", "Output", "Out"], lambda: OutputView(output, name), ["output"]),
        ]

    def tick(self) -> None:
        super().tick()
        if self._is_quitting and self.feed.has_ended:
            self.app.exit()

    def status(self, width: int) -> Line:
        if self._is_quitting:
            return [(" Waiting for the program to end. q offers to kill it.", "warn")]
        if self.feed.has_ended and self.tab_name in ("program", "output"):
            return [(f" The program {self._program.ending}.", "bad" if self._program.status else "dim")]
        return super().status(width)

    def before_hangup(self) -> None:
        self._program.send_signal(signal.SIGHUP)  # as it would get without us
        super().before_hangup()

    async def may_quit(self) -> bool:
        if self._program.status is not None:
            return True
        if not isinstance(self.app.screen, ChoiceScreen):
            choices = {"y": "interrupt it, as Ctrl+C would, and quit", "n": "stay"}
            choices |= {"k": "kill it", "l": "quit, and leave it running"} if self._is_quitting else {}
            await self.app.push_screen(ChoiceScreen("The program is still running", choices, self._answered))
        return False

    def _answered(self, key: str) -> None:
        if key == "l":
            self.app.exit()
        elif key != "n":
            self._is_quitting = True
            self._program.send_signal(signal.SIGINT if key == "y" else signal.SIGKILL)
