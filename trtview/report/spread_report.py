"""The report on the spread of several builds."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from statistics import median

from trtview.analysis.compare.explanation import how_to_see_past_launches, is_host_limited
from trtview.analysis.compare.spread import Member, Spread, VaryingLayer
from trtview.analysis.compare.verdict import LAYER_SUM, THROUGHPUT
from trtview.analysis.structure.layer_contents import LayerContents
from trtview.model.run import Run
from trtview.report.diff_phrases import metric_text
from trtview.report.document import (
    SCHEMA,
    AskedFor,
    Block,
    Cell,
    Choice,
    Document,
    Heading,
    Json,
    Name,
    OnlyOnTheWeb,
    Paragraph,
    Part,
    Records,
    Row,
    Styled,
    Table,
    Title,
    Topic,
    Version,
    warnings_of,
)
from trtview.report.figures.changes import varying_figure, varying_unit
from trtview.report.figures.plots import distributions_figure
from trtview.report.layer_tree.short_names import layer_title
from trtview.report.layer_tree.sorted_rows import DEFAULT_TOP
from trtview.report.summary.differences import brief_list
from trtview.report.summary.fitting import FEW_ROWS, SUMMARY_ROWS, rows_that_fit
from trtview.report.summary.ranks import Rank
from trtview.wording.quantities import duration_text, number_text

_WIDTH_OF_LAYER_FIGURES = 34


def spread_sentence(spread: Spread) -> str:
    """Says how far the runs differ, and the likely cause."""
    if spread.metric == THROUGHPUT:
        return _throughput_sentence(spread)
    if spread.relative_range is None:
        return "The spread is unknown: these runs have no time in common."
    times_ms = [member.ms for member in spread.members if member.ms]
    span = f"{duration_text(min(times_ms))} to {duration_text(max(times_ms))}"
    return (
        f"{len(spread.members)} runs spread by {spread.relative_range:.1%} of their median, "
        f"{duration_text(median(times_ms))}: {metric_text(spread.metric)} goes from {span}. "
        f"{_fastest_sentence(spread)}{_cause(spread)}"
    )


def _fastest(spread: Spread) -> int | None:
    """Returns the number of the run with the lowest time, unless a run has no time or two share the lowest."""
    times_ms = [member.ms for member in spread.members if member.ms]
    if len(times_ms) < len(spread.members) or times_ms.count(min(times_ms)) > 1:
        return None
    return times_ms.index(min(times_ms)) + 1


def _fastest_sentence(spread: Spread) -> str:
    number = _fastest(spread)
    if number is None:
        return ""
    return f"Run {number} ({spread.members[number - 1].name}) measured fastest. "


def _cause(spread: Spread) -> str:
    others = spread.members[1:]
    differing = [member for member in others if member.verdict != "same"]
    if not differing:
        if spread.metric != LAYER_SUM and all(map(is_host_limited, spread.comparisons)):
            cure = how_to_see_past_launches(spread.comparisons[0])
            return f"All are launch-bound, which hides any difference on the GPU. {cure}"
        return "Each is the same as the first, within the noise."
    if any(member.changed_groups for member in differing):
        return "Runs that differ were built with other tactics or fusions."
    if all(member.changed_groups == 0 for member in others):
        return "The tactics are the same, so look at clocks, power and noise."
    return "Whether tactics differ is unknown. Build with --profilingVerbosity=detailed."


def _throughput_sentence(spread: Spread) -> str:
    cause = "Some run more inferences at a time, which lengthens each inference."
    rates = [1000 / member.ms for member in spread.members if member.ms]
    if len(rates) < 2:
        return f"The spread is unknown, as these runs' highest throughput was not measured. {cause}"
    span = f"{number_text(min(rates))} to {number_text(max(rates))}"
    opening = f"{len(spread.members)} runs spread in throughput from {span} inferences a second."
    return f"{opening} {_fastest_sentence(spread)}{cause}"


def numbered_sides(spread: Spread) -> dict[str, Sequence[Run]]:
    """Returns each member's runs, under its number and its name."""
    first = spread.comparisons[0].sides[0]
    others = [comparison.sides[1] for comparison in spread.comparisons]
    return {f"{number}  {runs[0].name}": runs for number, runs in enumerate([first, *others], start=1)}


def members_table(spread: Spread) -> Table:
    figure_title = "throughput" if spread.metric == THROUGHPUT else "time"
    header = ["run", figure_title, "vs the first", "layers changed"]
    has_readings = any(member.sm_mhz or member.power_w for member in spread.members)
    if has_readings:
        header += ["MHz", "W"]
    fastest = _fastest(spread)
    rows = []
    for number, member in enumerate(spread.members, start=1):
        name = Name(f"{number}  {member.name}", beside_width=60, least_width=20)
        figure = Styled(_figure_text(spread, member), "good" if number == fastest else "")
        row: list[Cell] = [name, figure, member.verdict, _changed_groups_text(member)]
        if has_readings:
            row += [_reading_text(member.sm_mhz), _reading_text(member.power_w)]
        rows.append(row)
    return Table(header, rows)


