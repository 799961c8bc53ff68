"""From a recipe to a built engine."""

from __future__ import annotations

import contextlib
import filecmp
import tempfile
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trtview.checking.cases import InputFiles
from trtview.collect.turns import Progress
from trtview.collect.worker_session import Job, WorkerSession
from trtview.edits.plan import EditPlan, Quantising, write_copy
from trtview.formats.onnx_graph import read_onnx
from trtview.model.errors import BuildError, GpuError
from trtview.model.graph import Graph
from trtview.model.run import Run
from trtview.protocol.roles import Build
from trtview.protocol.settings import Settings
from trtview.tuning.once import Once
from trtview.tuning.quantising.calibrator import Calibrator
from trtview.tuning.steps.baseline import Baseline, ModelFacts, survey
from trtview.tuning.steps.catalogue import graph_rewrites
from trtview.tuning.steps.step import Recipe, Step

InputSets = list[InputFiles]
_POLL_S = 0.1


class BuiltVariant(NamedTuple):
    """An engine that is ready to run."""

    recipe: Recipe
    source: Settings  # what it was built from
    job: Job  # what runs it
    build_s: float | None
    quantising: Quantising | None = None  # the Q/DQ pairs that its model was given

    @property
    def engine_path(self) -> str:
        return self.job.settings.engine.path

    def is_same_engine_as(self, other: BuiltVariant) -> bool:
        return filecmp.cmp(self.engine_path, other.engine_path, shallow=False)


class _Engine(NamedTuple):
    """An engine's file, with what its build took and said."""

    path: str
    build_s: float | None
    warnings: list[str]


class _EditedModel(NamedTuple):
    """A copy of the user's model."""

    path: str
    weight_files: list[str]
    graph: Graph
    fp32_nodes: list[str]
    quantising: Quantising | None


class VariantBuilder:
    """Builds the user's job, and variants of it, from any thread. No model is edited or engine built twice.

    Edited models and converted inputs go into `folder`.
    """

    def __init__(self, job: Job, input_files: InputFiles, calibrator: Calibrator, folder: Path) -> None:
        self._job = job
        self._input_files = input_files  # what the variants are timed on
        self._calibrator = calibrator
        self._folder = folder
        self._models = Once[_EditedModel]()
        self._engines = Once[_Engine]()
        self._writing = threading.Lock()  # Python writes no faster in threads, and in turn the first builds sooner

    def build_baseline(self, progress: Progress) -> BuiltVariant:
        return self._build(Recipe(), self._job, self._input_files, progress)

    def survey_model(self) -> ModelFacts:
        engine = self._job.settings.engine
        if not engine.is_onnx:
            return ModelFacts()
        return survey(engine.path, graph_rewrites())

    def baseline_of(self, run: Run, model: ModelFacts) -> Baseline:
        """Returns all that the steps need to know."""
        return Baseline(self._job.settings, run, model, why_no_calibration=self._calibrator.why_it_cannot(run))

    def is_built(self, recipe: Recipe) -> bool:
        return self._engines.is_done(recipe.engine_steps)

    def edit(self, recipe: Recipe, baseline: Baseline, progress: Progress) -> _EditedModel | None:
        """Writes the recipe's model, or returns None where the user's own does."""
        plan = recipe.edit_plan(baseline)
        if not plan.needs_a_copy:
            return None
        return self._models.get(repr(plan), lambda: self._write_model(plan, progress), lambda: progress(""))

    def build(self, recipe: Recipe, baseline: Baseline, progress: Progress) -> BuiltVariant:
        edited = self.edit(recipe, baseline, lambda text: progress(text and f"{recipe.name}: {text}"))
        input_files = self._input_files
        if recipe.changes_interface:
            input_files = self._as_arrays(input_files, baseline.run)
        if edited is None:
            return self._build(recipe, replace(self._job, settings=recipe.settings(baseline)), input_files, progress)
        settings = recipe.settings(baseline, edited.fp32_nodes)
        settings = settings.with_engine(path=edited.path).with_build(weight_files=edited.weight_files)
        built = self._build(recipe, replace(self._job, settings=settings, graph=edited.graph), input_files, progress)
        return built._replace(quantising=edited.quantising)

    def job_with(self, step: Step, baseline: Baseline) -> Job:
        """Returns the user's job with that step's flags, and the model as it is."""
        return replace(self._job, settings=step.configure(baseline.settings, baseline))

    def _write_model(self, plan: EditPlan, progress: Progress) -> _EditedModel:
        if plan.quantising:
            plan = self._calibrator.with_scales(plan, progress)
        source = self._job.settings.engine.path
        target = self._new_file(f"{Path(source).stem}.tuned.onnx")
        with self._writing:
            progress("Editing the model")
            fp32_nodes = write_copy(source, plan, target)
            written = read_onnx(str(target))
        return _EditedModel(str(target), written.weight_files, written.graph, fp32_nodes, plan.quantising)

    def _build(self, recipe: Recipe, job: Job, input_files: InputFiles, progress: Progress) -> BuiltVariant:
        source = job.settings.with_build(shares_timings=True)
        building = replace(job, name=recipe.name, settings=source, labels={"variant": recipe.name})
        build = partial(_engine_of, building, progress, is_a_variant=bool(recipe.steps))
        engine = self._engines.get(recipe.engine_steps, build, lambda: progress(""))
        running = source.with_engine(path=engine.path, is_onnx=False, label=recipe.name, input_files=input_files)
        running = running.with_schedule(takes_turns=True, probes=False, starts_alone=not recipe.steps)
        return BuiltVariant(
            recipe, source, replace(building, settings=running, warnings=engine.warnings), engine.build_s
        )

    def _as_arrays(self, files: InputFiles, baseline_run: Run) -> InputFiles:
        """Turns files of raw FP32 bytes into .npy, which a worker converts to its engine's type."""
        converted = dict(files)
        for tensor in baseline_run.tensors:
            if tensor["mode"] != "input" or tensor["dtype"] != "FLOAT":
                continue
            given = files.get(tensor["name"], files.get("*"))
            if given and Path(given).stat().st_size == tensor["bytes"]:
                array_path = self._new_file("input.npy")
                np.save(array_path, np.fromfile(given, np.float32).reshape(tensor["shape"]))
                converted[tensor["name"]] = str(array_path)
        return converted

    def _new_file(self, name: str) -> Path:
        """Returns a path with that name in a new folder."""
        return Path(tempfile.mkdtemp(dir=self._folder), name)


def _engine_of(job: Job, progress: Progress, is_a_variant: bool) -> _Engine:
    """Has a worker build the job's engine, unless the job names one already."""
    if not job.settings.engine.is_onnx:
        return _Engine(job.settings.engine.path, None, job.warnings)
    with contextlib.closing(WorkerSession(replace(job, role=Build.of))) as session:
        while not session.has_ended:
            session.poll(_POLL_S)
            progress(f"{job.name}: {session.status.text or 'Building'}")
    if session.built is None:
        failure = session.failure or GpuError("The build ended early.")
        if is_a_variant:  # its model is a temporary file, whose name says nothing
            cause = str(failure).removeprefix(f"{job.settings.engine.path}: ")
            raise BuildError(cause[:1].upper() + cause[1:])
        raise failure
    return _Engine(session.built.path, session.built.build_s, session.run.warnings)
