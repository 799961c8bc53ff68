"""From what was opened, and the options, to a job that a worker can run."""

from __future__ import annotations

import argparse
import atexit
import os
import tempfile

from trtview.cli import console
from trtview.cli.commits import chosen_commit
from trtview.cli.engine_settings import runtime_cache_folder, settings_for
from trtview.cli.trtexec_flags import FLAGS, Handling
from trtview.collect.worker_session import Job
from trtview.formats.merge.model_fit import model_beside
from trtview.formats.onnx_graph import read_onnx
from trtview.formats.torch_archive import find_engines
from trtview.model.errors import DamagedInputError, InputError, UsageError, naming_file
from trtview.model.plan import HEAD_BYTES, read_plan_header, truncation
from trtview.opening.paths import Opened
from trtview.opening.picking import pick_index
from trtview.protocol.settings import BuildSettings, EngineSettings, MethodSettings, ScheduleSettings, Settings
from trtview.wording.quantities import bytes_text

_HOW_TO_PICK = "Pick one with --run, or compare them with `trtview diff`"


def make_job(opened: Opened, chosen: argparse.Namespace, is_endless: bool = False) -> Job:
    """Returns the job for an opened engine or archive, or else for a model. --run picks among several."""
    return make_picked_job(opened, chosen, chosen.run, is_endless)


def make_picked_job(opened: Opened, chosen: argparse.Namespace, pick: str | None, is_endless: bool = False) -> Job:
    """Does what `make_job` does, for a command with a --run for each side."""
    is_onnx = not (opened.engines or opened.archives)
    path = _pick_path(opened, pick)
    job = Job(
        name=os.path.basename(path),
        settings=settings_for(path, chosen, is_endless).with_engine(is_onnx=is_onnx),
        python=chosen_python(chosen),
        hang_timeout_s=chosen.hang_timeout,
        commit=chosen_commit(chosen),
    )
    if path in opened.archives:
        _unpack_engine(job, pick)
    if not is_onnx:
        _check_whole(job.settings.engine)
    job.warnings += _unheeded_flag_warnings(chosen.unheeded_flags, job.settings)
    if is_onnx:
        _attach_model(job, path)
    elif len(opened.models) == 1:
        _attach_model(job, opened.models[0])
    else:
        _attach_model_beside(job, path)
    return job


def describing_job(path: str, python: str | None) -> Job:
    """Returns a job that only loads an engine and runs it once, for its layer information and the model beside it."""
    settings = Settings(
        EngineSettings(path, runtime_cache_folder=runtime_cache_folder()),
        method=MethodSettings(telemetry=False),
        schedule=ScheduleSettings(passes=["clean"], warm_up_ms=0.0, duration_s=0.0, iterations=1, probes=False),
    )
    _check_whole(settings.engine)
    job = Job(os.path.basename(path), settings, python)
    _attach_model_beside(job, path)
    return job


def chosen_python(chosen: argparse.Namespace) -> str | None:
    """Returns the last --python, where there is one."""
    return chosen.python[-1] if chosen.python else None


def _pick_path(opened: Opened, pick: str | None) -> str:
    built = [*opened.engines, *opened.archives]
    if not built:
        return opened.models[pick_index(opened.models, pick, "model", _HOW_TO_PICK)]
    if opened.archives and len(built) == 1:
        return built[0]  # the choice is among the engines inside it
    return built[pick_index(built, pick, "engine", _HOW_TO_PICK)]


def _attach_model(job: Job, path: str) -> None:
    with naming_file(path):
        model = read_onnx(path)
    job.graph = model.graph
    job.settings = job.settings.with_build(weight_files=model.weight_files)


def _attach_model_beside(job: Job, engine_path: str) -> None:
    """Attaches the model that lies beside an engine, if any. Nobody named it, so a damaged one is only a warning."""
    if path := model_beside(engine_path):
        try:
            _attach_model(job, path)
        except InputError as error:
            job.warnings.append(f"The model beside the engine was left out. {error}")


def _unheeded_flag_warnings(flags: list[str], settings: Settings) -> list[str]:
    """Returns a warning for each flag that does nothing here. Raises where it would have changed the engine."""
    unwritten = [flag for flag in flags if FLAGS[flag].handling is Handling.UNWRITTEN]
    for_a_build = [flag for flag in flags if FLAGS[flag].handling is Handling.REFUSED_IN_A_BUILD]
    warnings = [f"{flag} is ignored: {FLAGS[flag].reason}" for flag in unwritten]
    if settings.engine.is_onnx:
        if for_a_build:
            raise UsageError(f"{for_a_build[0]} is refused. {FLAGS[for_a_build[0]].reason}")
        return warnings
    if for_a_build or _has_build_options(settings):
        warnings.append("Build options have no effect on an engine that is already built.")
    if settings.build.save_engine:
        warnings.append("--saveEngine writes nothing, as the engine is already built.")
    return warnings


def _has_build_options(settings: Settings) -> bool:
    switches = []
    if settings.engine.allow_host_code:  # that flag applies to loading too
        switches.append("versionCompatible")
    plain = BuildSettings(
        switches=switches, save_engine=settings.build.save_engine, cache_folder=settings.build.cache_folder
    )
    return settings.build != plain


def _check_whole(engine: EngineSettings) -> None:
    """Refuses a plan that is shorter than its header says."""
    with naming_file(engine.path), open(engine.path, "rb") as file:
        header = read_plan_header(file.read(HEAD_BYTES))
        size_bytes = file.seek(0, os.SEEK_END)
    if header is None:
        return
    if problem := truncation(header, size_bytes):
        raise DamagedInputError(f"{engine.label or engine.path}: {problem}")


def _unpack_engine(job: Job, pick: str | None) -> None:
    """Points a job for an archive at one of the engines inside it."""
    archive = job.settings.engine.path
    with naming_file(archive):
        engines = find_engines(archive)
    names = [f"{engine.name} ({bytes_text(len(engine.plan))})" for engine in engines]
    several = f"{archive} holds {len(engines)} engines. The time that PyTorch spends between them is not measured."
    if len(engines) > 1:
        job.warnings.append(several)
        if pick is None and console.has_terminal():
            numbered = [f"  {number}  {name}" for number, name in enumerate(names, 1)]
            pick = console.ask([several, *numbered, "Which one?"])
    engine = engines[pick_index(names, pick, "engine", f"{several} Pick one with --run")]
    job.name = f"{job.name}:{engine.name}"
    job.settings = job.settings.with_engine(path=_unnamed_copy(engine.plan), label=f"{archive} ({engine.name})")


def _unnamed_copy(plan: bytes) -> str:
    """Returns the path of a file with no name, which goes with this process whatever signal ends it."""
    try:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        atexit.register(file.close)
        file.write(plan)
        file.flush()
    except OSError as error:
        raise InputError(f"The engine cannot be unpacked into {tempfile.gettempdir()}: {error.strerror}.") from error
    return f"/proc/{os.getpid()}/fd/{file.fileno()}"