def _figure_text(spread: Spread, member: Member) -> str:
    if spread.metric == THROUGHPUT and member.throughput_per_s:
        return f"{number_text(member.throughput_per_s)}/s"
    return duration_text(member.ms)


def _changed_groups_text(member: Member) -> str:
    if member.verdict == "base":
        return ""
    if member.changed_groups is None:
        return "unknown"
    return str(member.changed_groups)


def _reading_text(reading: float | None) -> str:
    if reading is None:
        return "n/a"
    return f"{reading:.0f}"


def _titles(spread: Spread, layers: Sequence[VaryingLayer]) -> list[str]:
    """Names each piece of work as a run's own report would name its costliest layer."""
    places: dict[str, tuple[LayerContents, int]] = {}
    for contents in spread.contents:
        for row, each in enumerate(contents.layers):
            places.setdefault(each.name, (contents, row))
    return [layer._replace(costliest=layer_title(*places[layer.costliest])).title for layer in layers]


def _layers_table(spread: Spread, top: int, words_of: Callable[[Iterable[str]], str] = ", ".join) -> Table:
    layers = spread.layers[: top or None]
    changes = [words_of(layer.changes) for layer in layers]
    beside_width = _WIDTH_OF_LAYER_FIGURES + max(map(len, changes))
    unit = varying_unit(spread)
    rows: list[list[Cell]] = []
    for layer, words, title in zip(layers, changes, _titles(spread, layers)):
        figures = map(unit.text, (layer.range_ms, min(layer.ms), max(layer.ms)))
        rows.append([*figures, words, Name(title, beside_width, least_width=12)])
    header = (f"range {unit.name}", "min", "max", "changes", "layer")
    return Table(header, rows, left_columns=(3, 4), ends_in_layers=True)


class SpreadReport(Document):
    """How far several builds or runs of one model differ, and in which layers."""

    prose_width = 140

    def __init__(self, spread: Spread, top: int | None = None) -> None:
        self._spread = spread
        self._top = top

    def pages(self) -> list[list[Block]]:
        spread = self._spread
        blocks = [
            OnlyOnTheWeb(lambda: [Title(f"The spread of {len(spread.members)} runs")]),
            Paragraph(spread_sentence(spread), "bold"),
            *warnings_of(spread.warnings),
            Row([]),
            members_table(spread),
        ]
        if spread.layers:
            top = DEFAULT_TOP if self._top is None else self._top
            blocks.append(Heading("Layers that vary most", f"{spread.basis} times"))
            blocks.append(OnlyOnTheWeb(lambda: varying_figure(spread, _titles(spread, spread.layers))))
            blocks.append(_layers_table(spread, top))
        blocks.append(OnlyOnTheWeb(partial(distributions_figure, numbered_sides(spread), spread.metric)))
        return [blocks]

    def summary(self, topics: Collection[Topic]) -> list[Part]:
        spread = self._spread
        parts: list[Part] = [Paragraph(spread_sentence(spread), "bold"), *warnings_of(spread.warnings), Row([])]
        parts.append(rows_that_fit(members_table(spread), "run"))
        if not spread.layers:
            return parts
        heading = Heading("Layers that vary most", f"{spread.basis} times")
        if self._top is not None:
            return [*parts, AskedFor([heading, _layers_table(spread, self._top)])]
        few = Version(Rank.FEW_ROWS, [heading, _layers_table(spread, FEW_ROWS, brief_list)])
        ten = Version(Rank.TEN_ROWS, [heading, _layers_table(spread, SUMMARY_ROWS, brief_list)])
        return [*parts, Choice([], [few, ten])]

    def data(self) -> Json:
        return spread_json(self._spread)

    def records(self) -> Records:
        return Records(("names", "range_ms", "ms", "changes"), self.data()["layers"][: self._top or None])


def spread_json(spread: Spread) -> Json:
    percent = None if spread.relative_range is None else 100 * spread.relative_range
    return {
        "schema": SCHEMA,
        "summary": spread_sentence(spread),
        "warnings": spread.warnings,
        "metric": spread.metric,
        "basis": spread.basis,
        "spread_percent": percent,
        "runs": [member._asdict() for member in spread.members],
        "layers": [{**layer._asdict(), "range_ms": layer.range_ms} for layer in spread.layers],
    }
