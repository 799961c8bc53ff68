"""`trtview check` on an ONNX model: against ONNX Runtime on a GPU, and by its ranges alone without one."""

from __future__ import annotations

import argparse
import contextlib
import shutil
from dataclasses import replace
from pathlib import Path

from trtview.checking.without_gpu import check_ranges
from trtview.checking.yardstick import has_the_tune_extra
from trtview.cli import console, inputs, result_options
from trtview.cli.engine_jobs import make_job
from trtview.cli.following_studies import follow_study
from trtview.cli.reporting import write_plain_report
from trtview.cli.stop_requests import StopRequests
from trtview.collect.ask_installation import ask_installation
from trtview.collect.worker_session import Job
from trtview.formats.trtexec_line import is_strongly_typed
from trtview.model.check import Check
from trtview.model.errors import InputError, UsageError
from trtview.model.profile import Profile
from trtview.model.studies import CheckStudy
from trtview.opening.paths import Opened
from trtview.protocol.settings import BuildSettings, Settings
from trtview.results.folder import ResultFiles, result_files
from trtview.results.work_folder import work_folder
from trtview.worker.tensorrt.input_values import npy_shape


def mended_files(folder: str, model_path: str) -> ResultFiles:
    return result_files(folder, model_path, adjective="mended", recording="check")


def check_model(opened: Opened, chosen: argparse.Namespace) -> Check:
    """Checks the opened model, or the engine that was named with it, and writes the report and any files."""
    if not has_the_tune_extra():
        raise UsageError('Checking a model needs ONNX Runtime: pip install "trtview[tune]".')
    with result_options.clearing_if_unusable(chosen, mended_files):
        model = _model_job(opened, chosen)
        engine = _engine_job(opened, chosen)
    files = mended_files(chosen.folder or "", model.settings.engine.path)
    if chosen.folder:
        result_options.clear_folder(chosen.folder, files, inputs.inputs_of([opened], chosen), chosen.force)
    tensorrt = _usable_tensorrt(model)
    with work_folder(model.settings.build.cache_folder) as work:  # in the cache, as /tmp can be small
        if tensorrt is None and engine is None:
            return _check_ranges(model.settings, work, chosen)
        return _check_on_the_gpu(model, engine, tensorrt or "", work, files, chosen)


def _model_job(opened: Opened, chosen: argparse.Namespace) -> Job:
    job = make_job(replace(opened, engines=[], archives=[]), chosen)
    settings = job.settings.with_engine(input_files=chosen.loadInputs[0])
    if not settings.engine.shape_sets and not settings.build.shape_ranges:
        settings = settings.with_engine(shape_sets=_shapes_of(chosen.loadInputs))
    return replace(job, settings=settings)


def _shapes_of(input_sets: list[dict[str, str]]) -> list[dict[str, list[int]]]:
    """Returns each set of shapes that the files have, so that the profile is built to hold them all."""
    shape_sets = []
    for files in input_sets:
        # A file of one dimension may hold a shape's values, which the build finds out.
        shapes = {name: shape for name, path in files.items() if len(shape := npy_shape(path) or []) > 1}
        if shapes and shapes not in shape_sets:
            shape_sets.append(shapes)
    return shape_sets


def _engine_job(opened: Opened, chosen: argparse.Namespace) -> Job | None:
    if not opened.engines and not opened.archives:
        return None
    job = make_job(opened, chosen)
    settings = job.settings.with_engine(input_files=chosen.loadInputs[0])
    # The build options say how the engine was built, so the warning that they have no effect would be wrong.
    return replace(job, settings=replace(settings, build=BuildSettings()), warnings=[])


def _usable_tensorrt(job: Job) -> str | None:
    """Returns the version of the TensorRT that would build the job, as a run gives it, or None where none can."""
    engine = job.settings.engine
    installed = ask_installation(job.python, engine.device)
    versions = [version for name, version in installed.runtimes.items() if engine.runtime in (None, name)]
    if not versions or not installed.gpu:
        return None
    return versions[0].removeprefix("TensorRT").lstrip("- ")


def _check_ranges(settings: Settings, work: Path, chosen: argparse.Namespace) -> Check:
    with contextlib.closing(console.ProgressLine()) as progress:
        check = check_ranges(settings, chosen.loadInputs, chosen.tolerance, work, progress.show)
    write_plain_report(Profile.of_study(CheckStudy.without_a_run(check)), chosen)
    return check


def _check_on_the_gpu(
    model: Job, engine: Job | None, tensorrt: str, work: Path, files: ResultFiles, chosen: argparse.Namespace
) -> Check:
    from trtview.checking.checker import Request
    from trtview.checking.session import CheckSession

    request = Request(
        model,
        engine,
        given=chosen.loadInputs,
        tolerance=chosen.tolerance,
        is_typed=is_strongly_typed(model.settings.build, tensorrt),
        always_traces=chosen.trace,
    )
    session = CheckSession(request, work, files)
    with contextlib.closing(StopRequests()) as requests:
        requests.listen()  # to the very end, so that no Ctrl+C can cost what was found
        follow_study(session, chosen)
        written = session.save_results() if chosen.folder else []
        if chosen.record:
            written.append(_copy_recording(session.recording, chosen.record))
        write_plain_report(session.recorded_profile(written[-1] if written else model.name), chosen)
    if written:
        console.say(f"Wrote {', '.join(written)}")
    if session.check.mend and not chosen.folder:
        console.say("To keep the fixed model and its engine, run this again with -o FOLDER.")
    return session.check


def _copy_recording(recording: Path, target: str) -> str:
    try:
        with recording.open("rb") as source, open(target, "wb") as copy:
            shutil.copyfileobj(source, copy)
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from error
    return target
