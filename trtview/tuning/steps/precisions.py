"""The steps to FP16 and BF16."""

from __future__ import annotations

from trtview.edits.plan import EditPlan
from trtview.formats.trtexec_line import has_io_type, io_type
from trtview.model.tuning import Tuning
from trtview.protocol.settings import Settings
from trtview.tuning.steps.baseline import Baseline
from trtview.tuning.steps.step import Recipe, Slot, Step, Tier, with_switch

_FIRST_GPU_WITH_BF16 = 8.0  # Ampere's compute capability


class _Precision(Step):
    """Narrows FP32: in the model for a strongly typed builder, and by a flag for any other."""

    slot = Slot.PRECISION
    onnx_type: str

    def edit(self, plan: EditPlan, baseline: Baseline) -> None:
        if baseline.is_typed:
            plan.narrow_type = self.onnx_type


class _Mixed(_Precision):
    """Mends a precision that was wrong. With no reference to search by, it keeps the nodes that most often need it."""

    is_foreseeable = False

    def applies(self, baseline: Baseline) -> bool:
        return super().applies(baseline) and not baseline.model.problem

    def is_due(self, baseline: Baseline, leading: Recipe, tuning: Tuning) -> bool:
        return any(variant.step == self.mends and variant.has_failed_its_check(tuning) for variant in tuning.variants)

    def edit(self, plan: EditPlan, baseline: Baseline) -> None:
        super().edit(plan, baseline)
        if self.name not in baseline.cures:
            plan.keeps_fragile_nodes = True
            return
        plan.fp32_nodes = baseline.cures[self.name].fp32_nodes
        if self.precision(baseline).is_converted:  # as in the search
            plan.narrow_type = self.onnx_type

    def configure(self, settings: Settings, baseline: Baseline) -> Settings:
        settings = super().configure(settings, baseline)
        if self.name in baseline.cures and baseline.cures[self.name].turns_off_tf32:
            return with_switch(settings, "noTF32")
        return settings


class Fp16(_Precision):
    """Runs all that it can in FP16."""

    name = "fp16"
    change = "FP16"
    finding = "wide-precision"
    narrow_type = "FP16"
    onnx_type = "FLOAT16"
    usually_wins = True

    def applies(self, baseline: Baseline) -> bool:
        return baseline.runs_in_fp32

    def configure(self, settings: Settings, baseline: Baseline) -> Settings:
        if baseline.is_typed:
            return settings
        return settings.with_build(switches=["fp16", *settings.build.switches])


class MixedFp16(_Mixed, Fp16):
    """Keeps the nodes that need it out of FP16, once plain FP16 has proved wrong."""

    name = "fp16-mixed"
    change = "FP16, with the nodes that need it in FP32"
    mends = Fp16.name


class Bf16(_Precision):
    """Runs all that it can in BF16."""

    name = "bf16"
    change = "BF16"
    narrow_type = "BF16"
    onnx_type = "BFLOAT16"

    def applies(self, baseline: Baseline) -> bool:
        capability = float(baseline.run.environment.device.compute_capability or _FIRST_GPU_WITH_BF16)
        is_supported = baseline.api_version >= (9,) and capability >= _FIRST_GPU_WITH_BF16
        return is_supported and baseline.runs_in_fp32 and baseline.model.has_fp32_weights

    def configure(self, settings: Settings, baseline: Baseline) -> Settings:
        if baseline.is_typed:
            return settings
        return with_switch(settings, "bf16")


class MixedBf16(_Mixed, Bf16):
    """Keeps the nodes that need it out of BF16, where that was faster and wrong, and FP16 has not won."""

    name = "bf16-mixed"
    change = "BF16, with the nodes that need it in FP32"
    mends = Bf16.name

    def is_due(self, baseline: Baseline, leading: Recipe, tuning: Tuning) -> bool:
        if leading.has(Slot.PRECISION) or not super().is_due(baseline, leading, tuning):
            return False
        timings = [variant.against_parent for variant in tuning.variants if variant.step == self.mends]
        return any(timing and timing.is_won(tuning.min_effect) for timing in timings)


class Fp16Io(Step):
    """Halves the bytes that are copied to and from an FP16 engine."""

    name = "fp16-io"
    change = "FP16 inputs and outputs"
    metric = "latency_ms"
    tier = Tier.BUILDER
    changes_interface = True

    def applies(self, baseline: Baseline) -> bool:
        settings = baseline.settings
        has_fp32_tensors = any(tensor["dtype"] == "FLOAT" for tensor in baseline.run.tensors)
        return settings.method.transfers and has_fp32_tensors and not settings.build.io_formats

    def is_due(self, baseline: Baseline, leading: Recipe, tuning: Tuning) -> bool:
        began_in_fp16 = baseline.has_any_switch("fp16") and not baseline.is_typed
        return began_in_fp16 or any(isinstance(step, Fp16) for step in leading.steps)

    def edit(self, plan: EditPlan, baseline: Baseline) -> None:
        plan.narrows_io = True

    def configure(self, settings: Settings, baseline: Baseline) -> Settings:
        if baseline.is_typed:
            return settings
        formats = {}
        for mode in ("input", "output"):
            types = [io_type(tensor["dtype"]) for tensor in baseline.run.tensors if tensor["mode"] == mode]
            # A flag lists every tensor of its side, so a side stays as it is where trtexec cannot name one's type.
            if all(has_io_type(baseline.tensorrt, kind) for kind in types):
                formats[f"{mode}IOFormats"] = [self._narrowed_format(kind) for kind in types]
        return settings.with_build(io_formats=formats)

    @staticmethod
    def _narrowed_format(kind: str) -> str:
        return "fp16:chw" if kind == "fp32" else f"{kind}:chw"
