"""The report on a comparison."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from itertools import zip_longest

from trtview.analysis.compare.comparison import Comparison, Group
from trtview.analysis.compare.explanation import Explanation, Split
from trtview.analysis.compare.gate import GateResult
from trtview.analysis.compare.memory import memory_of_both, total_of
from trtview.analysis.compare.region_kernels import lined_up_kernels
from trtview.analysis.findings.rule import Finding
from trtview.analysis.timing.phases import phase_id, phase_name
from trtview.report.diff_phrases import (
    change_cells,
    change_details,
    change_words,
    changes_sentence,
    diff_unit,
    gate_blocks,
    group_figures,
    group_title,
    summary_blocks,
    verdict_sentence,
)
from trtview.report.document import (
    INDENT,
    SCHEMA,
    AskedFor,
    Block,
    Cell,
    Choice,
    Document,
    Heading,
    Json,
    Label,
    Link,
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
)
from trtview.report.figures.changes import groups_figure
from trtview.report.figures.plots import distributions_figure
from trtview.report.layer_tree.cells import Unit
from trtview.report.layer_tree.sorted_rows import DEFAULT_TOP
from trtview.report.sections.findings import finding_json
from trtview.report.studies.check import check_json
from trtview.report.summary.differences import brief_changes, without_shared_words
from trtview.report.summary.fitting import FEW_ROWS, SUMMARY_ROWS, if_room
from trtview.report.summary.ranks import Rank
from trtview.wording.quantities import bytes_text, counted

_MEMORY_TITLES = {
    "weights": "weights",
    "activations": "activations and scratch",
    "persistent": "persistent",
    "io": "inputs and outputs",
}
_MOST_ROLLED_UP = 5
_MOST_ADDED_OR_REMOVED = 5  # that are listed beyond the top rows
_MOST_SEARCHED_FOR_DETAILS = 10
_MOST_DETAILED = 3
_WIDTH_BESIDE_CHANGES = 51


class DiffReport(Document):
    """What changed from A to B, and why."""

    def __init__(self, comparison: Comparison, top: int | None = None, gate: GateResult | None = None) -> None:
        self._comparison = comparison
        self._top = top
        self._gate = gate

    def pages(self) -> list[list[Block]]:
        comparison = self._comparison
        explanation = Explanation(comparison)
        blocks: list[Block] = [OnlyOnTheWeb(lambda: [Title(f"{comparison.b.name} against {comparison.a.name}")])]
        blocks += gate_blocks(self._gate)
        blocks += summary_blocks(explanation)
        blocks += _phases(explanation)
        blocks += _roll_ups(explanation)
        blocks += _memory(comparison)
        if comparison.groups:
            top = DEFAULT_TOP if self._top is None else self._top
            blocks.append(Heading("Layers", "ranked by delta"))
            blocks.append(OnlyOnTheWeb(partial(groups_figure, comparison)))
            blocks.append(_groups_table(comparison, top))
            blocks += _largest_region(comparison)
            blocks += _largest_changes(comparison)
        sides = dict(zip("AB", comparison.sides))
        blocks.append(OnlyOnTheWeb(partial(distributions_figure, sides, comparison.judgement.metric)))
        return [blocks]

    def summary(self, topics: Collection[Topic]) -> list[Part]:
        explanation = Explanation(self._comparison)
        parts: list[Part] = [*gate_blocks(self._gate), *summary_blocks(explanation)]
        parts += self.layer_parts()
        parts.append(if_room(Rank.SIDE_FACTS, *_phases(explanation)))
        parts.append(if_room(Rank.SIDE_FACTS, *_memory(self._comparison)))
        parts.append(if_room(Rank.BACKGROUND, *_roll_ups(explanation)))
        return parts

    def layer_parts(self) -> list[Part]:
        """Returns what a summary says of the layers: what changed, in the one that moved most first."""
        comparison = self._comparison
        if not comparison.groups:
            return []
        parts: list[Part] = [Paragraph(changes_sentence(comparison))]
        parts.append(if_room(Rank.ANSWER_DETAILS, *_largest_change_in_brief(comparison)))
        heading = Heading("Layers", "ranked by delta")
        if self._top is not None:
            parts.append(AskedFor([heading, _groups_table(comparison, self._top)]))
        else:
            few = Version(Rank.FEW_ROWS, [heading, _brief_table(comparison, FEW_ROWS, most_extra=0)])
            ten = Version(Rank.TEN_ROWS, [heading, _brief_table(comparison, SUMMARY_ROWS, most_extra=0)])
            with_extra = Version(
                Rank.MORE_ROWS, [heading, _brief_table(comparison, SUMMARY_ROWS, _MOST_ADDED_OR_REMOVED)]
            )
            parts.append(Choice([], [few, ten, with_extra]))
        parts.append(if_room(Rank.SIDE_FACTS, *_largest_region(comparison, FEW_ROWS)))
        return parts

    def data(self) -> Json:
        gate = self._gate._asdict() if self._gate else None
        return {**diff_json(self._comparison), "gate": gate}

    def records(self) -> Records:
        groups = [_group_json(self._comparison, group) for group in self._comparison.groups[: self._top or None]]
        return Records(("a", "b", "a_ms", "b_ms", "delta_ms", "matched_by", "changes"), groups)


def _phases(explanation: Explanation) -> list[Block]:
    if not explanation.phases:
        return []
    rows = [
        [phase_name(name), *change_cells(a_ms, b_ms, b_ms - a_ms)]
        for name, (a_ms, b_ms) in explanation.phases.items()
        if a_ms or b_ms
    ]
    return [Heading("Phase by phase", "medians on the host"), Table(["phase", "A", "B", "delta"], rows)]


def _memory(comparison: Comparison) -> list[Block]:
    parts = memory_of_both(comparison.a, comparison.b)
    if all(sizes.a == sizes.b for sizes in parts.values()):
        return []
    rows = []
    for name, (a, b) in parts.items():
        if a != b:
            before, after, change = (bytes_text(size, unit_of=max(a, b)) for size in (a, b, abs(b - a)))
            rows.append([_MEMORY_TITLES[name], before, after, f"{'-' if b < a else '+'}{change}"])
    return [Heading("GPU memory", "the parts that changed"), Table(["part", "A", "B", "delta"], rows)]


def _largest_deltas(deltas_ms: dict[str, float], unit: Unit) -> list[tuple[str, str]]:
    shown = [(name, ms) for name, ms in deltas_ms.items() if round(ms * unit.per_ms, unit.decimals)]
    return [(name, f"{unit.signed_text(ms)} {unit.name}") for name, ms in shown[:_MOST_ROLLED_UP]]


def _roll_ups(explanation: Explanation) -> list[Block]:
    """Sets the change by kind beside the change by module."""
    unit = diff_unit(explanation.comparison)
    kinds = _largest_deltas(explanation.by_kind, unit)
    modules = _largest_deltas(explanation.by_module, unit)
    rows: list[list[Cell]] = []
    for (kind, kind_delta), (module, module_delta) in zip_longest(kinds, modules, fillvalue=("", "")):
        rows.append([kind, kind_delta, "", Name(module, beside_width=50), module_delta])
    if len(rows) < 2:
        return []
    module_header = ["module", "delta"] if modules else ["", ""]
    links = {(row, 0): Link.to_rows_of(kind) for row, (kind, _) in enumerate(kinds)}
    links |= {(row, 3): Link.to_rows_of(module) for row, (module, _) in enumerate(modules)}
    table = Table(["kind", "delta", "", *module_header], rows, left_columns=(0, 3), links=links)
    return [Heading("By kind and module", f"{explanation.comparison.basis} times"), table]


def _brief_table(comparison: Comparison, top: int, most_extra: int) -> Table:
    return _groups_table(comparison, top, most_extra, words_of=brief_changes)


def _groups_table(
    comparison: Comparison,
    top: int,
    most_extra: int = _MOST_ADDED_OR_REMOVED,
    words_of: Callable[[Comparison, Group], str] = change_words,
) -> Table:
    unit = diff_unit(comparison)
    shown, rest = _shown_and_rest(comparison.groups, top, most_extra)
    rows: list[list[Cell]] = []
    for group in shown:
        title = Label(group_title(comparison, group))
        changes = Name(words_of(comparison, group), beside_width=_WIDTH_BESIDE_CHANGES)
        rows.append([*group_figures(group, unit), group.match.matched_by, changes, title])
    if rest:
        rows.append(_row_for_the_rest(comparison, rest, unit))
    header = [f"delta {unit.name}", "A", "B", "matched by", "changes", "layer"]
    return Table(header, rows, left_columns=(3, 4), wide_only_columns=(3,), ends_in_layers=True)


def _shown_and_rest(groups: list[Group], top: int, most_extra: int) -> tuple[list[Group], list[Group]]:
    """Picks the largest deltas, and then a few additions and removals however small."""
    if not top:
        return groups, []
    added_or_removed: list[Group] = []
    rest = []
    for group in groups[top:]:
        is_on_one_side = not group.match.a or not group.match.b
        if is_on_one_side and group.delta_ms != 0 and len(added_or_removed) < most_extra:
            added_or_removed.append(group)
        else:
            rest.append(group)
    return groups[:top] + added_or_removed, rest


def _row_for_the_rest(comparison: Comparison, rest: list[Group], unit: Unit) -> list[Cell]:
    on_both_sides = rest[0].match._replace(a=[0], b=[0])
    together = Group(on_both_sides, None, None)
    if comparison.basis:
        a_ms = sum(group.a_ms or 0.0 for group in rest)
        b_ms = sum(group.b_ms or 0.0 for group in rest)
        together = Group(on_both_sides, a_ms, b_ms)
    title = Label(f"{counted(len(rest), 'more row')} (--top 0 shows all)")
    return [*group_figures(together, unit), "", "", title]


def _largest_region(comparison: Comparison, top: int = DEFAULT_TOP) -> list[Block]:
    """Opens the closed region that changed most, where the other side has its layers."""
    each_groups = (lined_up_kernels(comparison, group) for group in comparison.groups[:_MOST_SEARCHED_FOR_DETAILS])
    lines = next(filter(None, each_groups), None)
    if not lines:
        return []
    unit = diff_unit(comparison)
    rows: list[list[Cell]] = []
    for line in lines[:top]:
        delta = unit.signed_text(line.delta_ms)
        rows.append([delta, unit.text(line.a_ms), unit.text(line.b_ms), Label(line.title, least_width=24)])
    header = [f"delta {unit.name}", "A", "B", "kernels of"]
    heading = Heading("Inside the fused region", "lined up by the model's matmuls, as inferred")
    return [heading, Table(header, rows, left_columns=(), ends_in_layers=True)]


def _changed_groups(comparison: Comparison) -> list[Group]:
    largest = comparison.groups[:_MOST_SEARCHED_FOR_DETAILS]
    return [group for group in largest if change_details(comparison, group)]


def _delta_and_title(comparison: Comparison, group: Group) -> Row:
    lead = INDENT
    if group.delta_ms is not None:
        unit = diff_unit(comparison)
        lead = Styled(f"  {group_figures(group, unit).delta} {unit.name}  ", "")
    return Row([lead, Name(group_title(comparison, group), beside_width=len(lead.text))])


def _largest_change_in_brief(comparison: Comparison) -> list[Block]:
    changed = _changed_groups(comparison)
    if not changed:
        return []
    blocks: list[Block] = [Heading("Largest change within a layer"), _delta_and_title(comparison, changed[0])]
    for detail in map(without_shared_words, change_details(comparison, changed[0])):
        blocks.append(Paragraph(detail.before, lead=Styled(f"    {detail.kind:<10}A  ", "")))
        blocks.append(Paragraph(detail.after, lead=Styled(f"    {'':<10}B  ", "")))
    return blocks


def _largest_changes(comparison: Comparison) -> list[Block]:
    changed = _changed_groups(comparison)
    if not changed:
        return []
    blocks: list[Block] = [Heading("Largest changes within layers")]
    for group in changed[:_MOST_DETAILED]:
        blocks.append(_delta_and_title(comparison, group))
        for detail in change_details(comparison, group):
            blocks.append(Row([Styled(f"    {detail.kind:<10}A  ", ""), Styled(detail.before, "")]))
            blocks.append(Row([Styled(f"    {'':<10}B  ", ""), Styled(detail.after, "")]))
    return blocks


def diff_json(comparison: Comparison) -> Json:
    explanation = Explanation(comparison)
    explained = explanation.split._asdict() if explanation.split else dict.fromkeys(Split._fields)
    findings = [
        Finding(id=reason.id, title=reason.title, message=reason.message, advice=reason.advice, cost_ms=reason.cost_ms)
        for reason in explanation.reasons
    ]
    return {
        "schema": SCHEMA,
        "verdict": comparison.judgement.verdict,
        "summary": verdict_sentence(comparison),
        "outputs": check_json(comparison.outputs) if comparison.outputs else None,
        "a": comparison.a.name,
        "b": comparison.b.name,
        "comparable": not comparison.obstacles,
        "warnings": comparison.warnings,
        "throughput_per_s": {"a": comparison.a_per_s, "b": comparison.b_per_s},
        "judged": judgement_json(comparison),
        "launch_bound": _launch_bound_json(comparison),
        "total": {
            "basis": comparison.basis,
            "a_ms": comparison.a_total_ms,
            "b_ms": comparison.b_total_ms,
            "delta_ms": comparison.layers_delta_ms,
            "unexplained_ms": comparison.unexplained_ms,
        },
        "explained": explained,
        "by_phase": {phase_id(name): b_ms - a_ms for name, (a_ms, b_ms) in explanation.phases.items()},
        "by_kind": explanation.by_kind,
        "by_module": explanation.by_module,
        **_memory_json(comparison),
        "findings": [finding_json(finding, layers=[]) for finding in findings],
        "groups": [_group_json(comparison, group) | _kernels_json(comparison, group) for group in comparison.groups],
    }


def _memory_json(comparison: Comparison) -> Json:
    parts = memory_of_both(comparison.a, comparison.b)
    total = total_of(parts)._asdict() if parts else {"a": None, "b": None}
    return {"memory_bytes": total, "memory_parts_bytes": {name: sizes._asdict() for name, sizes in parts.items()}}


def _launch_bound_json(comparison: Comparison) -> Json | None:
    if comparison.launch_bound is None:
        return None
    a, b = comparison.launch_bound
    compute = comparison.launch_bound.compute
    return {
        "gpu_work_ms": {"a": a.work_ms, "b": b.work_ms},
        "launches": {"a": a.launches, "b": b.launches},
        "quickest_enqueue_ms": {"a": a.quickest_enqueue_ms, "b": b.quickest_enqueue_ms},
        "change_percent": 100 * compute.estimate,
        "interval_percent": [100 * end for end in compute.interval],
    }


def _kernels_json(comparison: Comparison, group: Group) -> Json:
    return {"kernels": [line._asdict() for line in lined_up_kernels(comparison, group)]}


def judgement_json(comparison: Comparison) -> Json:
    judged = comparison.judgement
    data: Json = {
        "metric": judged.metric,
        "a_ms": judged.a_ms,
        "b_ms": judged.b_ms,
        "delta_ms": judged.delta_ms,
        "interval_ms": None,
        "smallest_visible_percent": None,
    }
    if judged.is_noise_known and judged.interval_ms:
        data["interval_ms"] = list(judged.interval_ms)
        data["smallest_visible_percent"] = 100 * judged.smallest_visible_change
    return data


def _group_json(comparison: Comparison, group: Group) -> Json:
    match = group.match
    changes = comparison.changes(group)
    listed = changes.listed()
    return {
        "a": [comparison.a.layers[row].name for row in match.a],
        "b": [comparison.b.layers[row].name for row in match.b],
        "a_index": match.a,
        "b_index": match.b,
        "a_ms": group.a_ms,
        "b_ms": group.b_ms,
        "delta_ms": group.delta_ms,
        "matched_by": match.matched_by,
        "changes": [change.kind for change in listed],
        "details": {change.kind: [change.before, change.after] for change in listed if change.before},
        "tactic_known": changes.is_tactic_known,
    }
