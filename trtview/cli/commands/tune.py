"""`trtview tune`: tries the advice, checks the outputs, and hands back the faster engine."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import shlex
import shutil

from trtview.cli import console, inputs, options, result_options
from trtview.cli.engine_jobs import make_job
from trtview.cli.engine_options import add_engine_options
from trtview.cli.following_studies import follow_study
from trtview.cli.option_values import list_of, number, percent, seconds
from trtview.cli.parser import Parser
from trtview.cli.reporting import write_plain_report
from trtview.cli.stop_requests import StopRequests
from trtview.cli.viewing import view_study
from trtview.collect.worker_session import Job
from trtview.formats.calibration_cache import read_calibration_cache
from trtview.model.errors import UsageError
from trtview.model.profile import Profile
from trtview.model.studies import TuningStudy
from trtview.opening.paths import Opened
from trtview.protocol.settings import Settings
from trtview.results.folder import ResultFiles, result_files
from trtview.results.work_folder import work_folder
from trtview.tuning.goal import Goal
from trtview.tuning.own_test import MaxDrop, OwnTest
from trtview.tuning.session import TuningSession
from trtview.tuning.steps.baseline import has_scales
from trtview.tuning.steps.catalogue import STEPS

_DESCRIPTION = """\
Builds and measures variants of a model, checks their outputs against ONNX Runtime's, and keeps the fastest.
The model is never changed. Ctrl+C keeps the best so far. Given an engine, it tries the run-time options."""
_EXAMPLE = "model.onnx --loadInputs=images/ --preprocess=imagenet -o tuned"
_USUAL_MAX_DROP = MaxDrop(0.01, is_a_share=True)
_UNCALIBRATED = ("int8", "best")
_ONE_RUN_FLAGS = (
    "--threads",
    "--idleTime",
    "--rate",
    "--iterations",
    "--duration",
    "--no-probes",
    "--infStreams",
    "--streams",
)
_USUAL_FLAGS = """
    --shapes --loadInputs --preprocess -o --tolerance --accuracy --max-drop --time-limit --steps --change-io
    --calib --json --full --python
