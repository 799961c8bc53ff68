"""`trtview diff`: why is one build slower than another?"""

from __future__ import annotations

import argparse

from trtview.analysis.compare.budget import check_budget
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.gate import all_of, check_gate, with_outputs_judged
from trtview.analysis.compare.memory import check_memory
from trtview.analysis.compare.programs import ProgramComparison
from trtview.analysis.compare.spread import Spread
from trtview.analysis.compare.trend import FEWEST_RECORDINGS, Trend, are_of_several_commits
from trtview.analysis.compare.verdict import parse_metric
from trtview.cli import gating, options
from trtview.cli.diff_sides import TwoPrograms, open_or_measure
from trtview.cli.engine_options import add_engine_options
from trtview.cli.interface import app_for, is_interactive
from trtview.cli.option_values import count, number, percent, seconds
from trtview.cli.outputs import formats, write_document
from trtview.cli.parser import Parser
from trtview.cli.result_options import add_tolerance
from trtview.model.errors import UsageError
from trtview.report.diff_report import DiffReport
from trtview.report.program_diff_report import ProgramDiffReport
from trtview.report.render.csv_tables import DIFF_TABLES
from trtview.report.spread_report import SpreadReport
from trtview.report.trend_report import TrendReport

_DESCRIPTION = """\
Compares B against A. A side is a file, a folder, a recording, an engine or an ONNX model, or several files joined
with commas. With more than two sides it shows their spread, or the trend of recordings of several commits.
Give --run or --python once, or once for each side.

Exit status: 1 where the --fail-above gate trips, and 2 where it cannot be judged."""
_USUAL_FLAGS = """
    --fail-above --fail-memory-above --metric --min-effect --trend --run --different-outputs --rebuilds --shapes
    --useCudaGraph --python --record --format --json -o --full --top
"""


def build_parser() -> Parser:
    parser = Parser("diff", "A B [MORE...] [options]", _DESCRIPTION, "old.engine new.engine --fail-above 5%")
    parser.usual_flags = _USUAL_FLAGS.split()
    parser.add_argument("sides", nargs="*", metavar="SIDE")
    _add_comparing_options(parser)
    _add_report_options(parser)
    options.add_viewer_options(parser)
    options.add_common_options(parser)
    options.add_capture_options(parser)
    add_engine_options(parser, with_experiments=False)
    return parser


def _add_comparing_options(parser: Parser) -> None:
    group = parser.add_argument_group("comparing")
    add = group.add_argument
    several = number(int, 2)
    add("--run", action="append", default=[], metavar="N|NAME", help="which run of a side that holds several")
    add(
        "--metric",
        metavar="NAME",
        help="what the verdict is on: p99, wall, wall_p99, layers and so on (median compute)",
    )
    add("--min-effect", type=percent, default=0.02, metavar="2%", help="smaller changes count as the same")
    add("--trend", action=argparse.BooleanOptionalAction, help="show where the time changed (if commits differ)")
    parser.set_defaults(budget_ms=None)
    add(
        "--fail-above",
        action=gating.LimitOrBudget,
        metavar="5%|2.5ms",
        help="exit 1 where B is slower by more than this, or over this budget, or wrong",
    )
    add("--fail-memory-above", type=percent, metavar="10%", help="exit 1 where B takes this much more GPU memory")
    add("--different-outputs", action="store_true", help="do not compare two engines' outputs, as after retraining")
    with parser.live_options():
        add("--record", metavar="FILE", help="keep the live sides in one recording, a run per process")
        add_tolerance(group)
        add("--processes", type=several, default=3, metavar="N", help="fresh processes for each live engine (3)")
        add(
            "--time-limit",
            type=seconds,
            default=120.0,
            metavar="S",
            help="with --fail-above, measure two engines until the gate can decide, for at most S seconds (120)",
        )
    add("--rebuilds", type=several, metavar="N", help="build one ONNX model N times, and compare the builds")


def _add_report_options(parser: Parser) -> None:
    group = parser.add_argument_group("the report")
    add = group.add_argument
    names = [name for name, kind in formats().items() if not kind.exports_runs]
    add("--format", choices=names, help="the report's format (by the suffix of -o, or text)")
    add("--json", dest="format", action="store_const", const="json", help="the same as --format json")
    add("-o", "--output", metavar="FILE", help="write the report to this file")
    options.add_full_option(group)
    options.add_table_option(parser, group, DIFF_TABLES)
    add("--top", type=count, metavar="N", help="rows to list; 0 for all")


