"""Calibrates a tuning's model on the user's inputs, and measures what each quantised layer costs in accuracy."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from trtview.analysis.outputs.judge import judge_outputs
from trtview.checking.cases import Case, InputFiles
from trtview.collect.turns import Progress
from trtview.edits.plan import CalibratedModel, EditPlan, Quantising, editing, write_copy
from trtview.model.check import Size
from trtview.model.run import Run
from trtview.tuning.child_command import last_line_of
from trtview.tuning.once import Once
from trtview.worker.tensorrt.input_values import npy_shape
from trtview.worker.tensorrt.shapes import match_names

_HELD_BACK_EVERY = 4  # of the sets of inputs
_ENOUGH_SAMPLES = 256  # more would hardly move a range, and they serve the check better
_FEWEST_SETS = 2  # one to calibrate on, and one to check on


class Calibrator:
    """`given_scales` are those of TensorRT's calibration cache, which take the place of the inputs' ranges."""

    def __init__(
        self, source: str, given: Sequence[InputFiles], given_scales: Mapping[str, float] | None, folder: Path
    ) -> None:
        self._source = source
        self._given = given
        self._given_scales = given_scales
        self._folder = folder
        self._calibrated = Once[CalibratedModel]()
        self._usual_cases: list[Case] = []
        self.cases: list[Case] = []  # those to calibrate on, which a quantised variant is never checked on

    def why_it_cannot(self, baseline_run: Run) -> str | None:
        """Returns what calibration lacks, or None where it has all that it needs."""
        if self._given_scales is not None:
            return None
        if not any(self._given):
            return "It needs real inputs to calibrate on. Give them with --loadInputs, or a cache with --calib."
        names = [tensor["name"] for tensor in baseline_run.tensors if tensor["mode"] == "input"]
        given = match_names(self._given[0], names, "--loadInputs")
        if random := [name for name in names if name not in given]:
            return f"It is never calibrated on random values. Give {', '.join(random)} with --loadInputs too."
        if len(self._given) < _FEWEST_SETS:
            return "It needs two sets of inputs or more, as some are kept back for the check. Give a folder of them."
        return None

    def take_cases(self, cases: Sequence[Case]) -> None:
        """Chooses the cases to calibrate on. The first is kept back, as those of other sizes are made from it."""
        self._usual_cases = [case for case in cases if case.size is Size.USUAL]
        real = [case for case in self._usual_cases if case.is_real]
        allowed = [case for number, case in enumerate(real) if number % _HELD_BACK_EVERY]
        if allowed:
            most = math.ceil(_ENOUGH_SAMPLES / _samples_in(allowed[0]))
            self.cases = allowed[:: math.ceil(len(allowed) / most)]

    @property
    def sets_used(self) -> int | None:
        """How many sets of inputs gave the scales, or None where a cache did."""
        if self._given_scales is not None:
            return None
        return len(self.cases)

    def with_scales(self, plan: EditPlan, progress: Progress) -> EditPlan:
        """Returns the plan with its calibrated model. Variants that have the same rewrites share one."""
        assert plan.quantising
        calibrated = self._calibrated.get(
            tuple(plan.rewrites), lambda: self._calibrate(plan, progress), lambda: progress("Calibrating")
        )
        return replace(plan, quantising=replace(plan.quantising, calibrated=calibrated))

    def errors_by_product(self, plan: EditPlan, progress: Progress) -> dict[str, float]:
        """Returns the outputs' error with each of the plan's products rounded alone, on one set of inputs."""
        from trtview.edits.quantising.switchboard import Switchboard

        if not self.cases:
            return {}
        quantising = self.with_scales(plan, progress).quantising
        assert quantising
        in_fp32 = Quantising(quantising.is_fp8, quantising.unquantised, calibrated=quantising.calibrated)
        errors = {}
        with tempfile.TemporaryDirectory(dir=self._folder) as folder, editing():
            copy = Path(folder, "quantised.onnx")
            write_copy(self._source, EditPlan(quantising=in_fp32), copy, validates=False)
            board = Switchboard(str(copy), in_fp32.places, self.cases[0].files, Path(folder))
            expected = board.outputs(rounded_product=None)
            for number, product in enumerate(board.products, 1):
                progress(f"Measuring each layer's error, {number} of {len(board.products)}")
                outputs = judge_outputs(expected, board.outputs(product), tolerance=0)
                errors[product] = min(max(output.size for output in outputs), 1.0)
        return errors

    def _calibrate(self, plan: EditPlan, progress: Progress) -> CalibratedModel:
        from trtview.edits.quantising.calibrated_model import write_calibrated

        folder = Path(tempfile.mkdtemp(dir=self._folder))
        cases = self.cases
        if self._given_scales is not None:
            cases = self._usual_cases[:1]  # the quantiser wants some, though their ranges go unused

        def run(command: list[str]) -> None:
            last_line_of(command, "ONNX Runtime's quantiser", lambda: progress(""), {"TMPDIR": str(folder)})

        progress("Calibrating")
        with editing():
            input_sets = [case.files for case in cases]
            return write_calibrated(self._source, plan.rewrites, input_sets, self._given_scales, folder, run)


def _samples_in(case: Case) -> int:
    """Returns the size of the batch, which is the first dimension that the inputs share."""
    shapes = filter(None, map(npy_shape, case.files.values()))
    return max(1, min((shape[0] for shape in shapes), default=1))
