"""The change between two builds, split into kernels, gaps and copies, by kind and by module."""

from __future__ import annotations

from textual.app import ComposeResult

from trtview.analysis.compare.explanation import Explanation
from trtview.analysis.timing.phases import phase_name
from trtview.report.diff_phrases import layers_sentence, signed_text
from trtview.report.lines import Line, heading, pad, wrap
from trtview.tui.plots.bars import two_sided_bar
from trtview.tui.views.view import View
from trtview.tui.widgets.text_page import TextPage

_MOST_ROWS = 12


class RollUpsView(View):
    def __init__(self, explanation: Explanation) -> None:
        super().__init__()
        self._explanation = explanation

    def compose(self) -> ComposeResult:
        yield TextPage(self._lines)

    def status(self, width: int) -> Line:
        return [
            (" B less A: ", "dim"),
            ("faster", "good"),
            (" to the left, ", "dim"),
            ("slower", "bad"),
            (" to the right", "dim"),
        ]

    def _lines(self, width: int) -> list[Line]:
        explanation, comparison = self._explanation, self._explanation.comparison
        split = dict(zip(("kernels", "launch gaps", "copies"), explanation.split or ()))
        phases = {phase_name(name): b_ms - a_ms for name, (a_ms, b_ms) in explanation.phases.items()}
        groups = {
            "Phase by phase": phases,
            "Compute time": split,
            "By kind": explanation.by_kind,
            "By module": explanation.by_module,
        }
        largest_ms = max((abs(ms) for deltas in groups.values() for ms in deltas.values()), default=0)
        name_cells, lines = min(width // 3, 36), list[Line]()
        for reason in explanation.reasons:
            lines += wrap(f"{reason.message} {reason.advice}", min(width, 120), lead=("! ", "warn"))
        for title, deltas in groups.items():
            rows = [
                [
                    (f"  {pad(name, name_cells)} {signed_text(ms):>10} ", ""),
                    *two_sided_bar(ms / largest_ms, min(width - name_cells - 15, 81)),
                ]
                for name, ms in list(deltas.items())[:_MOST_ROWS]
                if ms
            ]
            lines += (
                [*heading(title, "" if deltas is split or deltas is phases else f"{comparison.basis} times"), *rows]
                if rows
                else []
            )
        return [*lines, [], *wrap(layers_sentence(comparison, explanation.split), min(width, 120))]
