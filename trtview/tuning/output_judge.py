"""Judges a tuning's variants by their outputs, and finds what mends a precision that is wrong."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from trtview.analysis.outputs.agreement import cosine, top1_matches
from trtview.checking.cases import Case, InputFiles, write_cases
from trtview.checking.engine_runs import BuiltEngine, CaseOutputs, EngineRun, load_engine
from trtview.checking.precision import Precision
from trtview.checking.yardstick import Yardstick, baseline_doubt, has_the_tune_extra
from trtview.collect.turns import Progress
from trtview.collect.worker_session import Job
from trtview.model.check import ONNX_RUNTIME, CaseResult, Change, Fault, verdict_on
from trtview.model.errors import InputError
from trtview.model.tuning import BASELINE, Outputs
from trtview.tuning.quantising.calibrator import Calibrator
from trtview.tuning.steps.step import Recipe
from trtview.tuning.variant_builder import BuiltVariant

if TYPE_CHECKING:  # it needs the tune extra
    from trtview.checking.reference import Reference

_THE_BASELINE = "The baseline"


class Start(NamedTuple):
    """What the variants will be judged by, and how the baseline does."""

    reference: str
    case_count: int
    baseline: Outputs
    warnings: list[str]


class Cure(NamedTuple):
    """What mends a precision, and the fault that it avoids."""

    change: Change
    fault: Fault | None


class OutputJudge:
    """The right outputs are ONNX Runtime's where it can run the model, and otherwise the baseline's own."""

    def __init__(
        self, job: Job, given: Sequence[InputFiles], tolerance: float, calibrator: Calibrator, folder: Path
    ) -> None:
        self._job = job
        self._calibrator = calibrator
        self._given = given
        self._folder = folder
        self._yardstick = Yardstick(tolerance, folder)
        self._reference: Reference | None = None
        self._results: dict[frozenset[str], list[CaseResult]] = {}  # by the steps of the engine
        self._spare_copies = 0

    def start(self, baseline: BuiltVariant, progress: Progress) -> Start:
        engine = load_engine(baseline.job, self._folder, progress)
        self._spare_copies = engine.spare_copies
        cases = write_cases(engine.interface.inputs, self._given, self._job.settings.engine.seed, self._folder)
        self._calibrator.take_cases(cases)
        warnings: list[str] = []
        outputs = self._take_the_model_as_right(baseline, engine, cases, warnings, progress)
        if outputs is None:
            self._reference = None
            self._yardstick = Yardstick(self._yardstick.tolerance, self._folder)
            self._yardstick.expect_from_engine(EngineRun(baseline.job, cases, self._folder, progress))
            outputs = self.judge(baseline, progress)  # it has to repeat itself
        reference = ONNX_RUNTIME if self._reference else BASELINE
        return Start(reference, len(self._yardstick.cases), outputs, warnings + self._yardstick.doubts())

    def judge(self, variant: BuiltVariant, progress: Progress) -> Outputs:
        """Runs the variant on every case that it was not calibrated on, and returns its outputs at their worst."""
        cases = self._yardstick.cases
        if variant.quantising and self._calibrator.sets_used:
            cases = [case for case in cases if case not in self._calibrator.cases]
        if not cases and variant.quantising:
            raise InputError("None of the inputs that were kept back from its calibration can be checked.")
        return self._outputs_of(variant, self._run(variant, cases, progress))

    def _run(self, variant: BuiltVariant, cases: Sequence[Case], progress: Progress) -> EngineRun:
        return EngineRun(variant.job, cases, self._folder, lambda _text: progress("Checking the outputs"))

    def _outputs_of(self, variant: BuiltVariant, run: EngineRun) -> Outputs:
        agreement = _Agreement(self._yardstick)
        results = self._yardstick.judge_run(agreement.passing_on(run))
        self._results[variant.recipe.engine_steps] = results
        return Outputs(
            error=_worst_error(results),
            cosine=min(agreement.cosines, default=None),
            top1_agreement=agreement.top1_share,
            non_finite=sum(output.non_finite for result in results for output in result.outputs),
            verdict=verdict_on(results),
            input_sets=len(results),
            top1_samples=len(agreement.top1_matches),
        )

    def find_cure(self, failed: Recipe, precision: Precision, job: Job, progress: Progress) -> Cure | None:
        """Searches for the nodes that the failed variant must leave in FP32, or returns None for lack of a reference.

        `job` builds the user's model with that precision.
        """
        if self._reference is None:
            return None
        from trtview.checking.mender import Mender, build_ways

        ways = build_ways(self._spare_copies)
        mender = Mender(job, precision, self._reference, self._yardstick, self._folder, ways, progress)
        mended = mender.mend(self._results[failed.engine_steps], keeps_outputs=True)
        if mended is None or mended.change.extra_outputs:
            raise InputError("Keeping nodes in FP32 does not make it right. `trtview check` says why.")
        return Cure(mended.change, next(iter(mender.diagnosis.faults), None))

    def _take_the_model_as_right(
        self, baseline: BuiltVariant, engine: BuiltEngine, cases: list[Case], warnings: list[str], progress: Progress
    ) -> Outputs | None:
        """Returns how the baseline does against ONNX Runtime, or None where that cannot be the yardstick."""
        if not self._job.settings.engine.is_onnx or not has_the_tune_extra():
            return None
        from trtview.checking.reference import Reference

        self._reference = Reference(self._job.settings.engine.path, self._folder)
        with ThreadPoolExecutor(1) as beside:  # the GPU works while ONNX Runtime has the CPU
            run = beside.submit(self._run, baseline, cases, lambda _text: progress(""))
            try:
                self._yardstick.expect_from_reference(self._reference, cases, engine.interface, progress)
            except InputError as error:
                warnings.append(f"The variants were set against the baseline's own outputs. {error}")
                return None
        outputs = self._outputs_of(baseline, run.result())
        results = self._results[baseline.recipe.engine_steps]
        if doubt := baseline_doubt(_THE_BASELINE, results):
            warnings.append(doubt)
        self._yardstick.allow_as_much_as(results)
        self._yardstick.drop_hopeless_cases(results)
        kept = [result for result in results if self._yardstick.numbered[result.number] in self._yardstick.cases]
        if not kept:
            return None
        return replace(outputs, error=_worst_error(kept))  # on the cases that the variants will run


def _worst_error(results: Sequence[CaseResult]) -> float | None:
    """Returns the largest error of any output, or None where one has none that can be taken."""
    error = max((result.error for result in results), default=math.inf)
    return None if math.isinf(error) else error


class _Agreement:
    """Gathers the figures that decide nothing, from outputs on their way to the judge."""

    def __init__(self, yardstick: Yardstick) -> None:
        self._yardstick = yardstick
        self.top1_matches: list[bool] = []
        self.cosines: list[float] = []

    @property
    def top1_share(self) -> float | None:
        if not self.top1_matches:
            return None
        return sum(self.top1_matches) / len(self.top1_matches)

    def passing_on(self, run: Iterable[CaseOutputs]) -> Iterator[CaseOutputs]:
        for given in run:
            if given.case not in self._yardstick.cases:
                continue
            for name, expected in self._yardstick.expected(given.case).items():
                found = given.outputs.get(name)
                if found is None or found.shape != expected.shape or expected.dtype.kind != "f":
                    continue
                self.top1_matches += top1_matches(expected, found)
                if (similarity := cosine(expected, found)) is not None:
                    self.cosines.append(similarity)
            yield given
