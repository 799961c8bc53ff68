"""The report on a trend."""

from __future__ import annotations

from collections.abc import Collection

from trtview.analysis.compare.gate import GateResult
from trtview.analysis.compare.trend import Change, Trend
from trtview.report.diff_phrases import change_words, diff_unit, gate_blocks, group_figures, group_title, signed_text
from trtview.report.document import (
    INDENT,
    AskedFor,
    Block,
    Cell,
    Choice,
    Document,
    Heading,
    Json,
    Label,
    Name,
    OnlyOnTheWeb,
    Paragraph,
    Part,
    Records,
    Row,
    Table,
    Title,
    Topic,
    Version,
    warnings_of,
)
from trtview.report.figures.trend import trend_figure
from trtview.report.layer_tree.sorted_rows import DEFAULT_TOP
from trtview.report.spread_report import spread_json
from trtview.report.summary.fitting import FEW_ROWS, SUMMARY_ROWS
from trtview.report.summary.ranks import Rank
from trtview.report.trend_phrases import (
    doubts_on,
    noise_sentence,
    outliers_sentence,
    place_text,
    size_of,
    trend_sentence,
    trend_warnings,
)
from trtview.report.trend_table import recordings_table
from trtview.wording.quantities import counted

_WIDTH_BESIDE_CHANGES = 56
_MOST_RECORDINGS = 20  # rows of a summary
_MOST_CHANGES = 3  # whose layers a summary names


def remarks_on(trend: Trend) -> list[Block]:
    return [Paragraph(text) for text in (noise_sentence(trend), outliers_sentence(trend)) if text]


def change_blocks(trend: Trend, change: Change, most_layers: int | None) -> list[Block]:
    """Says where a change is, and names the layers that account for it."""
    shift = change.shift
    direction = "Slower" if shift.change > 0 else "Faster"
    note = f"{shift.change:+.1%}, {signed_text(shift.after_ms - shift.before_ms)}"
    blocks: list[Block] = [Heading(f"{direction} {place_text(trend, change)}", note)]
    blocks += [Paragraph(doubt, "warn", INDENT) for doubt in doubts_on(trend, change)]
    if not change.layers:
        return [*blocks, Paragraph(_no_layers_text(change), lead=INDENT)]
    blocks.append(_layers_table(change, most_layers))
    if most_layers and len(change.layers) > most_layers:
        blocks.append(Paragraph(f"and {counted(len(change.layers) - most_layers, 'more layer')}", "dim", INDENT))
    return blocks


def _no_layers_text(change: Change) -> str:
    delta_ms = change.comparison.layers_delta_ms
    if delta_ms is None or change.comparison.flaw_in_sums:
        return "These recordings have no layer times that can be compared."
    return f"No layer stands out. All layers together changed by {signed_text(delta_ms)}."


def _layers_table(change: Change, most_layers: int | None) -> Table:
    comparison = change.comparison
    unit = diff_unit(comparison)
    rows: list[list[Cell]] = []
    for group in change.layers[:most_layers]:
        changes = Name(change_words(comparison, group), _WIDTH_BESIDE_CHANGES)
        rows.append([*group_figures(group, unit), changes, Label(group_title(comparison, group))])
    header = [f"delta {unit.name}", "before", "after", "changes", "layer"]
    return Table(header, rows, left_columns=(3,), ends_in_layers=True)


class TrendReport(Document):
    """Where a series of recordings changed. Its JSON also has all the keys of their spread."""

    def __init__(self, trend: Trend, top: int | None = None, gate: GateResult | None = None) -> None:
        self._trend = trend
        self._top = top
        self._gate = gate

    def pages(self) -> list[list[Block]]:
        trend = self._trend
        budget_ms = self._gate.budget["budget_ms"] if self._gate and self._gate.budget else None
        blocks: list[Block] = [OnlyOnTheWeb(lambda: [Title(f"The trend of {len(trend.points)} recordings")])]
        blocks += [*self._answer(), *warnings_of(trend_warnings(trend)), Row([])]
        blocks += [OnlyOnTheWeb(lambda: trend_figure(trend, budget_ms)), recordings_table(trend)]
        top = DEFAULT_TOP if self._top is None else self._top
        for change in trend.changes:
            blocks += change_blocks(trend, change, top or None)
        return [blocks]

    def summary(self, topics: Collection[Topic]) -> list[Part]:
        trend = self._trend
        longer_table = Version(Rank.MORE_ROWS, [recordings_table(trend, _MOST_RECORDINGS)])
        parts: list[Part] = [*self._answer(), *warnings_of(trend_warnings(trend)), Row([])]
        parts.append(Choice([recordings_table(trend, SUMMARY_ROWS)], [longer_table]))
        largest_first = sorted(trend.changes, key=size_of, reverse=True)
        parts += map(self._layers_of, largest_first[:_MOST_CHANGES])
        return parts

    def _layers_of(self, change: Change) -> Part:
        if self._top is not None:
            return AskedFor(change_blocks(self._trend, change, self._top or None))
        first = Version(Rank.ANSWER_DETAILS, change_blocks(self._trend, change, most_layers=1))
        few = Version(Rank.FEW_ROWS, change_blocks(self._trend, change, FEW_ROWS))
        return Choice([], [first, few])

    def _answer(self) -> list[Block]:
        return [*gate_blocks(self._gate), Paragraph(trend_sentence(self._trend), "bold"), *remarks_on(self._trend)]

    def data(self) -> Json:
        trend = self._trend
        return {
            **spread_json(trend.spread),
            "trend": _trend_json(trend),
            "gate": self._gate._asdict() if self._gate else None,
        }

    def records(self) -> Records:
        return Records(("label", "commit", "name", "ms", "left_out"), _points_json(self._trend))


def _trend_json(trend: Trend) -> Json:
    return {
        "summary": trend_sentence(trend),
        "warnings": trend_warnings(trend),
        "noise_percent": None if trend.noise is None else 100 * trend.noise,
        "points": _points_json(trend),
        "changes": [_change_json(trend, change) for change in trend.changes],
        "outliers": [{"point": outlier.run, "percent": 100 * outlier.change} for outlier in trend.outliers],
    }


def _points_json(trend: Trend) -> list[Json]:
    return [
        {
            "label": point.label,
            "commit": point.run.commit,
            "name": point.run.name,
            "ms": point.ms,
            "left_out": point.flaw,
        }
        for point in trend.points
    ]


def _change_json(trend: Trend, change: Change) -> Json:
    shift = change.shift
    comparison = change.comparison
    layers = [
        {
            "before": [comparison.a.layers[row].name for row in group.match.a],
            "after": [comparison.b.layers[row].name for row in group.match.b],
            "delta_ms": group.delta_ms,
            "changes": [each.kind for each in comparison.changes(group).listed()],
        }
        for group in change.layers
    ]
    return {**shift._asdict(), "percent": 100 * shift.change, "doubts": doubts_on(trend, change), "layers": layers}
