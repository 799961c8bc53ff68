"""B against A."""

from __future__ import annotations

from trtview.analysis.compare.comparison import Comparison, Group
from trtview.analysis.compare.explanation import Explanation
from trtview.report import diff_phrases
from trtview.report.diff_report import DiffReport
from trtview.report.document import Paragraph, Styled
from trtview.report.layer_tree.short_names import compact, fitted_apart
from trtview.report.layout import lay_out
from trtview.report.lines import Line, pad, wrap
from trtview.report.plain_words import plain_format
from trtview.tui.plots.bars import two_sided_bar
from trtview.tui.screens.compared import ComparedScreen
from trtview.tui.screens.tabbed import ViewTab
from trtview.tui.views.changed_layers import ChangedLayersView, ChangeList
from trtview.tui.views.distributions import DistributionsView
from trtview.tui.views.roll_ups import RollUpsView

_MATCH_TEXT = {
    "ops": "matched by shared ONNX operations",
    "name": "matched by name",
    "shapes": "matched by type and shapes",
    "position": "matched by type and position",
    "none": "on one side only",
}
_MOST_NAMES = 200


class GroupList(ChangeList[Group]):
    def __init__(self, explanation: Explanation) -> None:
        self._explanation, self._comparison = explanation, explanation.comparison
        super().__init__(
            self._comparison.groups,
            {
                "size of delta": lambda group: -abs(group.delta_ms or 0),
                "slowdown": lambda group: -(group.delta_ms or 0),
                "execution order": lambda group: (group.match.b or group.match.a)[0],
            },
        )

    def _names_by_side(self, group: Group) -> list[tuple[str, str]]:
        sides = (("A", self._comparison.a, group.match.a), ("B", self._comparison.b, group.match.b))
        return [(side, run.layers[row].name) for side, run, rows in sides for row in rows]

    def names(self, item: Group) -> list[str]:
        return [name for _, name in self._names_by_side(item)]

    def changes(self, item: Group) -> str:
        words = diff_phrases.change_words(self._comparison, item).split(", ")
        return ", ".join(sorted(words, key=diff_phrases.rank_of_change))

    def table(self, positions: range, width: int) -> list[Line]:
        comparison, groups = self._comparison, [self.items[position] for position in positions]
        unit, largest_ms = diff_phrases.diff_unit(comparison), abs(comparison.groups[0].delta_ms or 0) or 1
        bar_cells, words_cells, has_sides = width // 7 | 1, min(width // 4 - 1, 30), width >= 90
        name_cells = width - bar_cells - words_cells - 12 - 16 * has_sides
        names = fitted_apart(
            [compact(diff_phrases.group_title(comparison, each)) for each in groups], [name_cells] * len(groups)
        )
        sides = f" {'A':>7} {'B':>7}" * has_sides
        titles = (
            f" {pad(f'layer, by {self.order}', name_cells)}{sides} {'delta ' + unit.name:>8} {'':{bar_cells}} changes"
        )
        lines: list[Line] = [[(titles, "dim")]]
        for group, name in zip(groups, names):
            (delta, a, b), words = diff_phrases.group_figures(group, unit), self.changes(group)
            lines.append(
                [
                    (f" {pad(name, name_cells)}", ""),
                    (f" {a:>7} {b:>7}" * has_sides, "dim"),
                    (f" {delta:>8} ", "bad" if (group.delta_ms or 0) > 0 else "good"),
                    *two_sided_bar((group.delta_ms or 0) / largest_ms, bar_cells),
                    (f" {words}", "dim" if words == "unchanged" else "warn"),
                ]
            )
        return lines

    def detail_lines(self, item: Group | None, width: int, is_whole_page: bool) -> list[Line]:
        facts = []
        if item:
            details = diff_phrases.change_details(self._comparison, item)
            for kind, *texts in sorted(details, key=lambda detail: diff_phrases.rank_of_change(detail[0])):
                if not is_whole_page and kind in ("precision", "format"):
                    facts.append((kind, " became ".join(map(plain_format, texts))))
                else:
                    facts += [(f"{kind} {side}", text) for side, text in zip("AB", texts)]
            facts += [(f"layer {side}", name) for side, name in self._names_by_side(item)[:_MOST_NAMES]]
            facts.append(("changes", f"{self.changes(item)}; {_MATCH_TEXT[item.match.matched_by]}"))
        if not is_whole_page:
            texts = fitted_apart([text for _, text in facts], [width - 12] * len(facts))
            return [[(f"{title:<12}", "dim"), (text, "")] for (title, _), text in zip(facts, texts)]
        lines = [line for title, text in facts for line in wrap(text, width, lead=(f"{title:<12}", "dim"))]
        return [*lines, [], *lay_out(diff_phrases.summary_blocks(self._explanation), width)]


class DiffScreen(ComparedScreen):
    def __init__(self, comparison: Comparison) -> None:
        explanation = Explanation(comparison)
        sides = {f"{letter}  {runs[0].name}": runs for letter, runs in zip("AB", comparison.sides)}
        tabs = [
            ViewTab("layers", ["Layers"], lambda: ChangedLayersView(GroupList(explanation)), ["diff"]),
            ViewTab("roll-ups", ["Why, by kind and module", "Why"], lambda: RollUpsView(explanation)),
            ViewTab("latency", ["Latency"], lambda: DistributionsView(sides, comparison.judgement.metric)),
        ]
        lead = (" Not comparable: ", "bad") if comparison.obstacles else (" Warning: ", "warn")
        warning = [span for text in comparison.warnings[:1] for span in (lead, (text, ""))]
        whole = diff_phrases.summary_blocks(explanation, most_warnings=0)
        titles = [
            Paragraph(f"{each.title}. Press 2 for why.", lead=Styled("! ", "warn")) for each in explanation.reasons
        ]
        verdicts = [whole, [*whole[:3], *titles[:1]], [*whole[:1], *titles[:1]]]
        super().__init__(tabs, "layers" if comparison.groups else "latency", verdicts, warning, DiffReport(comparison))
