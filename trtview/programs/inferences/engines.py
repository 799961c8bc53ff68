"""Tells the engines of a process apart by their layers and their kernels."""

from __future__ import annotations

from collections import deque
from statistics import median
from typing import NamedTuple

from trtview.programs.events import RangeSequence
from trtview.programs.inferences.enqueue_contents import Layers
from trtview.trace.ranges import LayerKey

MOST_ENGINES = 256
_MOST_SEQUENCES = 20_000
_MOST_LAYERS = 100_000
_MOST_STREAMS = 1024
_MOST_REMEMBERED = 4096  # of an engine's sizes, owners, kernels and lists of them
_RECENT_GAPS = 15
_SHORTEST_IDLE_SPELL_NS = 50_000_000
_IDLE_SPELL_OVER_USUAL_GAP = 5


class Fingerprint(NamedTuple):
    """What one enqueue shows of its engine."""

    layers: Layers
    kernel_names: tuple[str, ...]
    owner: int
    device: int | None
    stream: int | None = None


class Engine:
    """One engine in one process: its layers, and what building its next inference needs to know."""

    def __init__(self, top_layers: tuple[str, ...]) -> None:
        self.top_layers = top_layers
        self.layers: dict[LayerKey, int | None] = {}  # in order, each with its region's number
        self.device: int | None = None  # its GPU, where the source tells them apart
        self.begun = 0  # inferences
        self.launch_streams: set[int] = set()
        self.changes_shape = False
        self.latest_input_bytes = 0
        self.latest_gpu_ns = 0
        self._sizes: dict[tuple[int, int], int] = {}  # each one's number, by the input's bytes and the grids
        self._owners: set[int] = set()
        self._latest_owner = 0
        self._latest_stream: int | None = -1
        self._kernel_lists: set[int] = set()  # their hashes
        self._kernels: set[str] = set()
        self._has_inner_layers = False
        self._has_finished_one = False
        self._gaps_ns = deque([0], maxlen=_RECENT_GAPS)

    def could_have(self, layers: Layers) -> bool:
        """Returns whether those layers fit. A branch may leave out some of a region's, but another build has others."""
        if layers.top != self.top_layers:
            return False
        if not self._has_inner_layers or not layers.has_inner_layers:
            return True
        theirs = layers.host_ns.keys()
        ours = self.layers.keys()
        return theirs <= ours or theirs >= ours

    def could_be_the_build_of(self, seen: Fingerprint) -> bool:
        """Takes an enqueue whose kernels' handles are new. Another owner means another engine, or another shape."""
        if not seen.owner or not seen.kernel_names or not self._kernel_lists or seen.owner in self._owners:
            return True
        if not any(seen.kernel_names) or hash(seen.kernel_names) not in self._kernel_lists:
            return False
        # Myelin names a kernel for what it computes. TensorRT's own kernels serve many models under one name.
        return seen.layers.has_inner_layers or seen.stream is None or seen.stream in self.launch_streams

    def note_owner(self, owner: int, stream: int | None) -> None:
        if stream == self._latest_stream and owner != self._latest_owner:
            self.changes_shape = True
        self._latest_owner = owner
        self._latest_stream = stream

    def note_build(self, seen: Fingerprint) -> None:
        self.note_device(seen.device)
        if seen.kernel_names and len(self._kernel_lists) + len(self._owners) < _MOST_REMEMBERED:
            self._kernel_lists.add(hash(seen.kernel_names))
            self._owners.add(seen.owner)

    def note_kernels(self, names: tuple[str, ...]) -> bool:
        """Returns whether any of them runs for the first time, in an engine that has run before."""
        has_new = bool(self._kernels) and not self._kernels.issuperset(names)
        if len(self._kernels) < _MOST_REMEMBERED:
            self._kernels.update(names)
        return has_new

    def number_of_size(self, input_bytes: int, grids: int) -> int:
        """Counts from 0, as they first come. Past the limit, all further ones share a number."""
        if len(self._sizes) < _MOST_REMEMBERED:
            return self._sizes.setdefault((input_bytes, grids), len(self._sizes))
        return self._sizes.get((input_bytes, grids), _MOST_REMEMBERED)

    def is_known_in_more_detail(self, layers: Layers) -> bool:
        return self._has_inner_layers and not layers.has_inner_layers

    def learn(self, layers: Layers) -> bool:
        """Adds the layers of an enqueue, and returns whether any is new."""
        self._has_inner_layers = layers.has_inner_layers
        if layers.host_ns.keys() <= self.layers.keys() or len(self.layers) >= _MOST_LAYERS:
            return False
        for layer in layers.host_ns:
            self.layers[layer] = layers.region_numbers.get(layer)
        return True

    def could_run_on(self, device: int | None) -> bool:
        return device is None or self.device in (None, device)

    def note_device(self, device: int | None) -> None:
        if self.device is None:
            self.device = device

    def note_begun(self, stream: int | None, input_bytes: int) -> None:
        self.begun += 1
        self.latest_input_bytes = input_bytes
        if stream is not None and len(self.launch_streams) < _MOST_STREAMS:
            self.launch_streams.add(stream)

    def note_finished(self, gap_ns: int, gpu_ns: int | None) -> None:
        """Remembers the gap before an inference, unless that was its first."""
        self.latest_gpu_ns = gpu_ns or self.latest_gpu_ns
        if self._has_finished_one:
            self._gaps_ns.append(gap_ns)
        self._has_finished_one = True

    def is_idle_spell(self, gap_ns: int) -> bool:
        """Returns whether a gap is unusual. One that comes before most of its inferences is the program's pace."""
        return gap_ns > _SHORTEST_IDLE_SPELL_NS and gap_ns > _IDLE_SPELL_OVER_USUAL_GAP * median(self._gaps_ns)


