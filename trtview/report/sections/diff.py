"""A comparison as text, Markdown and JSON."""

from __future__ import annotations

from typing import Any

from trtview.analysis.compare.comparison import Comparison, Group
from trtview.analysis.compare.verdict import LAYER_SUM, Noise
from trtview.report.layer_tree.cells import Unit, unit_for
from trtview.report.render.json_report import SCHEMA
from trtview.report.render.lines import Cell, Line, heading, line_width, shorten, table, wrap
from trtview.report.render.markdown import escaped, markdown_table, warning_items
from trtview.report.sections.overview import platform_text, warning_lines
from trtview.wording.quantities import counted, duration_text

_NOISE_UNITS = {
    Noise.RUNS: "each side's timed runs",
    Noise.BLOCKS: "{} blocks of each run",
    Noise.PROCESSES_IN_TURN: "{} pairs of processes, run one after the other",
    Noise.INTERLEAVED_PROCESSES: "{} interleaved pairs of processes",
}
_TOO_LARGE_TO_CALL_THE_SAME = 0.1
VERDICT_STYLES = {"slower": "bad", "faster": "good"}


def metric_text(metric: str) -> str:
    return "the layer sum" if metric == LAYER_SUM else " ".join(metric.split("_")[::-1]) + " time"


def _signed(ms: float) -> str:
    return ("+" if ms > 0 else "") + duration_text(ms)


def verdict_sentence(comparison: Comparison) -> str:
    judged = comparison.judgement
    if judged.change is None or not judged.a_ms:
        return f"Whether B is slower is unknown: {comparison.why_unknown}."
    figures = f"{metric_text(judged.metric)} {duration_text(judged.b_ms)} against A's {duration_text(judged.a_ms)}"
    noise = "noise unknown"
    if judged.interval_ms and judged.is_noise_known:
        low, high = (ms / judged.a_ms for ms in judged.interval_ms)
        noise = f"95% interval {low:+.1%} to {high:+.1%} over {_NOISE_UNITS[judged.noise].format(judged.units)}"
    if judged.verdict != "same":
        return f"B is {abs(judged.change):.1%} {judged.verdict} than A: {figures} ({noise})."
    limit = f"{judged.smallest_visible_change:.1%}"
    seen = (
        f"the difference is under {limit}"
        if not judged.is_noise_known
        else f"a change of {limit} or more would have shown"
    )
    if abs(judged.change) > max(_TOO_LARGE_TO_CALL_THE_SAME, judged.min_effect):
        return f"The runs are too noisy to tell B from A, though B reads {judged.change:+.1%}: {figures} ({noise})."
    return f"B is the same as A, and {seen}: {figures} ({noise})."


def layers_sentence(comparison: Comparison) -> str:
    delta_ms = comparison.layers_delta_ms
    if delta_ms is None:
        return "The sides have no layer times in common. Add trtexec's --exportProfile to each."
    if comparison.has_partial_layers:
        return "A side's layers are incomplete, so the sums say nothing, and a layer may only seem added or removed."
    totals = f"{duration_text(comparison.b_total_ms)} against A's {duration_text(comparison.a_total_ms)}"
    sentence = f"B's {comparison.basis} times sum to {totals} ({_signed(delta_ms)})."
    judged_ms, rest_ms = comparison.judgement.delta_ms, comparison.unexplained_ms
    if comparison.judgement.metric == LAYER_SUM or judged_ms is None or rest_ms is None or abs(rest_ms) < 5e-5:
        return sentence
    opposite = " They point the other way, and" if judged_ms * delta_ms < 0 else " They"
    return (
        f"{sentence}{opposite} leave {_signed(rest_ms)} unexplained: launch gaps, overlap or the profiler's overhead."
    )


def summary_lines(comparison: Comparison, width: int, most_warnings: int | None = None) -> list[Line]:
    lines = wrap(verdict_sentence(comparison), width, VERDICT_STYLES.get(comparison.judgement.verdict, "bold"))
    for side, run in (("A", comparison.a), ("B", comparison.b)):
        lines.append(
            [
                (f"{side}  ", "bold"),
                (shorten(run.name, max(width - len(platform_text(run)) - 5, 24)), ""),
                (f"  {platform_text(run)}", "dim"),
            ]
        )
    return lines + wrap(layers_sentence(comparison), width) + warning_lines(comparison.warnings[:most_warnings], width)


def group_title(comparison: Comparison, group: Group) -> str:
    """Each side goes by its costliest layer."""

    def named(side: int, rows: list[int]) -> list[str]:
        values = (comparison.a, comparison.b)[side].layer_ms(comparison.basis)
        costliest = rows[:1] if values is None else sorted(rows, key=lambda row: -values[row])[:1]
        return [comparison.contents[side].label(row).text for row in costliest]

    a, b = named(0, group.match.a), named(1, group.match.b)
    if len(group.match.a) > 1 or len(group.match.b) > 1:
        ours, theirs = (
            f"{names[0]}{f' and {len(rows) - 1} more' if len(rows) > 1 else ''}"
            for names, rows in ((a, group.match.a), (b, group.match.b))
        )
        return f"{ours} -> {theirs}"
    return f"{a[0]} -> {b[0]}" if a and b and a != b else (a or b)[0]


def change_words(comparison: Comparison, group: Group) -> str:
    changes = comparison.changes(group)
    words = [
        f"{len(group.match.a)} became {len(group.match.b)}" if change.kind == "fusion" else change.kind
        for change in changes.listed()
    ]
    words += ["shape"] * bool(changes.shapes) + ["tactic unknown"] * (not changes.is_tactic_known)
    return ", ".join(words) or "unchanged"


