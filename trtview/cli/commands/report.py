"""`trtview report`: prints the result."""

from __future__ import annotations

import argparse
import os

from trtview.analysis.structure.tree import GROUPINGS, tree_bases
from trtview.cli import console, inputs, options
from trtview.cli.outputs import check_outputs, emit, format_by_ending
from trtview.model.errors import InputError
from trtview.model.run import Run
from trtview.report.layer_tree.sorted_rows import SORT_KEYS, TreeOptions
from trtview.report.layer_tree.text_filter import TextFilter

FORMATS = ("text", "json", "csv", "markdown", "perfetto", "trtexec")


def add_report_options(parser: options.Parser) -> None:
    add = parser.add_argument_group("the report").add_argument
    add("--format", choices=FORMATS, metavar="KIND", help=f"{', '.join(FORMATS)} (by the suffix of -o, or text)")
    add("--json", dest="format", action="store_const", const="json", help="the same as --format json")
    add("-o", "--output", metavar="FILE", help="write here; for --format trtexec, a folder takes all three exports")
    add("--top", type=options.number(int, 0), default=20, metavar="N", help="rows under each parent; 0 for all (20)")
    add("--expand", action="store_true", help="open every row of the tree")
    add("--group", choices=GROUPINGS, default="structure", help="how layers are grouped")
    add("--sort", choices=SORT_KEYS, default="time", help="how rows are sorted")
    add("--filter", default="", metavar="TEXT", help="only rows that hold this text, or match re:PATTERN")
    add("--basis", choices=("kernel", "profiler"), help="which layer times to show (kernel, where traced)")


def run(arguments: list[str]) -> int:
    parser = options.Parser("report", "PATH... [options]", "Prints results. An engine or ONNX model is measured first.")
    options.add_input_options(parser)
    options.add_common_options(parser)
    add_report_options(parser)
    options.add_engine_options(parser)
    return report(parser.parse(arguments))


def report(chosen: argparse.Namespace, record_path: str | None = None) -> int:
    TextFilter(chosen.filter)
    chosen.format = chosen.format or format_by_ending(chosen.output)
    is_folder = chosen.format == "trtexec" and os.path.isdir(chosen.output or "")
    opened = inputs.open_named(chosen, None if is_folder else chosen.output, record_path)
    runs, failure = opened.runs, None
    if not runs:
        from trtview.cli.engine_jobs import make_job
        from trtview.cli.headless import measure
        from trtview.collect.recorder import Recorder

        job = make_job(opened, chosen)
        session = measure(job, Recorder(job.name, record_path, chosen.force) if record_path else None)
        runs, failure = [session.run], session.failure
    if is_folder:
        _write_all_exports(runs, chosen, inputs.inputs_of([opened], chosen))
    else:
        emit(render(runs, chosen), chosen.output, chosen.force)
    if chosen.format in ("csv", "perfetto", "trtexec"):  # these have no place for them
        for warning in (warning for each in runs for warning in each.warnings):
            console.say(f"Warning: {warning}")
    inputs.write_exports(runs, chosen)
    if failure:
        raise failure
    return 0


def render(runs: list[Run], chosen: argparse.Namespace) -> str:
    if chosen.format == "json":
        from trtview.report.render.json_report import report_json

        return console.json_text(report_json(runs))
    if chosen.format == "csv":
        from trtview.report.render.csv_table import report_csv
        from trtview.report.sections.overview import NO_LAYERS

        if not any(each.layers for each in runs):
            raise InputError(f"{runs[0].name} gives no CSV. {NO_LAYERS}")
        return report_csv(runs)
    if chosen.format == "markdown":
        from trtview.report.render.markdown import report_markdown

        return report_markdown(runs, chosen.top)
    if chosen.format == "perfetto":
        from trtview.report.render.perfetto import report_perfetto

        return console.json_text(report_perfetto(runs))
    if chosen.format == "trtexec":
        return inputs.export_text(runs, _available_exports(runs)[0])
    return _text(runs, chosen)


def tree_options(chosen: argparse.Namespace) -> TreeOptions:
    TextFilter(chosen.filter)
    return TreeOptions(chosen.top, chosen.expand, chosen.group, chosen.sort, chosen.filter, chosen.basis)


def _text(runs: list[Run], chosen: argparse.Namespace) -> str:
    from trtview.report.render.lines import plain_text
    from trtview.report.render.text import report_lines

    for each in runs:
        if chosen.basis and chosen.basis not in tree_bases(each):
            raise InputError(f"--basis {chosen.basis}: {each.name} has no such times.")
    tree = tree_options(chosen)
    width, is_ascii = console.terminal_width(chosen.output), console.wants_ascii(chosen.ascii)
    return "\n\n".join(plain_text(report_lines(each, tree, width), is_ascii) for each in runs)


def _available_exports(runs: list[Run]) -> list[str]:
    has = {
        "profile": all({"profiler", "total"} & set(each.bases) for each in runs),
        "times": all(each.warm.any() for each in runs),
        "layers": all(each.layers for each in runs),
    }
    if not any(has.values()):
        raise InputError(f"{runs[0].name} has no layers and no per-iteration times, which is all that trtexec exports.")
    return [kind for kind, is_there in has.items() if is_there]


def _write_all_exports(runs: list[Run], chosen: argparse.Namespace, read_files: list[str]) -> None:
    paths = {kind: os.path.join(chosen.output, f"{kind}.json") for kind in _available_exports(runs)}
    check_outputs(paths.values(), read_files, chosen.force)
    for kind, path in paths.items():
        emit(inputs.export_text(runs, kind), path, chosen.force)
