"""The spread of several builds as text, Markdown and JSON."""

from __future__ import annotations

from typing import Any

from trtview.analysis.compare.spread import Spread
from trtview.report.render.json_report import SCHEMA
from trtview.report.render.lines import Line, heading, shorten, table, wrap
from trtview.report.render.markdown import escaped, markdown_table, warning_items
from trtview.report.sections.diff import metric_text
from trtview.report.sections.overview import warning_lines
from trtview.wording.quantities import duration_text

_MEMBER_HEADER = ("run", "time", "against the first", "groups changed", "MHz", "W")
_LAYER_HEADER = ("range", "least", "most", "changes", "layer")


def spread_sentence(spread: Spread) -> str:
    values = [member.ms for member in spread.members if member.ms]
    if spread.relative_range is None:
        return "The spread is unknown: these runs have no time in common."
    others = spread.members[1:]
    if all(member.verdict == "same" for member in others):
        cause = "Each is the same as the first, within the noise."
    elif any(member.changed_groups for member in others if member.verdict != "same"):
        cause = "Runs that differ were built with other tactics or fusions."
    elif all(member.changed_groups == 0 for member in others):
        cause = "The tactics are the same, so look at clocks, power and noise."
    else:
        cause = "Whether tactics differ is unknown. Build with --profilingVerbosity=detailed."
    span = f"{duration_text(min(values))} to {duration_text(max(values))}"
    return (
        f"{len(spread.members)} runs spread by {spread.relative_range:.1%} in {metric_text(spread.metric)}, from "
        f"{span}. {cause}"
    )


def _member_rows(spread: Spread, name_width: int) -> list[list[str]]:
    return [
        [
            shorten(member.name, name_width),
            duration_text(member.ms),
            member.verdict,
            ""
            if member.verdict == "base"
            else "unknown"
            if member.changed_groups is None
            else str(member.changed_groups),
            *("n/a" if value is None else f"{value:.0f}" for value in (member.sm_mhz, member.power_w)),
        ]
        for member in spread.members
    ]


def _layer_rows(spread: Spread, top: int, name_width: int) -> list[list[str]]:
    return [
        [
            *map(duration_text, (layer.range_ms, min(layer.ms), max(layer.ms))),
            ", ".join(layer.changes),
            shorten(layer.names[0] + (f" and {len(layer.names) - 1} more" if len(layer.names) > 1 else ""), name_width),
        ]
        for layer in spread.layers[: top or None]
    ]


def spread_lines(spread: Spread, top: int, width: int) -> list[Line]:
    lines = wrap(spread_sentence(spread), width, "bold") + warning_lines(spread.warnings, width)
    lines += [[], *table(_MEMBER_HEADER, _member_rows(spread, max(width - 60, 20)))]
    if spread.layers:
        lines += heading("Layers that vary most", f"{spread.basis} times")
        lines += table(
            _LAYER_HEADER,
            _layer_rows(
                spread,
                top,
                max(width - 34 - max(len(", ".join(layer.changes)) for layer in spread.layers[: top or None]), 12),
            ),
            (3, 4),
        )
    return lines


def spread_markdown(spread: Spread, top: int) -> str:
    lines = [f"**{escaped(spread_sentence(spread))}**", *warning_items(spread.warnings)]
    lines += markdown_table(_MEMBER_HEADER, _member_rows(spread, 1000), (1, 3, 4, 5))
    return "\n".join(lines + markdown_table(_LAYER_HEADER, _layer_rows(spread, top, 1000), (0, 1, 2))) + "\n"


def spread_json(spread: Spread) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "summary": spread_sentence(spread),
        "warnings": spread.warnings,
        "metric": spread.metric,
        "basis": spread.basis,
        "spread_percent": spread.relative_range and 100 * spread.relative_range,
        "runs": [member._asdict() for member in spread.members],
        "layers": [{**layer._asdict(), "range_ms": layer.range_ms} for layer in spread.layers],
    }
