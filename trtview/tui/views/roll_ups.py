"""The change between two builds, split into kernels, gaps and copies, by kind and by module."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from textual.app import ComposeResult

from trtview.analysis.compare.explanation import Explanation
from trtview.analysis.timing.phases import phase_name
from trtview.report.diff_phrases import layers_sentence
from trtview.report.lines import Line, heading, pad, wrap
from trtview.tui.plots.bars import two_sided_bar
from trtview.tui.units import unit_of
from trtview.tui.views.view import View
from trtview.tui.widgets.text_page import TextPage

_MOST_ROWS = 12
_LEAST_SHOWN_SHARE = 0.005  # of the largest change, below which a figure in its unit reads as zero
_WIDEST_TEXT = 120


class _RollUp(NamedTuple):
    """One way to split the change: B less A, by the name of each part."""

    title: str
    deltas_ms: Mapping[str, float]
    note: str = ""

    @property
    def largest_ms(self) -> float:
        return max(map(abs, self.deltas_ms.values()), default=0)


def _roll_ups(explanation: Explanation) -> list[_RollUp]:
    phases = {phase_name(name): b_ms - a_ms for name, (a_ms, b_ms) in explanation.phases.items()}
    split = dict(zip(("kernels", "launch gaps", "copies"), explanation.split or ()))
    basis = f"{explanation.comparison.basis} times"
    return [
        _RollUp("By phase", phases),
        _RollUp("Compute time", split),
        _RollUp("By kind", explanation.by_kind, basis),
        _RollUp("By module", explanation.by_module, basis),
    ]


def _bars(roll_up: _RollUp, largest_ms: float, width: int) -> list[Line]:
    name_width = min(width // 3, 36)
    bar_width = min(width - name_width - 15, 81)
    unit = unit_of(largest_ms)
    lines = []
    for name, ms in islice(roll_up.deltas_ms.items(), _MOST_ROWS):
        if abs(ms) >= _LEAST_SHOWN_SHARE * largest_ms > 0:
            text = f"  {pad(name, name_width)} {unit.signed_text(ms):>10} "
            lines.append([(text, ""), *two_sided_bar(ms / largest_ms, bar_width)])
    return lines


class RollUpsView(View):
    """A page of the reasons for a change, and of its parts as bars on one scale."""

    def __init__(self, explanation: Explanation) -> None:
        super().__init__()
        self._explanation = explanation

    def compose(self) -> ComposeResult:
        yield TextPage(self._lines)

    def status(self, width: int) -> Line:
        return [
            (" B minus A: ", "dim"),
            ("faster", "good"),
            (" to the left, ", "dim"),
            ("slower", "bad"),
            (" to the right", "dim"),
        ]

    def _lines(self, width: int) -> list[Line]:
        explanation = self._explanation
        text_width = min(width, _WIDEST_TEXT)
        lines: list[Line] = []
        for reason in explanation.reasons:
            lines += wrap(f"{reason.message} {reason.advice}", text_width, lead=("! ", "warn"))
        roll_ups = _roll_ups(explanation)
        largest_ms = max(roll_up.largest_ms for roll_up in roll_ups)
        for roll_up in roll_ups:
            if bars := _bars(roll_up, largest_ms, width):
                lines += [*heading(roll_up.title, roll_up.note), *bars]
        return [*lines, [], *wrap(layers_sentence(explanation.comparison, explanation.split), text_width)]
