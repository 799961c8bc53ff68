"""The plain-text report."""

from __future__ import annotations

from trtview.analysis.findings.ranking import find_all
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.tree import Tree, cell_percents, cell_values, tree_bases
from trtview.analysis.structure.tree_node import Node
from trtview.model.run import Run
from trtview.report.layer_tree.cells import BASIS_TITLES, label_and_suffix, node_ms, percent_text, unit_for
from trtview.report.layer_tree.sorted_rows import TreeOptions, TreeRows
from trtview.report.layer_tree.text_filter import REPORT_BUDGET_S
from trtview.report.render.lines import Cell, Line, bar, heading, line_width, shorten, table, width_of, wrap
from trtview.report.sections import cold_and_idle, overview
from trtview.wording.quantities import counted

_PROSE_WIDTH = 110


def report_lines(run: Run, options: TreeOptions, terminal_width: int | None = None) -> list[Line]:
    """Names are shortened only for a terminal."""
    analysis, width = RunAnalysis(run), min(terminal_width or _PROSE_WIDTH, _PROSE_WIDTH)
    lines: list[Line] = [[(run.name, "bold"), (f"  {overview.platform_text(run)}", "")]]
    if method := "; ".join(filter(None, (overview.shapes_text(run.environment.shapes), overview.method_text(run)))):
        lines += wrap(method, width)
    lines += overview.warning_lines(run.warnings, width)
    if findings := find_all(analysis):
        lines += heading("Findings") + overview.findings_lines(run, findings, width)
    lines += overview.latency_section(run, width)
    lines += heading("Layers", overview.accounting_text(analysis) or "")
    if run.layers or run.trace:
        lines += _tree_lines(analysis, options, terminal_width)
    if hint := overview.layer_hint(run):
        lines += wrap(hint, width, lead=("  ", ""))
    return lines + cold_and_idle.all_sections(analysis, width) + overview.spikes_section(analysis)


def _tree_lines(analysis: RunAnalysis, options: TreeOptions, terminal_width: int | None) -> list[Line]:
    run = analysis.run
    basis = options.basis or next(iter(tree_bases(run)), None)
    tree, values = Tree(analysis.contents, options.grouping, basis), cell_values(run, basis)
    percents = cell_percents(run, basis)
    view = TreeRows(tree)
    view.sort_key = options.sort_key
    view.open_heaviest_path(values)
    view.sort(values, run.times.p99_ms)
    view.set_filter(options.filter, REPORT_BUDGET_S)
    total_ms = tree.total_ms(values)
    unit = unit_for(total_ms)
    beside = cell_values(run, "profiler") if basis == "kernel" and "profiler" in run.bases else None
    rows: list[list[Cell]] = []
    names: list[tuple[str, str, str]] = []

    def add_row(node: Node, depth: int, label: str, remark: str = "") -> None:
        is_layers = node.parent is not None and bool(node.cells) and node.cells[0] < tree.layer_count
        percent = node_ms(node, percents)
        row: list[Cell] = [unit.text(node_ms(node, values)), percent_text(percent), bar((percent or 0) / 100, 8)]
        row += [] if beside is None else [unit.text(node_ms(node, beside)) if is_layers else ""]
        rows.append(row + [shorten(tree.attribute(node, key) or "", 18) for key in ("type", "precision")])
        names.append(("  " * depth, label, remark))

    def add_children(parent: Node, is_filtered: bool) -> None:
        children = view.shown_children(parent, is_filtered)
        timed = [child for child in children if child.cells]
        hidden = timed[options.top :] if options.top else []
        untimed = [child for child in children if not child.cells]
        for child in timed[: len(timed) - len(hidden)]:
            add_child(child, is_filtered)
        if hidden:
            add_row(
                Node("group", "", [cell for node in hidden for cell in node.cells]),
                parent.depth + 1,
                f"{counted(len(hidden), 'more row')} (--top 0 shows all)",
            )
        for child in untimed:
            add_child(child, is_filtered)

    def add_child(child: Node, is_filtered: bool) -> None:
        label, suffix = label_and_suffix(tree, child)
        add_row(child, child.depth, label + suffix, tree.remark(child))
        is_closed_region = child.kind == "region" and len(child.cells) == 1
        if options.expand or view.is_open(child) or child.kind == "untied" or is_closed_region:
            add_children(child, is_filtered and not view.matches_itself(child))

    add_children(tree.root, bool(options.filter))
    header = [
        f"{BASIS_TITLES[basis]} {unit.name}",
        "%",
        "",
        *([] if beside is None else ["profiler"]),
        "type",
        "precision",
    ]
    kept = [column for column in range(len(header)) if column < 3 or any(row[column] for row in rows)]
    kept = kept[:3] if terminal_width and terminal_width < 100 else kept
    left = [place for place, column in enumerate(kept) if header[column] in ("", "type", "precision")]
    lines = table([header[column] for column in kept], [[row[column] for column in kept] for row in rows], left)
    for line, (indent, label, remark) in zip(lines, [("", "layer", ""), *names]):
        room = max(terminal_width - line_width(line) - len(indent) - 3, 20) if terminal_width else 1 << 30
        line.append((f"  {indent}{shorten(label, room)}", ""))
        if remark and room - width_of(label) >= 12:
            line.append((f"  {shorten(remark, room - width_of(label) - 2)}", "dim"))
    return lines
