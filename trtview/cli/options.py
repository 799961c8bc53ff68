"""The groups of options that several commands have. Those for running an engine are in `engine_options`."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator

from trtview.analysis.structure.tree import GROUPINGS
from trtview.cli.engine_options import add_engine_options
from trtview.cli.errors import blaming_the_command_line
from trtview.cli.option_values import count, number, positive, seconds
from trtview.cli.outputs import LAYERS_TABLE, formats, settle_table
from trtview.cli.parser import Parser
from trtview.model.errors import UsageError
from trtview.model.stretch import Stretch
from trtview.report.layer_tree.columns import SORT_KEYS
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.layer_tree.text_filter import TextFilter
from trtview.report.render.csv_tables import RUN_TABLES

EXPORT_FLAGS = {"--exportProfile": "profile", "--exportTimes": "times", "--exportLayerInfo": "layers"}


class _FormatNames:
    """The choices of --format. The renderers are imported only when a format is named, or for the help."""

    def __iter__(self) -> Iterator[str]:
        return iter(formats())


def add_common_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--force", action="store_true", help="overwrite files that exist")
    add("--ascii", action="store_true", help="draw with ASCII only (automatic where the locale is not UTF-8)")


def add_viewer_options(parser: Parser) -> None:
    add = parser.add_argument_group("the interface").add_argument
    add("--refresh", type=number(float, 0.1), default=2.0, metavar="HZ", help="screen updates per second (2)")
    add("--color", choices=("auto", "always", "never"), default="auto", help="auto honours NO_COLOR")
    add("--theme", metavar="NAME", help="dark, light, terminal or one of Textual's (the last one chosen)")


def add_input_options(parser: Parser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="an engine, ONNX, recording, trtexec file or folder, or -")
    add("--loadEngine", "--onnx", action="append", default=[], metavar="FILE", help="the same as a PATH")
    add("--run", metavar="N|NAME", help="which run, or which engine of an archive")
    exports = parser.add_argument_group("trtexec's exports")
    for flag, kind in EXPORT_FLAGS.items():
        exports.add_argument(flag, dest=f"export_{kind}", metavar="FILE")


def export_paths(chosen: argparse.Namespace) -> dict[str, str]:
    """Returns where each kind of trtexec's exports was asked for. A command without those options has none."""
    paths = {kind: getattr(chosen, f"export_{kind}", None) for kind in EXPORT_FLAGS.values()}
    return {kind: path for kind, path in paths.items() if path is not None}


def add_capture_options(parser: Parser) -> None:
    add = parser.add_argument_group("a capture of Nsight Systems").add_argument
    add("--from", dest="from_s", type=seconds, metavar="S", help="read from this many seconds into it")
    add("--to", dest="to_s", type=seconds, metavar="S", help="read up to this many seconds into it")


def stretch(chosen: argparse.Namespace) -> Stretch:
    """Returns the part of a capture to read. A command without those options reads all of it."""
    chosen_part = Stretch(getattr(chosen, "from_s", None), getattr(chosen, "to_s", None))
    if chosen_part.to_s is not None and chosen_part.to_s <= (chosen_part.from_s or 0):
        raise UsageError("--to must be later than --from.")
    return chosen_part


def add_peak_options(parser: Parser) -> None:
    add = parser.add_argument_group("a GPU that trtview does not know").add_argument
    add("--peak-tflops", type=positive, metavar="N", help="the GPU's peak dense TFLOP/s")
    add("--peak-gbps", type=positive, metavar="N", help="the GPU's peak memory bandwidth, in GB/s")


def add_output_options(parser: Parser) -> argparse._ArgumentGroup:
    """Adds the report's format and file, and returns their group."""
    group = parser.add_argument_group("the report")
    add = group.add_argument
    add(
        "--format",
        choices=_FormatNames(),
        metavar="KIND",
        help="%(choices)s (by the suffix of -o, or text). With trtexec, -o can be a folder",
    )
    add("--json", dest="format", action="store_const", const="json", help="the same as --format json")
    add("-o", "--output", metavar="FILE", help="write the report here, as in report.html")
    add_full_option(group)
    return group


def add_full_option(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--full", action="store_true", help="print every section, and not only the summary")


def add_table_option(parser: Parser, group: argparse._ArgumentGroup, tables: Iterable[str]) -> None:
    choices = [LAYERS_TABLE, *tables]
    group.add_argument("--table", choices=choices, metavar="NAME", help="write this table as CSV: %(choices)s")
    parser.after_parsing.append(settle_table)


def add_report_options(parser: Parser) -> None:
    """Adds the output options, and those for the layer tree."""
    group = add_output_options(parser)
    add_table_option(parser, group, RUN_TABLES)
    add = group.add_argument
    add("--top", type=count, metavar="N", help="rows under each parent; 0 for all")
    add("--expand", action="store_true", help="open every row of the tree")
    add("--group", choices=GROUPINGS, default="structure", help="how layers are grouped")
    add("--sort", choices=SORT_KEYS, help="how rows are sorted (by time; CSV keeps the order in which they run)")
    add("--filter", default="", metavar="TEXT", help="only rows that contain this text, or match re:PATTERN")
    add("--basis", choices=("kernel", "profiler"), help="which layer times to show (kernel, where traced)")


def tree_options(chosen: argparse.Namespace) -> TreeOptions:
    """Returns the options for the layer tree. Raises where --filter is a pattern that cannot be used."""
    with blaming_the_command_line():
        TextFilter(chosen.filter)  # made only to see whether it can be
    return TreeOptions(
        top=chosen.top,
        expand=chosen.expand,
        grouping=chosen.group,
        sort_key=chosen.sort,
        filter=chosen.filter,
        basis=chosen.basis,
    )


def add_view_options(parser: Parser) -> None:
    """Adds all that `trtview PATH...` and `trtview demo` have in common."""
    with parser.live_options():
        parser.add_argument("--record", metavar="FILE", help="write a recording as the run goes")
    parser.add_argument("--replay", action="store_true", help="play a recording back, instead of opening it at its end")
    add_viewer_options(parser)
    add_common_options(parser)
    add_peak_options(parser)
    add_report_options(parser)
    add_engine_options(parser)