def change_details(comparison: Comparison, group: Group) -> list[tuple[str, str, str]]:
    changes = comparison.changes(group)
    details = [
        (change.kind, change.before, change.after)
        for change in changes.listed()
        if change.before and change.kind != "fusion"
    ]
    return details + ([("shape", *changes.shapes)] if changes.shapes else [])


def diff_unit(comparison: Comparison) -> Unit:
    return unit_for(max(comparison.a_total_ms or 0, comparison.b_total_ms or 0))


def group_figures(group: Group, unit: Unit) -> list[str]:
    delta = unit.text(group.delta_ms)
    a, b = (unit.text(ms) if rows else "-" for ms, rows in ((group.a_ms, group.match.a), (group.b_ms, group.match.b)))
    return [f"+{delta}" if (group.delta_ms or 0) > 0 else delta, a, b]


def _shown_groups(comparison: Comparison, top: int) -> tuple[list[Group], list[Group]]:
    """The largest deltas, then a few additions and removals however small, and the rest."""
    groups = comparison.groups
    rest = groups[top:] if top else []
    lone = [group for group in rest if not (group.match.a and group.match.b) and group.delta_ms != 0][:5]
    return groups[: len(groups) - len(rest)] + lone, [
        group for group in rest if not any(group is other for other in lone)
    ]


def _rows(comparison: Comparison, top: int) -> list[list[str]]:
    unit, (shown, rest) = diff_unit(comparison), _shown_groups(comparison, top)
    rows = [
        [*group_figures(g, unit), g.match.matched_by, change_words(comparison, g), group_title(comparison, g)]
        for g in shown
    ]
    if rest:
        a_ms, b_ms = (
            sum((getattr(g, key) or 0 for g in rest), 0.0) if comparison.basis else None for key in ("a_ms", "b_ms")
        )
        summed = Group(rest[0].match._replace(a=[0], b=[0]), a_ms, b_ms)
        rows.append([*group_figures(summed, unit), "", "", f"{counted(len(rest), 'more group')} (--top 0 shows all)"])
    return rows


def _header(comparison: Comparison) -> list[str]:
    return [f"delta {diff_unit(comparison).name}", "A", "B", "matched by", "changes", "layer"]


def diff_lines(comparison: Comparison, top: int, terminal_width: int | None) -> list[Line]:
    width = min(terminal_width or 110, 110)
    lines = summary_lines(comparison, width)
    if not comparison.groups:
        return lines
    rows, header = _rows(comparison, top), _header(comparison)
    cells: list[list[Cell]] = [list(row[:-1]) for row in rows]
    drawn = table(header[:-1], cells, (3, 4))
    for line, row in zip(drawn, [header, *rows]):
        room = max(terminal_width - line_width(line) - 3, 24) if terminal_width else 1 << 30
        line.append((f"  {shorten(row[-1], room)}", ""))
    lines += heading("Layers", "ranked by delta") + drawn
    detailed = [(group, details) for group in comparison.groups[:10] if (details := change_details(comparison, group))][
        :3
    ]
    lines += heading("What changed in the largest") if detailed else []
    for group, details in detailed:
        lines.append([("  " + shorten(group_title(comparison, group), width - 2), "bold")])
        for kind, before, after in details:
            lines += [[(f"    {kind:<10}A  {before}", "")], [(f"{'':14}B  {after}", "")]]
    return lines


def diff_markdown(comparison: Comparison, top: int) -> str:
    lines = [f"**{escaped(verdict_sentence(comparison))}**", ""]
    lines += [
        f"- {side}: {escaped(f'{run.name}  {platform_text(run)}'.strip())}"
        for side, run in (("A", comparison.a), ("B", comparison.b))
    ]
    lines += ["", escaped(layers_sentence(comparison)), *warning_items(comparison.warnings)]
    return (
        "\n".join(
            lines
            + (markdown_table(_header(comparison), _rows(comparison, top), (0, 1, 2)) if comparison.groups else [])
        )
        + "\n"
    )


def diff_json(comparison: Comparison) -> dict[str, Any]:
    judged = comparison.judgement
    interval_ms = judged.interval_ms if judged.is_noise_known else None
    return {
        "schema": SCHEMA,
        "verdict": judged.verdict,
        "summary": verdict_sentence(comparison),
        "a": comparison.a.name,
        "b": comparison.b.name,
        "comparable": not comparison.obstacles,
        "warnings": comparison.warnings,
        "judged": {
            "metric": judged.metric,
            "a_ms": judged.a_ms,
            "b_ms": judged.b_ms,
            "delta_ms": judged.delta_ms,
            "interval_ms": interval_ms and list(interval_ms),
            "smallest_visible_percent": interval_ms and 100 * judged.smallest_visible_change,
        },
        "total": {
            "basis": comparison.basis,
            "a_ms": comparison.a_total_ms,
            "b_ms": comparison.b_total_ms,
            "delta_ms": comparison.layers_delta_ms,
            "unexplained_ms": comparison.unexplained_ms,
        },
        "groups": [_group_json(comparison, group) for group in comparison.groups],
    }


def _group_json(comparison: Comparison, group: Group) -> dict[str, Any]:
    a, b, matched_by = group.match
    changes = comparison.changes(group)
    listed = changes.listed()
    return {
        "a": [comparison.a.layers[row].name for row in a],
        "b": [comparison.b.layers[row].name for row in b],
        "a_index": a,
        "b_index": b,
        "a_ms": group.a_ms,
        "b_ms": group.b_ms,
        "delta_ms": group.delta_ms,
        "matched_by": matched_by,
        "changes": [change.kind for change in listed],
        "details": {change.kind: [change.before, change.after] for change in listed if change.before},
        "tactic_known": changes.is_tactic_known,
    }