class Engines:
    """The engines of one process."""

    def __init__(self) -> None:
        self.in_order: list[Engine] = []
        self.are_too_many = False
        self._by_ranges: dict[RangeSequence, Engine] = {}
        self._newest_owner = 0

    def note_owner(self, engine: Engine, owner: int, stream: int | None) -> None:
        self._newest_owner = max(self._newest_owner, owner)
        engine.note_owner(owner, stream)

    def knows(self, ranges: RangeSequence) -> bool:
        return ranges in self._by_ranges

    def identify(self, ranges: RangeSequence, seen: Fingerprint | None) -> Engine | None:
        """Returns the engine that opens those ranges. With a fingerprint at hand, it can be a new one."""
        engine = self._by_ranges.get(ranges)
        if engine or seen is None:
            return engine
        if len(self._by_ranges) > _MOST_SEQUENCES:
            self._by_ranges.clear()
        engine = self._known_by(seen) or self._add(seen)
        if engine:
            engine.note_build(seen)
            self._by_ranges[ranges] = engine
        return engine

    def _known_by(self, seen: Fingerprint) -> Engine | None:
        alike = [
            engine
            for engine in reversed(self.in_order)
            if engine.could_run_on(seen.device) and engine.could_have(seen.layers)
        ]
        for engine in alike:
            if engine.could_be_the_build_of(seen):
                return engine
        on_its_stream = [engine for engine in alike if seen.stream in engine.launch_streams]
        for engine in on_its_stream:
            if engine.changes_shape or self._has_few_new_names(seen):
                return engine
        return None

    def _has_few_new_names(self, seen: Fingerprint) -> bool:
        """Owners count the names that TensorRT registers: a region's for a new shape, and its layers' for an engine."""
        return 0 < seen.owner - self._newest_owner < len(seen.layers.host_ns)

    def _add(self, seen: Fingerprint) -> Engine | None:
        if len(self.in_order) >= MOST_ENGINES:
            self.are_too_many = True
            return None
        self.in_order.append(Engine(seen.layers.top))
        return self.in_order[-1]
