"""`trtview check`: is an engine still right, and if not, where and why?"""

from __future__ import annotations

import argparse
import dataclasses

from trtview.checking.without_gpu import check_saved_outputs
from trtview.cli import inputs, options, result_options
from trtview.cli.check_engines import check_engines
from trtview.cli.check_model import check_model, mended_files
from trtview.cli.engine_jobs import make_job
from trtview.cli.engine_options import add_engine_options
from trtview.cli.outputs import clear_outputs
from trtview.cli.parser import Parser
from trtview.cli.reporting import write_plain_report
from trtview.cli.viewing import view_study
from trtview.formats.saved_outputs import holds_saved_outputs
from trtview.model.check import Check, Verdict
from trtview.model.errors import GpuError, InputError, UsageError
from trtview.model.profile import Profile
from trtview.model.studies import CheckStudy
from trtview.opening.paths import open_paths

_USAGE = "MODEL.onnx [ENGINE] [-o FOLDER] [options]\n       trtview check EXPECTED FOUND [options]"
_DESCRIPTION = """\
Compares an engine's outputs with ONNX Runtime's in FP32. Where they are wrong, it finds the node and the cause, and
fixes the model. EXPECTED and FOUND are two engines, or saved outputs: .npy, .npz or trtexec's --exportOutput.

Exit status: 0 where the outputs are right, 1 where they are wrong, and 2 where that is undecided."""
_EXAMPLE = "model.onnx --fp16 --loadInputs=inputs/ -o fixed"
_TIMING_FLAGS = (
    *("--threads", "--idleTime", "--rate", "--infStreams", "--streams"),
    *("--iterations", "--duration", "--no-probes"),
)
_EXIT_STATUSES = {Verdict.RIGHT: 0, Verdict.WRONG: 1, Verdict.UNDECIDED: 2}
_USUAL_FLAGS = "--fp16 --shapes --loadInputs --preprocess --tolerance --trace -o --record --json --full --python"


def build_parser() -> Parser:
    parser = Parser("check", _USAGE, _DESCRIPTION, _EXAMPLE)
    parser.usual_flags = _USUAL_FLAGS.split()
    group = parser.add_argument_group("checking")
    options.add_input_options(parser)
    add_engine_options(parser, with_experiments=False)
    options.add_output_options(parser)
    parser.leave_out(*_TIMING_FLAGS, "--saveEngine", *options.EXPORT_FLAGS)
    group.add_argument(
        "-o",
        "--output",
        metavar="FOLDER",
        help="save the fixed model, its engine, the trtexec command and a recording here; or name a report",
    )
    result_options.add_tolerance(group)
    with parser.live_options():
        result_options.add_input_sets(group)
        group.add_argument(
            "--trace", action="store_true", help="find each layer's error even where the outputs are right"
        )
        group.add_argument("--record", metavar="FILE", help="keep the check of a model in a recording")
    options.add_viewer_options(parser)
    options.add_common_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    chosen = build_parser().parse(arguments)
    result_options.settle(chosen)
    try:
        check = _check(inputs.named_paths(chosen), chosen)
    except GpuError as error:  # a gate has only three answers
        raise InputError(str(error)) from error
    return _EXIT_STATUSES[check.verdict]


def _check(paths: list[str], chosen: argparse.Namespace) -> Check:
    if any(map(holds_saved_outputs, paths)):
        return _check_saved_outputs(paths, chosen)
    with result_options.clearing_if_unusable(chosen, mended_files):
        opened = inputs.open_named(chosen, chosen.output)
    if opened.runs:
        return _reopen(opened.profile, chosen)
    if len(opened.models) == 1 and len(opened.engines) + len(opened.archives) <= 1:
        with result_options.reading_images(opened, chosen, mended_files):
            return check_model(opened, chosen)
    if len(paths) == 2:
        _refuse_what_needs_a_model(chosen)
        with result_options.reading_images(opened, chosen, mended_files):
            return _check_two_engines(paths, chosen)
    raise UsageError("Name one ONNX model, with its engine if you have one. Or name two engines, or two saved outputs.")


def _refuse_what_needs_a_model(chosen: argparse.Namespace) -> None:
    if chosen.folder:
        raise UsageError(f"-o {chosen.folder}: only an ONNX model can be fixed. Name a report, such as check.html.")
    if chosen.record or chosen.trace:
        raise UsageError("--record and --trace take one ONNX model, with its engine if you have one.")


def _check_saved_outputs(paths: list[str], chosen: argparse.Namespace) -> Check:
    if len(paths) != 2:
        raise UsageError("Saved outputs are checked in pairs: name the expected file, and then the one that was found.")
    _refuse_what_needs_a_model(chosen)
    with inputs.clearing_if_unreadable([chosen.output], paths, chosen, []):
        check = check_saved_outputs(paths[0], paths[1], chosen.tolerance)
    clear_outputs([chosen.output], paths, chosen.force)
    return _reported(check, chosen)


def _check_two_engines(paths: list[str], chosen: argparse.Namespace) -> Check:
    jobs = []
    for path in paths:
        job = make_job(open_paths([path]), chosen)
        settings = job.settings.with_engine(input_files=chosen.loadInputs[0])
        jobs.append(dataclasses.replace(job, name=path, settings=settings))
    check = check_engines(jobs[0], jobs[1], chosen.loadInputs, chosen.tolerance)
    if check is None:
        raise InputError(f"{paths[0]} and {paths[1]} do not have the same inputs and outputs.")
    return _reported(check, chosen)


def _reported(check: Check, chosen: argparse.Namespace) -> Check:
    write_plain_report(Profile.of_study(CheckStudy.without_a_run(check)), chosen)
    return check


def _reopen(profile: Profile, chosen: argparse.Namespace) -> Check:
    checks = profile.studies_of(CheckStudy)
    if len(checks) != 1:
        raise UsageError(f"{profile.runs[0].paths[0]} holds no check. Name an ONNX model, engines or saved outputs.")
    _refuse_what_needs_a_model(chosen)
    view_study(profile, chosen)
    return checks[0].check
