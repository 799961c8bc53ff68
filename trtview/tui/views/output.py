"""What the program has written."""

from __future__ import annotations

import os
import re
import shutil
from typing import IO, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from trtview.collect.recorder import dated_name
from trtview.report.lines import Line, wrap
from trtview.tui.keys import bindings_of
from trtview.tui.views.view import View
from trtview.tui.widgets.text_page import TextPage
from trtview.wording.escaping import printable
from trtview.wording.quantities import bytes_text

_SHOWN_BYTES = 64 << 10
_COLOUR_OR_ERASE = re.compile(r"\x1b\[[0-9;:]*[mK]")


class FollowingPage(TextPage):
    """It stays at its end while that is in view."""

    def redraw_extent(self) -> None:
        was_at_the_end = self.scroll_offset.y >= self.max_scroll_y
        super().redraw_extent()
        if was_at_the_end and self.scroll_offset.y < self.max_scroll_y:
            self.action_bottom()


class OutputView(View):
    BINDINGS: ClassVar[list[BindingType]] = bindings_of("output")

    def __init__(self, file: IO[bytes], program_name: str) -> None:
        super().__init__()
        self._file, self._program_name = file, program_name

    def compose(self) -> ComposeResult:
        yield FollowingPage(self._lines, self._size_bytes)

    def _size_bytes(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    def _lines(self, width: int) -> list[Line]:
        tail = os.pread(self._file.fileno(), _SHOWN_BYTES, max(self._size_bytes() - _SHOWN_BYTES, 0))
        if not tail:
            return wrap(
                "The program has written nothing yet. One in C or C++ may hold its output back until it ends.", width
            )
        # A progress bar rewrites its line.
        rows = _COLOUR_OR_ERASE.sub("", tail.decode(errors="replace")).rstrip("\n").split("\n")
        texts = (printable(row.rstrip("\r").rpartition("\r")[2].expandtabs()) for row in rows)
        return [[(text[at : at + width], "")] for text in texts for at in range(0, len(text) or 1, width)]

    def status(self, width: int) -> Line:
        size = self._size_bytes()
        return [(f" The last {bytes_text(_SHOWN_BYTES)} of {bytes_text(size)}. S saves all.", "dim")] * (
            size > _SHOWN_BYTES
        )

    def action_save_output(self) -> None:
        path = dated_name(self._program_name).removesuffix(".trtview") + ".log"
        try:
            with open(f"/proc/self/fd/{self._file.fileno()}", "rb") as source, open(path, "xb") as target:
                shutil.copyfileobj(source, target)
        except OSError as error:
            self.notify(f"{path} cannot be written: {error.strerror}.", severity="error", markup=False)
        else:
            self.notify(f"Saved to {path}", markup=False)
