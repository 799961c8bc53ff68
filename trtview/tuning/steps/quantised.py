"""The steps to INT8 and FP8, and those that then leave some layers out of it."""

from __future__ import annotations

from trtview.edits.plan import EditPlan, Quantising
from trtview.model.errors import BuildError, TrtviewError
from trtview.model.tuning import Tuning, Variant
from trtview.protocol.settings import Settings
from trtview.tuning.quantising.choices import costly_products
from trtview.tuning.steps.baseline import Baseline
from trtview.tuning.steps.step import Recipe, Slot, Step, Tier, with_switch

_FIRST_GPU_WITH_FP8 = 8.9  # Ada's compute capability
_FIRST_WITH_FP8 = (10,)
_FIRST_TO_BUILD_WITHOUT_THE_FLAG = (9,)


class Quantised(Step):
    """Calibrates the model and gives it Q/DQ nodes. For a model that has its own, it only sets the builder's flag."""

    tier = Tier.QUANTISATION
    slot = Slot.QUANTISATION
    is_foreseeable = False
    edit_order = 100  # it amends what the other steps have planned
    quantised_type: str

    @property
    def _is_fp8(self) -> bool:
        return self.quantised_type == "FP8"

    def applies(self, baseline: Baseline) -> bool:
        if baseline.has_scales:
            return self._lacks_its_flag(baseline)
        return not baseline.model.problem and not self.why_not(baseline)

    def why_not(self, baseline: Baseline) -> str | None:
        if baseline.has_scales or baseline.model.problem:
            return None
        if self._is_fp8 and baseline.api_version < _FIRST_WITH_FP8:
            return f"TensorRT {baseline.tensorrt} cannot build FP8."
        capability = float(baseline.run.environment.device.compute_capability or _FIRST_GPU_WITH_FP8)
        if self._is_fp8 and capability < _FIRST_GPU_WITH_FP8:
            return "This GPU has no FP8, which came with Ada and Hopper."
        return baseline.why_no_calibration

    def failure_text(self, error: TrtviewError, baseline: Baseline) -> str:
        if isinstance(error, BuildError):
            return f"TensorRT {baseline.tensorrt} cannot build this model in {self.quantised_type}. {error}"
        return str(error)

    def edit(self, plan: EditPlan, baseline: Baseline) -> None:
        if baseline.has_scales:
            return
        unquantised = [*baseline.unquantised.get(self.name, ()), *plan.fp32_nodes]
        plan.quantising = Quantising(self._is_fp8, unquantised, restores_own_type=baseline.is_typed)
        if not baseline.is_typed:
            plan.narrow_type = None  # Q/DQ in FP16 needs an opset that it may not parse, and its flag does as well

    def configure(self, settings: Settings, baseline: Baseline) -> Settings:
        if baseline.is_typed:
            return settings
        return with_switch(settings, self.quantised_type.lower())

    def _lacks_its_flag(self, baseline: Baseline) -> bool:
        if baseline.is_typed or baseline.has_any_switch("int8", "fp8", "best"):
            return False
        if baseline.api_version < _FIRST_TO_BUILD_WITHOUT_THE_FLAG:  # so the baseline has it already
            return False
        return baseline.model.is_quantised_to_fp8 == self._is_fp8


class Int8(Quantised):
    """Runs the convolutions and matrix products in INT8."""

    name = "int8"
    change = "INT8"
    quantised_type = "INT8"


class Fp8(Quantised):
    """Runs the convolutions and matrix products in FP8."""

    name = "fp8"
    change = "FP8"
    quantised_type = "FP8"


class Refinement(Quantised):
    """Leaves some products out of a quantised variant, once that has been measured."""

    refines: str  # the plain step

    def applies(self, baseline: Baseline) -> bool:
        return not baseline.has_scales and not baseline.model.problem and not super().why_not(baseline)

    def why_not(self, baseline: Baseline) -> str | None:
        return None  # the plain step says


class Trimmed(Refinement):
    """Takes the Q/DQ nodes off the layers that they made slower."""

    def is_due(self, baseline: Baseline, leading: Recipe, tuning: Tuning) -> bool:
        return bool(products_to_trim(tuning, self.refines))


class Mixed(Refinement):
    """Widens the layers that cost most accuracy for the time that they gain."""

    def is_due(self, baseline: Baseline, leading: Recipe, tuning: Tuning) -> bool:
        start = fastest_quantised(tuning, self.quantised_type)
        if start is None or not start.has_failed_its_check(tuning):
            return False
        if start.outputs is None or start.outputs.error is None:
            return False
        return start.against_parent is not None and start.against_parent.is_won(tuning.min_effect)


class TrimmedInt8(Trimmed, Int8):
    name = "int8-trimmed"
    change = "INT8, but for the layers that it slows"
    refines = Int8.name


class MixedInt8(Mixed, Int8):
    name = "int8-mixed"
    change = "INT8, but for the layers that it harms most"
    refines = Int8.name


class TrimmedFp8(Trimmed, Fp8):
    name = "fp8-trimmed"
    change = "FP8, but for the layers that it slows"
    refines = Fp8.name


class MixedFp8(Mixed, Fp8):
    name = "fp8-mixed"
    change = "FP8, but for the layers that it harms most"
    refines = Fp8.name


def products_to_trim(tuning: Tuning, plain_step: str) -> list[str]:
    """Returns what that step's variant showed to be better off unquantised."""
    for variant in tuning.variants:
        timing = variant.against_parent
        if variant.step == plain_step and variant.quantisation and timing:
            return costly_products(variant.quantisation.gains_ms, timing.before_ms, timing.after_ms, tuning.min_effect)
    return []


def fastest_quantised(tuning: Tuning, quantised_type: str) -> Variant | None:
    changes = {}
    for place, variant in enumerate(tuning.variants):
        if variant.quantisation and variant.quantisation.type == quantised_type and variant.against_baseline:
            changes[place] = variant.against_baseline.change
    if not changes:
        return None
    return tuning.variants[min(changes, key=changes.__getitem__)]
