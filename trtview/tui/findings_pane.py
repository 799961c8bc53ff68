"""The findings, ranked by the time at stake."""

from __future__ import annotations

from trtview.analysis.findings.rule import Finding
from trtview.report.layout import lay_out
from trtview.report.lines import Line, wrap
from trtview.report.sections.findings import advice_of
from trtview.tui.pane import Cursor, Pane, highlighted
from trtview.tui.scene import Scene


class FindingsPane(Pane):
    title = "Findings"
    footer_actions = ("open",)

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._cursor = Cursor()

    @property
    def selected(self) -> Finding | None:
        findings = self._scene.findings
        return findings[min(self._cursor.position, len(findings) - 1)] if findings else None

    def act(self, action: str) -> bool:
        return self._cursor.move(action, len(self._scene.findings))

    def draw(self, width: int, height: int) -> list[Line]:
        findings, selected = self._scene.findings, self.selected
        if selected is None:
            return [[], *wrap("Nothing stands out in what this run holds.", width - 1, lead=(" ", ""))]
        lines: list[Line] = []
        top = 0
        for finding in findings:
            title, *rest = (
                [(" ", ""), *line] for line in lay_out([advice_of(self._scene.analysis.run, finding)], width - 2)
            )
            if finding is selected:
                top = min(len(lines), max(0, len(lines) + len(rest) + 2 - height))
            lines += [highlighted(title, width) if finding is selected else title, *rest, []]
        shown = lines[top : top + height]
        return [*shown[:-1], [(" ▼ more", "dim")]] if top + height < len(lines) - 1 else shown
