"""Several builds of one model."""

from __future__ import annotations

from collections.abc import Sequence

from trtview.analysis.compare.spread import Spread, VaryingLayer
from trtview.report import diff_phrases
from trtview.report.document import Paragraph, warnings_of
from trtview.report.layer_tree.short_names import compact, fitted_apart
from trtview.report.layout import lay_out
from trtview.report.lines import Line, heading, pad, wrap
from trtview.report.spread_report import SpreadReport, members_table, numbered_sides, spread_sentence
from trtview.tui.plots.bars import plain_bar
from trtview.tui.screens.compared import ComparedScreen
from trtview.tui.screens.tabbed import ViewTab
from trtview.tui.units import unit_of
from trtview.tui.views.changed_layers import MOST_NAMES, ChangedLayersView, ChangeList
from trtview.tui.views.distributions import DistributionsView

_ENDS_SHOWN_FROM_WIDTH = 100


class VaryingList(ChangeList[VaryingLayer]):
    """The layers, with how far their times differ between the builds."""

    def __init__(self, spread: Spread) -> None:
        super().__init__(spread.layers, {"range": lambda layer: -layer.range_ms, "time": lambda layer: -max(layer.ms)})
        self._spread = spread

    def names(self, item: VaryingLayer) -> list[str]:
        return item.names

    def changes(self, item: VaryingLayer) -> str:
        return ", ".join(sorted(item.changes, key=diff_phrases.rank_of_change))

    def table(self, positions: range, width: int) -> list[Line]:
        def ends(least: str, most: str) -> str:
            return f" {least:>9} {most:>9}" if width >= _ENDS_SHOWN_FROM_WIDTH else ""

        end_titles = ends("fastest", "slowest")
        bar_width = width // 12
        changes_width = min(width // 4, 30)
        name_width = width - len(end_titles) - bar_width - changes_width - 13
        name_title = pad(f"layer, by {self.order}", name_width)
        lines: list[Line] = [[(f" {name_title}{end_titles} {'range':>9} {'':{bar_width}} changes", "dim")]]

        largest_ms = self._spread.layers[0].range_ms or 1
        unit = unit_of(largest_ms)
        layers = [self.items[position] for position in positions]
        names = fitted_apart([compact(layer.title) for layer in layers], [name_width] * len(layers))
        for layer, name in zip(layers, names):
            lines.append(
                [
                    (f" {pad(name, name_width)}", ""),
                    (ends(unit.text(min(layer.ms)), unit.text(max(layer.ms))), "dim"),
                    (f" {unit.text(layer.range_ms):>9} ", ""),
                    *plain_bar(layer.range_ms / largest_ms, bar_width, "accent"),
                    (f" {self.changes(layer)}", "warn"),
                ]
            )
        return lines

    def brief_detail(self, item: VaryingLayer | None, width: int) -> list[Line]:
        if not item:
            return []
        return self._layer_lines(item, [item.costliest], width)

    def whole_detail(self, item: VaryingLayer | None, width: int) -> list[Line]:
        lines: list[Line] = []
        if item:
            lines += self._layer_lines(item, item.names[:MOST_NAMES], width)
        lines += heading("Runs")
        for number, member in enumerate(self._spread.members, 1):
            lines += wrap(member.name, width, lead=(f"{number:>3}  ", "dim"))
        return [*lines, [], *lay_out(warnings_of(self._spread.warnings), width)]

    def _layer_lines(self, layer: VaryingLayer, names: Sequence[str], width: int) -> list[Line]:
        lines: list[Line] = []
        for name in names:
            lines += wrap(name, width, "bold")
        lines += wrap(self.changes(layer) or "none that the files show", width, lead=("changes  ", "dim"))
        return lines + _bar_for_each_build([member.name for member in self._spread.members], layer.ms, width)


def _bar_for_each_build(names: Sequence[str], times_ms: Sequence[float], width: int) -> list[Line]:
    name_width = min(width // 2, max(map(len, names)))
    bar_width = min(width - name_width - 17, 50)
    largest_ms = max(times_ms) or 1
    short_names = fitted_apart(names, [name_width] * len(names))
    lines = []
    for number, (name, ms) in enumerate(zip(short_names, times_ms), 1):
        text = f"{number:>3}  {pad(name, name_width)} {unit_of(largest_ms).text(ms):>9} "
        lines.append([(text, ""), *plain_bar(ms / largest_ms, bar_width, "blue")])
    return lines


class SpreadScreen(ComparedScreen):
    """How far several builds differ, with their layers and their latencies."""

    def __init__(self, spread: Spread) -> None:
        sides = numbered_sides(spread)
        members = members_table(spread)

        def layers_view() -> ChangedLayersView[VaryingLayer]:
            return ChangedLayersView(VaryingList(spread), above=lambda width: [*lay_out([members], width), []])

        tabs = [
            ViewTab("layers", ["Builds and layers"], layers_view, ["diff"]),
            ViewTab("latency", ["Latency"], lambda: DistributionsView(sides, spread.metric)),
        ]
        verdict = [Paragraph(spread_sentence(spread), "bold")]
        warning: Line = []
        if spread.warnings:
            warning = [(" Warning: ", "warn"), (spread.warnings[0], "")]
        super().__init__(tabs, "layers", [verdict], warning, SpreadReport(spread))
