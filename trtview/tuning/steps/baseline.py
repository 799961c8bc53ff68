"""What the steps need to know of the engine that a tuning starts from, and of its model."""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from trtview.edits.plan import Rewrite
from trtview.formats.trtexec_line import is_strongly_typed
from trtview.model.check import Change
from trtview.model.graph import Graph
from trtview.model.run import Run
from trtview.protocol.settings import Settings

_NO_EXTRA = 'Graph rewrites, calibration, and FP16 on a strongly typed runtime, need `pip install "trtview[tune]"`.'


class ModelFacts(NamedTuple):
    """What a look into the ONNX model showed."""

    fitting_rewrites: Sequence[str] = ()
    has_fp32_weights: bool = False
    is_quantised_to_fp8: bool = False
    problem: str | None = None  # why it cannot be edited


class Baseline(NamedTuple):
    """The user's own settings, the run of them, and the facts of the model."""

    settings: Settings
    run: Run
    model: ModelFacts = ModelFacts()
    cures: Mapping[str, Change] = MappingProxyType({})  # what a search found, by the step that it is for
    unquantised: Mapping[str, Sequence[str]] = MappingProxyType({})  # the products that each step leaves out
    why_no_calibration: str | None = None

    @property
    def tensorrt(self) -> str:
        return self.run.environment.tensorrt or ""

    @property
    def api_version(self) -> tuple[int, ...]:
        return self.run.environment.api_version

    @property
    def is_typed(self) -> bool:
        """Whether the builder takes its precisions from the model, and not from flags."""
        return is_strongly_typed(self.settings.build, self.tensorrt)

    @property
    def builds_without_the_gpu(self) -> bool:
        """Whether the builder times no tactics, so that a build and a measurement cannot disturb each other."""
        return self.tensorrt.startswith("RTX")

    @property
    def has_scales(self) -> bool:
        return has_scales(self.run.origins.graph)

    @property
    def runs_in_fp32(self) -> bool:
        if self.is_typed:
            return self.model.has_fp32_weights and not self.model.problem
        # Without its flag, a weakly typed builder runs even an FP16 model in FP32.
        return not self.has_any_switch("fp16", "bf16", "best")

    def has_any_switch(self, *switches: str) -> bool:
        return any(switch in self.settings.build.switches for switch in switches)

    def leaving_out(self, step_name: str, products: Sequence[str]) -> Baseline:
        return self._replace(unquantised={**self.unquantised, step_name: products})


def has_scales(graph: Graph | None) -> bool:
    """Says whether the model has Q/DQ nodes."""
    return graph is not None and any(node.type == "QuantizeLinear" for node in graph.nodes)


def survey(path: str, rewrites: Mapping[str, Rewrite]) -> ModelFacts:
    """Looks into an ONNX model."""
    unread = ModelFacts(has_fp32_weights=True)  # a builder's flag can narrow it all the same
    if not importlib.util.find_spec("onnx_ir"):
        return unread._replace(problem=_NO_EXTRA)
    from trtview.edits import edited_model, model_file

    try:
        model = model_file.load(path)
        return ModelFacts(
            is_quantised_to_fp8=edited_model.is_quantised_to_fp8(model),
            has_fp32_weights=edited_model.has_fp32_weights(model),
            fitting_rewrites=edited_model.fitting_rewrites(model, rewrites),  # last, as it changes the model
        )
    except Exception as error:  # TensorRT may build it all the same, and then the other steps can go on
        return unread._replace(problem=f"The graph cannot be edited: {type(error).__name__}: {error}")
