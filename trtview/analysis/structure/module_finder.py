"""Works out which of the model's modules a layer or a launch is in."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterable

from trtview.analysis.structure import layer_names
from trtview.analysis.structure.layer_members import NO_LAYER, LayerMembers
from trtview.analysis.structure.module_lists import Path


class LayerModules:
    """Places layers by the names of their nodes and weights. An empty path is an unknown one."""

    def __init__(self, contents: LayerMembers) -> None:
        self._contents = contents
        self._known: dict[int, Path] = {}

    def of(self, row: int) -> Path:
        if row not in self._known:
            self._known[row] = self._find(row)
        return self._known[row]

    def of_node(self, node: str) -> Path:
        if module := self._contents.stated_module(node):
            return layer_names.module_path(f"{module}.node")
        if path := layer_names.module_path(node):
            return path
        return layer_names.module_path(self._contents.weight_of.get(node, ""))

    def _find(self, row: int) -> Path:
        layer = self._contents.layers[row]
        if layer.is_opaque_region:
            return self._of_region(row)
        nodes = layer.onnx_names
        if len(nodes) == 1:
            own_path = layer_names.module_path(nodes[0])
            if own_path:
                return own_path
        if layer_names.moves_a_numbered_tensor(layer.name):
            return ()
        if reformat := layer_names.reformat_of(layer.name):
            return self._of_reformat(reformat.target)
        if paths := self._paths(self._contents.main_ops(row)):
            return _common_or_first(paths)
        if layer.name.startswith(("{", *layer_names.GENERATED_PREFIXES)):
            return ()
        # A weight or a tensor in its name may still say where it is.
        paths = self._paths(layer_names.split_members(layer.name))
        return next(iter(paths), ())

    def _of_reformat(self, target: str) -> Path:
        if target.startswith(layer_names.FOREIGN_NODE):
            return self._between_ends(target)
        return _common_or_first(self._paths(layer_names.split_members(target)))

    def _of_region(self, row: int) -> Path:
        if paths := self._paths(self._contents.node_names(row)):
            return _common_start(paths)
        return self._between_ends(self._contents.layers[row].name)

    def _between_ends(self, region_name: str) -> Path:
        """Returns the module that holds both ends. One end alone says nothing of the rest."""
        ends = [self._paths(members) for members in layer_names.region_ends(region_name)]
        paths = [path for end in ends for path in end]
        if len(paths) < 2 or not all(ends):
            return ()
        return _common_start(paths)

    def _paths(self, nodes: Iterable[str]) -> list[Path]:
        return [path for path in map(self.of_node, nodes) if path]


class LaunchModules:
    """Places launches by the matrix products that some of them are tied to, and else by their layers."""

    def __init__(self, contents: LayerMembers, layers: LayerModules, product_of_launch: dict[int, str]) -> None:
        self._launches = contents.launches
        self._layers = layers
        self._product_of_launch = product_of_launch
        self._tied_launches = sorted(product_of_launch)

    def of(self, launch: int) -> Path:
        if launch in self._product_of_launch:
            return self._of_product(launch)
        row = self._launches[launch].layer
        if row == NO_LAYER:
            return ()
        # A kernel between two products of one module is in that module.
        following = bisect(self._tied_launches, launch)
        if 0 < following < len(self._tied_launches):
            before = self._tied_launches[following - 1]
            after = self._tied_launches[following]
            if self._launches[before].layer == self._launches[after].layer == row:
                return _common_start([self._of_product(before), self._of_product(after)])
        return self._layers.of(row)

    def _of_product(self, launch: int) -> Path:
        return self._layers.of_node(self._product_of_launch[launch])


def _common_or_first(paths: list[Path]) -> Path:
    if not paths:
        return ()
    return _common_start(paths) or paths[0]


def _common_start(paths: list[Path]) -> Path:
    """Returns the innermost module that holds all the paths."""
    if len(set(paths)) == 1:
        return paths[0]
    shared = []
    for parts in zip(*paths):
        if len(set(parts)) == 1:
            shared.append(parts[0])
            continue
        # `blocks.1` and `blocks.2` are both in `blocks`.
        containers = {layer_names.container_of(part) for part in parts}
        if len(containers) == 1:
            shared.append(containers.pop())
        break
    return tuple(shared)
