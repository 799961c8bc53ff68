"""Runs a quantised model in ONNX Runtime with one product rounded at a time, to show what each costs in accuracy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx_ir as ir
import onnxruntime

from trtview.edits import model_file
from trtview.edits.ort_options import quiet_options
from trtview.edits.plan import Place
from trtview.edits.quantising.pairs import pairs_in
from trtview.model.stats import Array


class Switchboard:
    """Holds a copy of the model in which an input for each product turns its pairs on, so that one session does."""

    def __init__(self, path: str, places: Sequence[Place], files: Mapping[str, str], folder: Path) -> None:
        """The model at `path` has pairs in those places alone. It is run on the .npy `files`."""
        model = model_file.load(path)
        self._feeds = {
            str(value.name): np.load(files[str(value.name)]).astype(value.dtype.numpy())
            for value in model.graph.inputs
            if value.dtype
        }
        self._switches = _add_switches(model, places)
        model_file.save(model, folder / "switched.onnx")
        self._session = onnxruntime.InferenceSession(
            folder / "switched.onnx", quiet_options(), ["CPUExecutionProvider"]
        )

    @property
    def products(self) -> list[str]:
        return list(self._switches)

    def outputs(self, rounded_product: str | None) -> dict[str, Array]:
        """Returns the outputs with only that product rounded, or with none."""
        switches = {name: np.array(product == rounded_product) for product, name in self._switches.items()}
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(None, self._feeds | switches)))


def _add_switches(model: ir.Model, places: Sequence[Place]) -> dict[str, str]:
    """Has each place choose between its tensor and the rounded one. Returns the switch's name for each product."""
    switches: dict[str, ir.Value] = {}
    for product in dict.fromkeys(place.product for place in places):
        name = f"trtview_switch_{len(switches)}"
        switches[product] = ir.Value(name=name, type=ir.TensorType(ir.DataType.BOOL), shape=ir.Shape([]))
    model.graph.inputs.extend(switches.values())
    product_at = {(place.node, place.slot): place.product for place in places}
    for pair in pairs_in(model):
        for reader, index in list(pair.rounded.uses()):
            switch = switches[product_at[str(reader.name), index]]
            choice = ir.node("Where", [switch, pair.rounded, pair.source])
            model.graph.insert_before(reader, choice)
            reader.replace_input_with(index, choice.outputs[0])
    model_file.refresh(model)
    return {product: str(switch.name) for product, switch in switches.items()}