"""


def build_parser() -> Parser:
    parser = Parser("tune", "MODEL.onnx [-o FOLDER] [options]", _DESCRIPTION, _EXAMPLE)
    parser.usual_flags = _USUAL_FLAGS.split()
    group = parser.add_argument_group("tuning")
    options.add_input_options(parser)
    add_engine_options(parser, with_experiments=False)
    options.add_output_options(parser)
    parser.leave_out(*_ONE_RUN_FLAGS, "--saveEngine", *options.EXPORT_FLAGS)
    group.add_argument(
        "-o",
        "--output",
        metavar="FOLDER",
        help="save the engine, its ONNX, the trtexec command and a recording here; or name a report",
    )
    with parser.live_options():
        _add_tuning_options(group)
    options.add_viewer_options(parser)
    options.add_common_options(parser)
    return parser


def _add_tuning_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    result_options.add_input_sets(group)
    result_options.add_tolerance(group)
    add(
        "--time-limit",
        type=seconds,
        default=600.0,
        metavar="10m",
        help="finish within this time",
    )
    add("--min-effect", type=percent, default=0.02, metavar="2%", help="keep only steps that gain this much")
    add(
        "--steps",
        type=list_of(tuple(STEPS)),
        default=list(STEPS),
        metavar="LIST",
        help=f"try only these steps, out of {', '.join(STEPS)}",
    )
    add("--change-io", action="store_true", help="let FP16 inputs and outputs win, which your program must then use")
    add("--trade-accuracy", action="store_true", help="let a step win that gains under 5%% with ten times the error")
    add("--calib", metavar="FILE", help="TensorRT's calibration cache, for the scales of INT8 and FP8")
    add(
        "--accuracy",
        type=_command,
        metavar="COMMAND",
        help="your own test, which decides in place of the tolerance: it gets an engine's path, and prints a score",
    )
    add("--max-drop", type=_max_drop, metavar="1%", help="how far that score may fall, as a share or in its own units")


def _command(text: str) -> list[str]:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a command: {error}") from error
    if not words:
        raise argparse.ArgumentTypeError("it needs a command")
    if not shutil.which(words[0]):
        raise argparse.ArgumentTypeError(f"{words[0]} is not a program that can be run")
    return words


def _max_drop(text: str) -> MaxDrop:
    amount = float(number(float, 0)(text.removesuffix("%")))
    if text.endswith("%"):
        return MaxDrop(amount / 100, is_a_share=True)
    return MaxDrop(amount, is_a_share=False)


def run(arguments: list[str]) -> int:
    chosen = _parse(arguments)
    with result_options.clearing_if_unusable(chosen, result_files):
        opened = inputs.open_named(chosen, chosen.output)
    if opened.runs:
        return _reopen(opened.profile, chosen)
    with result_options.reading_images(opened, chosen, result_files):
        return _tune_opened(opened, chosen)


def _tune_opened(opened: Opened, chosen: argparse.Namespace) -> int:
    with result_options.clearing_if_unusable(chosen, result_files):
        job = _baseline_job(opened, chosen)
    goal = _goal(chosen)
    files = result_files(chosen.folder or "", job.settings.engine.path)
    if chosen.folder:
        result_options.clear_folder(chosen.folder, files, inputs.inputs_of([opened], chosen), chosen.force)
    with contextlib.closing(StopRequests()) as requests:
        requests.listen()  # to the very end, so that no Ctrl+C can cost the winner
        return _tune(job, goal, files, chosen)


def _parse(arguments: list[str]) -> argparse.Namespace:
    """Returns the options, with -o as either `folder` or `output`, and --loadInputs as its sets of files."""
    parser = build_parser()
    chosen = parser.parse(arguments)
    if len(chosen.shapes) > 1:
        parser.error("a tuning takes one --shapes")
    if chosen.max_drop and not chosen.accuracy:
        parser.error("--max-drop bounds the score of your own test, so it needs --accuracy")
    result_options.settle(chosen)
    return chosen


def _reopen(profile: Profile, chosen: argparse.Namespace) -> int:
    first = profile.runs[0]
    if not any(study.run is first for study in profile.studies_of(TuningStudy)):
        raise UsageError(f"{first.paths[0]} holds no tuning. Name an ONNX model or an engine.")
    if chosen.folder:
        raise UsageError(
            f"-o {chosen.folder}: a recording holds no engine to save. Name a report, such as tuning.html."
        )
    return view_study(profile, chosen)


def _baseline_job(opened: Opened, chosen: argparse.Namespace) -> Job:
    if opened.models:  # a model allows more than the engine beside it
        opened = dataclasses.replace(opened, engines=[], archives=[])
    job = make_job(opened, chosen)
    job.settings = job.settings.with_engine(input_files=chosen.loadInputs[0])
    lacks_scales = job.settings.engine.is_onnx and not has_scales(job.graph)
    if chosen.calib and not lacks_scales:
        raise UsageError("--calib is for an ONNX model that has no Q/DQ nodes. This one has its scales already.")
    if lacks_scales and (chosen.int8 or chosen.best):
        if not chosen.calib and not any(chosen.loadInputs):
            raise UsageError(
                "The model has no Q/DQ nodes, so --int8 or --best would give wrong outputs. "
                "Give inputs to calibrate on with --loadInputs, or a calibration cache with --calib."
            )
        job.settings = _without_int8(job.settings)
    return job


def _without_int8(settings: Settings) -> Settings:
    """Returns the baseline of a line that asks for INT8, which is a step to try and has no scales until then."""
    switches = [switch for switch in settings.build.switches if switch not in _UNCALIBRATED]
    if "best" in settings.build.switches and "fp16" not in switches:
        switches.append("fp16")
    return settings.with_build(switches=switches)


def _goal(chosen: argparse.Namespace) -> Goal:
    goal = Goal(
        tolerance=chosen.tolerance,
        min_effect=chosen.min_effect,
        time_limit_s=chosen.time_limit,
        steps=[step for name, step in STEPS.items() if name in chosen.steps],
        may_change_interface=chosen.change_io,
        may_cost_accuracy=chosen.trade_accuracy,
    )
    if chosen.calib:
        goal = goal._replace(given_scales=read_calibration_cache(chosen.calib))
    if chosen.accuracy:
        goal = goal._replace(own_test=OwnTest(chosen.accuracy, chosen.max_drop or _USUAL_MAX_DROP))
    return goal


def _tune(job: Job, goal: Goal, files: ResultFiles, chosen: argparse.Namespace) -> int:
    """Runs the tuning to its end and hands back its results. Returns the exit status."""
    with work_folder(job.settings.build.cache_folder) as work:  # in the cache, as /tmp can be small
        session = TuningSession(job, chosen.loadInputs, goal, work, files)
        status = follow_study(session, chosen)
        _hand_back(session, files, chosen)
    return status


def _hand_back(session: TuningSession, files: ResultFiles, chosen: argparse.Namespace) -> None:
    """Writes the files that were asked for, and prints the report."""
    if chosen.folder:
        written = session.save_results()
        write_plain_report(session.recorded_profile(files.recording), chosen)
        console.say(f"Wrote {', '.join(written)}")
        return
    tuned = session.tuning
    write_plain_report(session.recorded_profile(tuned.name), chosen)
    if tuned.best and not tuned.is_of_an_engine:
        console.say("To keep the engine and its model, run this again with -o FOLDER. The builds are cached.")
