"""`trtview capacity`: how much can this GPU serve?"""

from __future__ import annotations

import argparse
import dataclasses
from functools import partial

from trtview.cli import feeds, inputs, options
from trtview.cli.engine_jobs import make_job
from trtview.cli.engine_options import add_engine_options
from trtview.cli.interface import is_interactive
from trtview.cli.option_values import milliseconds, number, positive
from trtview.cli.parser import Parser
from trtview.cli.reporting import write_plain_report
from trtview.cli.viewing import view_study
from trtview.collect.recorder import Recorder
from trtview.collect.worker_session import Job, WorkerSession
from trtview.model.capacity import LoadTest
from trtview.model.errors import GpuError, UsageError
from trtview.model.profile import Profile
from trtview.model.studies import CapacitySearch
from trtview.protocol.roles import FindCapacity
from trtview.report.studies import capacity

_DESCRIPTION = """\
Searches batch sizes, contexts and CUDA graphs for the highest throughput whose p99 latency meets a budget.
With no budget it shows the curve and its knee. Ctrl+C keeps what was measured."""
_EXAMPLE = "model.engine --budget 10ms --rate 20000"
_USUAL_FLAGS = """
    --budget --rate --arrivals --batches --infStreams --useCudaGraph --noCudaGraph --offer --duration --shapes
    --record --json -o --full --python
"""


def build_parser() -> Parser:
    parser = Parser("capacity", "ENGINE [--budget 10ms] [options]", _DESCRIPTION, _EXAMPLE)
    parser.usual_flags = _USUAL_FLAGS.split()
    search = parser.add_argument_group("the search")
    options.add_input_options(parser)
    add_engine_options(parser, with_experiments=False)
    parser.leave_out("--threads", "--idleTime", "--iterations", "--passes", "--no-probes", *options.EXPORT_FLAGS)
    with parser.live_options():
        _add_search_options(search)
    parser.live_flags.remove("--rate")  # it applies to a recording too
    # The search has taken over these options' flags, and decides for itself how each inference runs.
    parser.set_defaults(rate=None, infStreams=None, useCudaGraph=False)
    for flag in ("--exposeDMA", "--useSpinWait"):  # both hold in a search anyway
        parser.add_argument(flag, action="store_true", help=argparse.SUPPRESS)
    options.add_output_options(parser)
    options.add_viewer_options(parser)
    options.add_common_options(parser)
    return parser


def _add_search_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--budget", type=milliseconds, metavar="10ms", help="the highest p99 latency of a request")
    add(
        "--arrivals",
        choices=("poisson", "fixed"),
        default="poisson",
        help="requests come at random, or evenly as from cameras",
    )
    add(
        "--rate", dest="needed", type=positive, metavar="HZ", help="say how many GPUs this many samples per second need"
    )
    add(
        "--batches",
        type=_batches,
        default=[],
        metavar="1,8",
        help="try only these batch sizes (the profiles' powers of two)",
    )
    add("--infStreams", "--streams", dest="contexts", type=number(int, 1), metavar="N", help="try only N contexts")
    add("--useCudaGraph", dest="graphs", action="store_true", default=None, help="try only CUDA graphs")
    add("--noCudaGraph", dest="graphs", action="store_false", default=None, help="try only plain launches")
    add("--offer", type=positive, metavar="HZ", help="try only this load, in samples per second")
    add(
        "--duration",
        type=positive,
        default=LoadTest.confirm_s,
        metavar="S",
        help="length of the run that confirms the answer (5)",
    )
    add("--record", metavar="FILE", help="keep the search in a recording")


def _batches(text: str) -> list[int]:
    return sorted(set(map(number(int, 1), text.split(","))))


def run(arguments: list[str]) -> int:
    chosen = _parse(arguments)
    opened = inputs.open_named(chosen, chosen.output)
    if opened.runs:
        return view_study(_reopened(opened.profile, chosen.needed), chosen)
    job = make_job(opened, chosen)
    job.role = partial(FindCapacity, load_test=load_test(chosen))
    recorder = feeds.recorder_for(job.name, chosen, holds_many_runs=True)
    if is_interactive(chosen):
        shown = _search_in_interface(job, recorder, chosen)
        _finish(shown.feed, chosen)
        return shown.status
    _finish(feeds.measure(job, recorder), chosen)
    return 0


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = build_parser()
    chosen = parser.parse(arguments)
    if len(chosen.shapes) > 1:
        parser.error("a search takes one --shapes")
    if chosen.format == "trtexec":
        parser.error("trtexec has no export for a search")
    if chosen.offer and chosen.needed:
        parser.error("--rate needs the most that one GPU serves, and --offer tries only one load")
    return chosen


def load_test(chosen: argparse.Namespace) -> LoadTest:
    """Returns what the search looks for."""
    return LoadTest(
        budget_ms=chosen.budget,
        arrivals=chosen.arrivals,
        needed_per_s=chosen.needed,
        confirm_s=chosen.duration,
        batches=chosen.batches,
        contexts=chosen.contexts,
        cuda_graph=chosen.graphs,
        offered_per_s=chosen.offer,
    )


def _reopened(profile: Profile, needed_per_s: float | None) -> Profile:
    """Returns the recorded searches, each asking for `needed_per_s` where that is given."""
    search_by_run = {search.run: search for search in profile.studies_of(CapacitySearch)}
    reopened = Profile(profile.runs)
    for recorded in profile.runs:
        search = search_by_run.get(recorded)
        if not search:
            raise UsageError(f"{recorded.paths[0]} holds no search. Name an engine or an ONNX model.")
        if needed_per_s and search.test.offered_per_s:
            raise UsageError(f"--rate needs the most that one GPU serves, and {recorded.paths[0]} tried only one load.")
        if needed_per_s:
            search = dataclasses.replace(search, test=dataclasses.replace(search.test, needed_per_s=needed_per_s))
        reopened.studies.append(search)
    return reopened


def _search_in_interface(job: Job, recorder: Recorder | None, chosen: argparse.Namespace) -> feeds.Shown[WorkerSession]:
    from trtview.tui.screens.study import StudyScreen, StudyState

    def look_at(session: WorkerSession) -> StudyState:
        session.poll()
        study = None
        if session.has_samples:
            study = capacity.study(_search_of(session), is_running=not session.has_ended)
        status = None if session.has_ended else session.status
        return StudyState(study, session.profile, status)

    return feeds.follow_in_interface(
        start=lambda: WorkerSession(job, recorder),
        make_screen=lambda session: StudyScreen(partial(look_at, session)),
        chosen=chosen,
        warning_if_stopped="The search was stopped before its end.",
    )


def _search_of(session: WorkerSession) -> CapacitySearch:
    """Returns the search of a session that has measured a point."""
    return session.profile.studies_of(CapacitySearch)[0]


def _finish(session: WorkerSession, chosen: argparse.Namespace) -> None:
    """Prints what was measured, and raises where the search failed."""
    if session.has_samples:
        write_plain_report(session.profile, chosen)
    feeds.say_where_recorded(session.recorder)
    feeds.raise_any_failure(session)
    if session.has_samples and not capacity.capacity_of(_search_of(session)).peak:
        raise GpuError("No setup could be measured.")
