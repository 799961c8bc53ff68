"""B against A."""

from __future__ import annotations

from typing import NamedTuple

from trtview.analysis.compare.comparison import Comparison, Group
from trtview.analysis.compare.explanation import Explanation
from trtview.report import diff_phrases
from trtview.report.diff_report import DiffReport
from trtview.report.document import Block, Paragraph, Styled
from trtview.report.layer_tree.short_names import compact, fitted_apart
from trtview.report.layout import lay_out
from trtview.report.lines import Line, pad, wrap
from trtview.report.plain_words import plain_format
from trtview.tui.plots.bars import two_sided_bar
from trtview.tui.screens.compared import ComparedScreen
from trtview.tui.screens.tabbed import ViewTab
from trtview.tui.views.changed_layers import MOST_NAMES, ChangedLayersView, ChangeList
from trtview.tui.views.distributions import DistributionsView
from trtview.tui.views.roll_ups import RollUpsView

_MATCH_TEXT = {
    "ops": "matched by shared ONNX operations",
    "name": "matched by name",
    "shapes": "matched by type and shapes",
    "position": "matched by type and position",
    "none": "on one side only",
}
_SIDES_SHOWN_FROM_WIDTH = 90
_FACT_TITLE_WIDTH = 12


class _Fact(NamedTuple):
    """A line of a group's detail."""

    title: str
    text: str


class GroupList(ChangeList[Group]):
    """The groups of layers that were matched between A and B."""

    def __init__(self, explanation: Explanation) -> None:
        self._explanation = explanation
        self._comparison = explanation.comparison
        super().__init__(
            self._comparison.groups,
            {
                "largest change first": lambda group: -abs(group.delta_ms or 0),
                "largest slowdown first": lambda group: -(group.delta_ms or 0),
                "in execution order": lambda group: (group.match.b or group.match.a)[0],
            },
        )

    def _layer_facts(self, group: Group) -> list[_Fact]:
        in_a = [_Fact("layer A", self._comparison.a.layers[row].name) for row in group.match.a]
        in_b = [_Fact("layer B", self._comparison.b.layers[row].name) for row in group.match.b]
        return in_a + in_b

    def names(self, item: Group) -> list[str]:
        return [fact.text for fact in self._layer_facts(item)]

    def changes(self, item: Group) -> str:
        words = diff_phrases.change_names(self._comparison, item)
        return ", ".join(sorted(words, key=diff_phrases.rank_of_change)) or diff_phrases.UNCHANGED

    def table(self, positions: range, width: int) -> list[Line]:
        comparison = self._comparison
        unit = diff_phrases.diff_unit(comparison)
        largest_ms = abs(comparison.groups[0].delta_ms or 0) or 1

        def sides(a: str, b: str) -> str:
            return f" {a:>7} {b:>7}" if width >= _SIDES_SHOWN_FROM_WIDTH else ""

        side_titles = sides("A", "B")
        bar_width = width // 12 | 1  # odd, so that it has a middle
        changes_width = min(width // 4, 36)
        name_width = width - len(side_titles) - bar_width - changes_width - 12
        name_title = pad(f"layer, {self.order}", name_width)
        delta_title = f"delta {unit.name}"
        lines: list[Line] = [[(f" {name_title}{side_titles} {delta_title:>8} {'':{bar_width}} changes", "dim")]]

        groups = [self.items[position] for position in positions]
        titles = [compact(diff_phrases.group_title(comparison, group)) for group in groups]
        for group, name in zip(groups, fitted_apart(titles, [name_width] * len(groups))):
            delta, a, b = diff_phrases.group_figures(group, unit)
            delta_ms = group.delta_ms or 0
            delta_style = "bad" if delta_ms > 0 else "good"
            changes_style = "warn" if diff_phrases.change_names(comparison, group) else "dim"
            lines.append(
                [
                    (f" {pad(name, name_width)}", ""),
                    (sides(a, b), "dim"),
                    (f" {delta:>8} ", delta_style),
                    *two_sided_bar(delta_ms / largest_ms, bar_width),
                    (f" {self.changes(group)}", changes_style),
                ]
            )
        return lines

    def _facts(self, group: Group | None, is_whole_page: bool) -> list[_Fact]:
        if not group:
            return []
        facts = []
        details = diff_phrases.change_details(self._comparison, group)
        for kind, in_a, in_b in sorted(details, key=lambda detail: diff_phrases.rank_of_change(detail.kind)):
            if not is_whole_page and kind in ("precision", "format"):
                facts.append(_Fact(kind, f"{plain_format(in_a)} became {plain_format(in_b)}"))
            else:
                facts += [_Fact(f"{kind} A", in_a), _Fact(f"{kind} B", in_b)]
        facts += self._layer_facts(group)[:MOST_NAMES]
        facts.append(_Fact("changes", f"{self.changes(group)}; {_MATCH_TEXT[group.match.matched_by]}"))
        return facts

    def brief_detail(self, item: Group | None, width: int) -> list[Line]:
        facts = self._facts(item, is_whole_page=False)
        texts = fitted_apart([fact.text for fact in facts], [width - _FACT_TITLE_WIDTH] * len(facts))
        return [[(fact.title.ljust(_FACT_TITLE_WIDTH), "dim"), (text, "")] for fact, text in zip(facts, texts)]

    def whole_detail(self, item: Group | None, width: int) -> list[Line]:
        lines = []
        for fact in self._facts(item, is_whole_page=True):
            lines += wrap(fact.text, width, lead=(fact.title.ljust(_FACT_TITLE_WIDTH), "dim"))
        _verdict, *rest = diff_phrases.summary_blocks(self._explanation)  # which stands above the tabs
        return [*lines, [], *lay_out(rest, width)]


class DiffScreen(ComparedScreen):
    """The verdict on two builds, with their layers, the reasons and their latencies."""

    def __init__(self, comparison: Comparison) -> None:
        explanation = Explanation(comparison)
        sides = {f"{letter}  {runs[0].name}": runs for letter, runs in zip("AB", comparison.sides)}
        tabs = [
            ViewTab("layers", ["Layers"], lambda: ChangedLayersView(GroupList(explanation)), ["diff"]),
            ViewTab("roll-ups", ["Why, by kind and module", "Why"], lambda: RollUpsView(explanation)),
            ViewTab("latency", ["Latency"], lambda: DistributionsView(sides, comparison.judgement.metric)),
        ]
        first = "layers" if comparison.groups else "latency"
        super().__init__(tabs, first, _verdicts(explanation), _first_warning(comparison), DiffReport(comparison))


def _verdicts(explanation: Explanation) -> list[list[Block]]:
    """Returns the summary, and two shorter forms of it that only name the first reason."""
    whole = diff_phrases.summary_blocks(explanation, most_warnings=0)
    pointer: list[Block] = []
    if explanation.reasons:
        pointer.append(Paragraph(f"{explanation.reasons[0].title}. Press 2 for why.", lead=Styled("! ", "warn")))
    return [whole, whole[:3] + pointer, whole[:1] + pointer]


def _first_warning(comparison: Comparison) -> Line:
    if not comparison.warnings:
        return []
    lead = (" Not comparable: ", "bad") if comparison.obstacles else (" Warning: ", "warn")
    return [lead, (comparison.warnings[0], "")]
