"""What each input shape costs, warm and straight after a change."""

from __future__ import annotations

from collections.abc import Callable

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.timing.size_sweep import Cliff, Growth, cliffs, growth_by_kind, in_order_of_size
from trtview.analysis.timing.startup import ShapeCost
from trtview.model.environment import batch_of
from trtview.model.size_ladder import FEWEST_SIZES
from trtview.report.cell_values import ms_text, stats_json
from trtview.report.document import (
    INDENT,
    Bar,
    Block,
    Cell,
    Heading,
    Json,
    Mark,
    Name,
    OnlyOnTheWeb,
    Paragraph,
    Scatter,
    Section,
    Table,
)
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import shapes_text
from trtview.wording.quantities import duration_text, number_text

_MOST_KINDS = 3
_HEADER = ("wall ms", "median", "p99", "samples/s", "first use", "after a change", "")


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    costs = analysis.shapes
    if not costs:
        return []
    if len(costs) >= FEWEST_SIZES:
        costs = in_order_of_size(costs)
    longest_ms = max(_median_ms(cost) or 0 for cost in costs)
    table = Table(_HEADER, [_row(cost, longest_ms) for cost in costs], left_columns=(0, 6), wide_only_columns=(6,))
    shown: list[Block] = [Heading("Shapes"), table]
    if len(costs) >= FEWEST_SIZES:
        sentences = [_cliff_text(cliff) for cliff in cliffs(analysis.run, costs)]
        sentences += map(_growth_text, _growth(analysis)[:_MOST_KINDS])
        shown += [Paragraph(sentence, lead=INDENT) for sentence in sentences]
        shown.append(
            OnlyOnTheWeb(lambda: [_plot(costs, "wall ms", _median_ms), _plot(costs, "samples/s", _samples_per_s)])
        )
    return shown


def _growth(analysis: RunAnalysis) -> list[Growth]:
    return growth_by_kind(analysis.run, analysis.contents.traits.kinds) if analysis.run.layer_ms_by_shape else []


def _growth_text(growth: Growth) -> str:
    kind = "Other" if growth.kind is Kind.OTHER else growth.kind.value.capitalize()
    return (
        f"{kind} layers grow {number_text(growth.factor)} times by the profiler, to "
        f"{duration_text(growth.largest_ms)}. {growth.layer} adds most."
    )


def _cliff_text(cliff: Cliff) -> str:
    smaller, larger = cliff
    return (
        f"There is a cliff: the compute takes {duration_text(smaller.compute_ms)} at {shapes_text(smaller.shapes)}, "
        f"and {duration_text(larger.compute_ms)} at {shapes_text(larger.shapes)}."
    )


def _plot(costs: list[ShapeCost], title: str, figure_of: Callable[[ShapeCost], float | None]) -> Scatter:
    marks = [Mark(cost.elements, y, title, shapes_text(cost.shapes)) for cost in costs if (y := figure_of(cost))]
    return Scatter("elements in the largest input", title, marks, is_curve=True)


def _median_ms(cost: ShapeCost) -> float | None:
    return cost.wall_ms.median if cost.wall_ms else None


def _row(cost: ShapeCost, longest_ms: float) -> list[Cell]:
    wall = ["n/a", "n/a"]
    if cost.wall_ms:
        wall = [ms_text(cost.wall_ms.median), ms_text(cost.wall_ms.p99)]
    samples_per_s = _samples_per_s(cost)
    rate = number_text(samples_per_s) if samples_per_s else "n/a"
    name = Name(shapes_text(cost.shapes), beside_width=58)
    bar = Bar((_median_ms(cost) or 0) / (longest_ms or 1), beside_width=92, most_width=18)
    return [name, *wall, rate, ms_text(cost.first_change_ms), ms_text(cost.later_changes_ms), bar]


def _samples_per_s(cost: ShapeCost) -> float | None:
    if cost.throughput_qps is None:
        return None
    batch = batch_of(cost.shapes) or 1
    return cost.throughput_qps * batch


def data(analysis: RunAnalysis) -> Json:
    found = cliffs(analysis.run, analysis.shapes)
    return {
        "shape_changes": [_cost_json(cost) for cost in analysis.shapes],
        "shape_cliffs": [{"smaller": cliff.smaller.shapes, "larger": cliff.larger.shapes} for cliff in found],
        "shape_growth": [{**growth._asdict(), "kind": growth.kind.value} for growth in _growth(analysis)],
    }


def _cost_json(cost: ShapeCost) -> Json:
    return {
        **cost._asdict(),
        "elements": cost.elements,
        "wall_ms": stats_json(cost.wall_ms),
        "samples_per_s": _samples_per_s(cost),
    }


SECTION = Section(90, blocks, data)
