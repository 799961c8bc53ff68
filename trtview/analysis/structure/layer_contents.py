"""All that is known of a run's layers, apart from their times."""

from __future__ import annotations

from functools import cached_property

from trtview.analysis.structure import layer_names
from trtview.analysis.structure.kernel_names import Readable, readable
from trtview.analysis.structure.layer_members import LayerMembers
from trtview.analysis.structure.traits import Traits


class LayerContents(LayerMembers):
    """The layers' members, with what follows from them: their traits, and labels for people."""

    @cached_property
    def traits(self) -> Traits:
        return Traits(self)

    def label(self, row: int) -> Readable:
        """Returns what a layer is called. A generated name gives way to what it does, and any other stays."""
        layer = self.layers[row]
        if reformat := layer_names.reformat_of(layer.name):
            title = f"Reformat {self.reformat_change(row)}".strip()
            return Readable(f"{title} ({reformat.side} of {reformat.target})")
        if not layer.name.startswith(layer_names.GENERATED_PREFIXES):
            return Readable(layer.name)
        if self.is_bookkeeping(row):
            return Readable(self._bookkeeping_label(row))
        if layer.name.startswith(layer_names.KERNEL_PREFIXES):
            return readable(layer_names.stem(layer.name))
        if launches := self.launches_of.get(row):
            return readable(self.launches[launches[0]].name)
        return Readable(layer.type or layer.name)

    def _bookkeeping_label(self, row: int) -> str:
        layer = self.layers[row]
        if layer_names.is_shape_call(layer):
            return "shape call"
        if layer.type or self.has_placed_launches:
            return "stream signal or wait"
        return layer.name  # with no type and no trace, it may as well be a gemm

    def reformat_change(self, row: int) -> str:
        """Says what a reformat changes, as in "FP32 > FP16". It is empty where the types are unknown."""
        layer = self.layers[row]
        for source, target in zip(layer.inputs, layer.outputs):
            if not source.precision or not target.precision:
                continue
            if source.precision == target.precision:
                return f"{source.precision} layout"
            return f"{source.precision} > {target.precision}"
        return ""
