"""Runs as Markdown, for an issue or a pull request."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from trtview.analysis.findings.ranking import find_all
from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.run import Run
from trtview.model.stats import Stats
from trtview.report.layer_tree.cells import BASIS_TITLES, percent_text
from trtview.report.sections import overview
from trtview.wording.quantities import counted, printable

_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~!#$@]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]")


def escaped(text: str) -> str:
    """Nothing in the result is markup, a link or a mention."""
    return _ACTIVE.sub(lambda match: "\\" + match[0], printable(text))


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[int]) -> list[str]:
    rule = ["---:" if column in numeric else "---" for column in range(len(header))]
    return [
        "",
        *("| " + " | ".join(row) + " |" for row in (header, rule, *([escaped(cell) for cell in row] for row in rows))),
    ]


def warning_items(warnings: Sequence[str]) -> list[str]:
    return ["", *(f"- **Warning:** {escaped(text)}" for text in warnings)] if warnings else []


def report_markdown(runs: Sequence[Run], top: int) -> str:
    return "\n\n".join("\n".join(_run_lines(run, top)) for run in runs) + "\n"


def _run_lines(run: Run, top: int) -> list[str]:
    analysis = RunAnalysis(run)
    about = "; ".join(
        filter(
            None, (overview.platform_text(run), overview.shapes_text(run.environment.shapes), overview.method_text(run))
        )
    )
    lines = [f"## {escaped(run.name)}", *(["", escaped(about)] if about else []), *warning_items(run.warnings)]
    if findings := find_all(analysis):
        lines += ["", "### Findings", ""]
        lines += [f"- **{finding.id}**: {escaped(finding.message)} {escaped(finding.advice)}" for finding in findings]
    if run.has_latency:
        rows = [
            [name, *("" if value is None else f"{value:.4f}" for value in stats)]
            for metric, name in overview.LATENCY_ROWS.items()
            if (stats := run.latency(metric))
        ]
        lines += ["", "### Latency", *markdown_table(["ms", *Stats._fields], rows, range(1, 8))]
    if run.layers:
        lines += ["", "### Layers", *_layer_table(analysis, top)]
    if hint := overview.layer_hint(run):
        lines += ["", escaped(hint)]
    return lines


def _layer_table(analysis: RunAnalysis, top: int) -> list[str]:
    layers, measured = analysis.run.layers, analysis.run.layer_ms(analysis.basis)
    values = np.full(len(layers), np.nan) if measured is None else measured
    known = analysis.run.layer_percent(analysis.basis)
    percents, order = np.full(len(layers), np.nan) if known is None else known, np.argsort(-values, kind="stable")
    shown = order[: top or None]
    named = [(layers[row].name, [row], layers[row].type, layers[row].precision) for row in shown]
    if len(shown) < len(order):
        named.append((counted(len(order) - len(shown), "more layer"), order[top:].tolist(), None, None))
    rows = [
        [
            name,
            f"{ms:.4f}" if (ms := values[own].sum()) == ms else "",
            percent_text(percents[own].sum()),
            kind or "",
            precision or "",
        ]
        for name, own, kind, precision in named
    ]
    return markdown_table(["layer", f"{BASIS_TITLES[analysis.basis]} ms", "%", "type", "precision"], rows, (1, 2))
