"""Every changed layer of a diff or a spread, as a table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from trtview.analysis.compare.comparison import Comparison, Group
from trtview.analysis.compare.roll_ups import RollUps
from trtview.analysis.compare.spread import Spread, VaryingLayer
from trtview.report.diff_phrases import UNCHANGED, change_details, change_words, diff_unit, group_figures, group_title
from trtview.report.document import Block, Figure, Json
from trtview.report.figures.rows import PageCell, PageColumn, row_json, searched, table_json
from trtview.report.layer_tree.cells import Unit, unit_for
from trtview.report.layer_tree.row_search import described_as
from trtview.report.layer_tree.short_names import compact
from trtview.wording.quantities import duration_text

_MOST_NAMES = 50
_CHANGES = PageColumn("changes", is_text=True, is_remark=True)
_CHANGED = "changed"


def _flat_table(columns: list[PageColumn], rows: list[Json], **more: object) -> list[Block]:
    """Returns a table that has no groupings, sorted by its first column."""
    data = table_json(columns, rows, groupings={"": list(range(len(rows)))}, sort=0, **more)
    return [Figure("table", data, replaces_next=True)]


def groups_figure(comparison: Comparison) -> list[Block]:
    unit = diff_unit(comparison)
    roll_ups = RollUps(comparison)
    columns = [
        PageColumn(f"delta {unit.name}", is_signed=True),
        PageColumn("A"),
        PageColumn("B"),
        PageColumn("kind", is_text=True, is_minor=True),
        _CHANGES,
    ]
    rows = [_group_row(comparison, roll_ups, number, unit) for number in range(len(comparison.groups))]
    return _flat_table(columns, rows, isTwoSided=True)


def _group_row(comparison: Comparison, roll_ups: RollUps, number: int, unit: Unit) -> Json:
    group = comparison.groups[number]
    delta_ms = group.delta_ms or 0
    texts = group_figures(group, unit)
    changes = change_words(comparison, group)
    kinds = roll_ups.kinds_of(group)
    kind = ", ".join(kinds)
    figures = [
        PageCell(texts.delta, delta_ms),
        PageCell(texts.a, group.a_ms),
        PageCell(texts.b, group.b_ms),
        PageCell(kind, kind),
        PageCell(changes, changes),
    ]
    facts = [("changes", changes), ("kind", kind)]
    if group.delta_ms is not None:
        facts.insert(0, ("time", f"{texts.delta} {unit.name}: A {texts.a}, B {texts.b}"))
    details = _details(comparison, group)
    facts += [*details, ("matched by", group.match.matched_by)]
    return row_json(
        compact(group_title(comparison, group)),
        figures,
        facts,
        cells=[number],
        bar=delta_ms,
        hues=[(1, "red" if delta_ms > 0 else "green")],
        words=searched([*(text for _, text in details), *_descriptions(comparison, group)]),
        countsUnder=searched([*kinds, *roll_ups.modules_of(group)]),
        state=_state(comparison, group),
    )


def _state(comparison: Comparison, group: Group) -> str:
    """Says whether a group changed. It says nothing where a hidden tactic may have."""
    changes = comparison.changes(group)
    if changes.listed() or changes.shapes:
        return _CHANGED
    return UNCHANGED if changes.is_tactic_known else ""


def _details(comparison: Comparison, group: Group) -> list[tuple[str, str]]:
    facts = []
    for detail in change_details(comparison, group):
        facts += [(f"{detail.kind} A", detail.before), (f"{detail.kind} B", detail.after)]
    facts += [("layer A", comparison.a.layers[row].name) for row in group.match.a[:_MOST_NAMES]]
    facts += [("layer B", comparison.b.layers[row].name) for row in group.match.b[:_MOST_NAMES]]
    return facts


def _descriptions(comparison: Comparison, group: Group) -> list[str | None]:
    words = []
    for contents, rows in zip(comparison.contents, (group.match.a, group.match.b)):
        for row in rows:
            words += described_as(contents, row)
    return words


def varying_unit(spread: Spread) -> Unit:
    """Returns the unit that suits the layers of the slowest run."""
    by_run = zip(*(layer.ms for layer in spread.layers))
    return unit_for(max(map(sum, by_run)))


def varying_figure(spread: Spread, titles: Sequence[str]) -> list[Block]:
    """Returns the table of a spread's layers, each under its title."""
    unit = varying_unit(spread)
    descriptions = _descriptions_by_name(spread)
    rows = []
    for number, (layer, title) in enumerate(zip(spread.layers, titles)):
        changes = ", ".join(layer.changes)
        figures = [PageCell(unit.text(ms), ms) for ms in (layer.range_ms, min(layer.ms), max(layer.ms))]
        figures.append(PageCell(changes, changes or None))
        words: list[str | None] = []
        for name in layer.names:
            words += [name, *descriptions[name]]
        row = row_json(
            title,
            figures,
            _varying_facts(spread, layer),
            cells=[number],
            bar=layer.range_ms,
            hues=[(1, "blue")],
            words=searched(words),
            state=_CHANGED if changes else "",
        )
        rows.append(row)
    return _flat_table([PageColumn(f"range {unit.name}"), PageColumn("least"), PageColumn("most"), _CHANGES], rows)


def _varying_facts(spread: Spread, layer: VaryingLayer) -> list[tuple[str, str]]:
    facts = []
    for number, (member, ms) in enumerate(zip(spread.members, layer.ms), start=1):
        facts.append((f"run {number}", f"{duration_text(ms)} in {member.name}"))
    if layer.changes:
        facts.append(("changes", ", ".join(layer.changes)))
    return facts + [("layer", name) for name in layer.names[:_MOST_NAMES]]


def _descriptions_by_name(spread: Spread) -> dict[str, list[str | None]]:
    descriptions = defaultdict[str, list[str | None]](list)
    for contents in spread.contents:
        for row, layer in enumerate(contents.layers):
            descriptions[layer.name] += described_as(contents, row)
    return descriptions
