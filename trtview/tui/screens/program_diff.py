"""One whole program against another."""

from __future__ import annotations

from trtview.analysis.compare.explanation import Explanation
from trtview.analysis.compare.programs import ProgramComparison
from trtview.report.document import Paragraph
from trtview.report.program_diff_report import ProgramDiffReport
from trtview.tui.screens.compared import ComparedScreen
from trtview.tui.screens.diff import GroupList
from trtview.tui.screens.study import page_view
from trtview.tui.screens.tabbed import ViewTab
from trtview.tui.views.changed_layers import ChangedLayersView


class ProgramDiffScreen(ComparedScreen):
    """The verdict on two programs, with their stages and engines, and the layers of the engine that changed most."""

    FILTERED_TAB = 2

    def __init__(self, programs: ProgramComparison) -> None:
        report = ProgramDiffReport(programs, top=None, gate=None)
        engine = programs.most_changed
        layers_titles = [f"Layers of {engine.b.name}", "Layers"]
        tabs = [
            ViewTab("programs", ["Programs"], lambda: page_view(report.overview())),
            ViewTab("layers", layers_titles, lambda: ChangedLayersView(GroupList(Explanation(engine))), ["diff"]),
        ]
        super().__init__(tabs, "programs", [[Paragraph(report.verdict(), "bold")]], [], report)