def run(arguments: list[str]) -> int:
    chosen = _parse(arguments)
    opened = open_or_measure(chosen)
    min_effect = chosen.min_effect
    if chosen.fail_above is not None:
        # A gate finer than the minimum effect lowers it, so that the verdict and the gate cannot disagree.
        min_effect = min(min_effect, chosen.fail_above)
    if isinstance(opened, TwoPrograms):
        return _show_programs(ProgramComparison(*opened, chosen.metric, min_effect), chosen)
    sides, outputs = opened
    if chosen.trend or (chosen.trend is None and are_of_several_commits(sides)):
        return _show_trend(Trend(sides, chosen.metric, min_effect), chosen)
    if len(sides) > 2 and gating.has_budget(chosen):
        raise UsageError("A budget takes two sides, or a trend, whose last recording it judges. Add --trend.")
    if len(sides) > 2 or chosen.rebuilds:
        return _show_spread(Spread(sides, chosen.metric, min_effect), chosen)
    comparison = Comparison(sides[0], sides[1], chosen.metric, min_effect, outputs)
    return _show_comparison(comparison, chosen)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = build_parser()
    chosen = parser.parse(arguments)
    if chosen.rebuilds and len(chosen.sides) != 1:
        parser.error("--rebuilds takes one ONNX model")
    if not chosen.rebuilds and len(chosen.sides) < 2:
        parser.error("name two things to compare")
    if chosen.fail_above is not None and len(chosen.sides) != 2:
        parser.error("--fail-above takes exactly two sides for a limit in percent")
    if chosen.trend and len(chosen.sides) < FEWEST_RECORDINGS:
        parser.error(f"--trend takes at least {FEWEST_RECORDINGS} recordings, the oldest first")
    if chosen.rebuilds and gating.has_budget(chosen):
        parser.error("--fail-above does not apply to --rebuilds")
    if chosen.fail_memory_above is not None and len(chosen.sides) != 2:
        parser.error("--fail-memory-above takes exactly two sides")
    if chosen.table in DIFF_TABLES and len(chosen.sides) != 2:
        parser.error(f"--table {chosen.table} takes exactly two sides")
    if chosen.saveEngine:
        parser.error("--saveEngine takes one build. Use it with `trtview record`")
    if chosen.metric:
        parse_metric(chosen.metric)  # refuses an unknown one before anything is measured
    return chosen


def _show_comparison(comparison: Comparison, chosen: argparse.Namespace) -> int:
    gates = []
    if chosen.fail_above is not None:
        gates.append(check_gate(comparison, chosen.fail_above, chosen.different_outputs))
    if gating.has_budget(chosen):
        budget = check_budget(comparison.sides[1], chosen.budget_ms, chosen.metric, owner="B")
        gates.append(with_outputs_judged(comparison, budget, chosen.different_outputs)._replace(budget=budget.budget))
    if chosen.fail_memory_above is not None:
        gates.append(check_memory(comparison.a, comparison.b, chosen.fail_memory_above))
    if gates:
        gate = all_of(gates)
        write_document(DiffReport(comparison, chosen.top, gate), chosen)
        return gating.announce(gate)
    if is_interactive(chosen):
        from trtview.tui.screens.diff import DiffScreen

        return app_for(chosen, lambda: DiffScreen(comparison)).show()
    write_document(DiffReport(comparison, chosen.top, None), chosen)
    return 0


def _show_programs(programs: ProgramComparison, chosen: argparse.Namespace) -> int:
    if chosen.fail_memory_above is not None:
        raise UsageError("--fail-memory-above takes two engines, as a program's memory is not seen.")
    if gating.has_budget(chosen):
        raise UsageError("A budget is for one engine. Pick it with --run.")
    gate = None
    if chosen.fail_above is not None:
        gate = programs.gate(chosen.fail_above, chosen.different_outputs)
    elif programs.engines and is_interactive(chosen):
        from trtview.tui.screens.program_diff import ProgramDiffScreen

        return app_for(chosen, lambda: ProgramDiffScreen(programs)).show()
    write_document(ProgramDiffReport(programs, chosen.top, gate), chosen)
    return gating.announce(gate)


def _show_trend(trend: Trend, chosen: argparse.Namespace) -> int:
    gate = None
    if gating.has_budget(chosen):
        last = trend.points[-1]
        gate = check_budget(last.side, chosen.budget_ms, chosen.metric, owner=last.label)
    elif is_interactive(chosen):
        from trtview.tui.screens.trend import TrendScreen

        return app_for(chosen, lambda: TrendScreen(trend)).show()
    write_document(TrendReport(trend, chosen.top, gate), chosen)
    return gating.announce(gate)


def _show_spread(spread: Spread, chosen: argparse.Namespace) -> int:
    if is_interactive(chosen):
        from trtview.tui.screens.spread import SpreadScreen

        return app_for(chosen, lambda: SpreadScreen(spread)).show()
    write_document(SpreadReport(spread, chosen.top), chosen)
    return 0
