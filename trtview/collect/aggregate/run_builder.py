"""Builds one run from its messages."""

from __future__ import annotations

import dataclasses
import shlex
from collections import defaultdict
from collections.abc import Iterator
from functools import singledispatchmethod
from typing import cast

import numpy as np

from trtview.collect.aggregate.frames_builder import FramesBuilder
from trtview.collect.aggregate.kernel_totals import KernelTotals
from trtview.collect.aggregate.layer_totals import LayerTotals
from trtview.collect.aggregate.sample_store import SampleStore
from trtview.formats.exports.layer_info import is_layer_info, read_layer_info
from trtview.formats.text import loose_json
from trtview.model.build import BuildFacts
from trtview.model.cold_start import ColdStart
from trtview.model.device import DeviceFacts
from trtview.model.environment import Environment, MethodFacts
from trtview.model.errors import InputError
from trtview.model.graph import Graph, GraphNode, Origins
from trtview.model.layer import Layer, describe_rows, occurrence_keys
from trtview.model.memory import MemoryFacts
from trtview.model.notice import Notice, NoticeKind
from trtview.model.program import ProgramFacts
from trtview.model.run import Run
from trtview.model.samples import TELEMETRY, GrowingRows
from trtview.model.stats import Array
from trtview.model.time_of_day import read_origin
from trtview.protocol import messages
from trtview.protocol.codec import Message
from trtview.trace.range_names import whole_names

_MOST_LOG_LINES = 2000
_MOST_TELEMETRY_ROWS = 100_000
_LONGEST_QUOTED_ERROR = 400
_RECENT_WINDOWS = 60  # they come at most once a second
_NOTICE_KINDS = {kind.value: kind for kind in NoticeKind}


class RunBuilder:
    """Takes the messages that are about one run, and gives that run at any time.

    A snapshot shares its lists with `_run`, so a message replaces a list there and never changes one.
    """

    def __init__(self, name: str) -> None:
        self._run = Run(name, measured_by_trtview=True)
        self._samples = SampleStore()
        self._telemetry = GrowingRows(TELEMETRY)
        self._layers = LayerTotals()
        self._kernels = KernelTotals()
        self._described: list[Layer] = []  # by the inspector
        self._region_numbers: dict[tuple[str, int], int | None] = {}  # by a row's name and its occurrence
        self._log_repeats: dict[tuple[str, str], int] = {}  # by severity and text
        self._dropped_iterations = 0
        self._unusable_blocks = 0
        self._has_forgotten = False
        self.frames = FramesBuilder()
        self.has_ended = False

    def apply(self, message: Message) -> None:
        try:
            self._take(message)
        except (KeyError, IndexError, ValueError, TypeError, OverflowError):
            self.count_unusable_block()  # it refers to a message that was lost, or its arrays do not fit

    def count_unusable_block(self) -> None:
        self._unusable_blocks += 1

    def warn(self, text: str, kind: NoticeKind = NoticeKind.GENERAL) -> None:
        """Adds a notice, unless the run has one with that text."""
        if text not in self._run.warnings:
            self._run.notices = [*self._run.notices, Notice(text, kind)]

    def reset_statistics(self) -> None:
        self._samples.reset()
        self._layers.reset()
        self._kernels.reset()
        self.frames.reset()

    def forget_before(self, at_s: float) -> None:
        """Leaves a program's run with its recent past alone."""
        self._has_forgotten |= self._samples.forget_before(at_s)
        self._kernels.keep_latest(_RECENT_WINDOWS)
        self.frames.forget_before(at_s)

    def snapshot(self) -> Run:
        """Returns the run as it stands. Later messages do not change it."""
        summary = self._samples.summary()
        program = self._run.program
        if program and self._has_forgotten:
            program = _over_those_rows(program, self._samples.rows)
        throughput_qps = program.rate_hz if program else self._samples.throughput_qps
        return dataclasses.replace(
            self._run,
            program=program,
            notices=[*self._run.notices, *self._running_notices()],
            times=self._layers.result(),
            trace=self._kernels.result(),
            samples=self._samples.rows,
            telemetry=self._telemetry.view(),
            summary=summary,
            approximate=bool(summary),
            iterations=self._samples.warm_count,
            throughput_qps=throughput_qps,
            log=[(severity, text, repeats) for (severity, text), repeats in self._log_repeats.items()],
        )

    def _running_notices(self) -> Iterator[Notice]:
        """Yields the notices that a later message can change."""
        if self._dropped_iterations:
            yield Notice(f"{self._dropped_iterations:,} iterations were dropped while the viewer was not reading.")
        if self._unusable_blocks:
            text = f"{self._unusable_blocks:,} blocks could not be used, as they or earlier ones are damaged."
            yield Notice(text, NoticeKind.CUT_SHORT)
        errors = [text for severity, text in self._log_repeats if severity in ("error", "fatal")]
        if errors and not self._run.has_failed:
            yield Notice(f"TensorRT logged an error: {errors[0][:_LONGEST_QUOTED_ERROR]}", NoticeKind.ERROR_LOGGED)

    @singledispatchmethod
    def _take(self, message: Message) -> None:
        """Hands a message to the method below that takes its type. Some messages say nothing of the run."""

    # What was run, and on what.

    @_take.register
    def _take_name(self, message: messages.RunStarted) -> None:
        self._run.name = message.name
        self._run.labels = message.labels
        self._run.origin = read_origin(message.origin)
        self._run.commit = message.commit

    @_take.register
    def _take_environment(self, message: messages.EngineLoaded) -> None:
        self._run.shape_sets = message.shape_sets
        self._run.tensors = message.tensors
        self._run.environment = Environment(
            gpu=message.gpu,
            tensorrt=message.tensorrt,
            shapes=message.shape_sets[0],
            method=cast(MethodFacts, message.method),
            memory_bytes=message.memory_bytes,
            memory=message.memory or MemoryFacts(),
            details=message.details,
            device=message.device or DeviceFacts(),
            uses_dla=message.uses_dla,
            aux_streams=message.aux_streams,
            build=BuildFacts(frozenset(message.precisions), message.is_prebuilt),
        )

    @_take.register
    def _take_program(self, message: messages.ProgramSeen) -> None:
        facts = message.facts
        self._run.program = facts
        self._run.environment = Environment(
            gpu=message.gpu,
            tensorrt=message.tensorrt,
            method=_method_of(facts),
            details={"Program": shlex.join(facts.command), "Process": str(facts.pid)},
            device=message.device or DeviceFacts(),
        )

    @_take.register
    def _take_graph(self, message: messages.ModelGraph) -> None:
        nodes = [GraphNode(name, kind, tuple(inputs), tuple(outputs)) for name, kind, inputs, outputs in message.nodes]
        self._run.origins = Origins(Graph(nodes, message.outputs, message.skeleton.tobytes(), message.modules))

    # Layers and kernels.

    @_take.register
    def _take_layer_info(self, message: messages.LayerInfo) -> None:
        try:
            documents = loose_json.parse(message.text).documents
            if documents and is_layer_info(documents[0]):
                self._described = read_layer_info(documents[0]).described or []
                self._run.layer_info = documents[0]
        except InputError as error:
            self.warn(f"The engine's layer information cannot be read: {error}.")
        self._describe_layers()

    @_take.register
    def _take_layer_names(self, message: messages.LayerNames) -> None:
        known_rows = len(self._layers.rows)
        self._layers.add_names(message.table, message.names)
        self._region_numbers.update(zip(occurrence_keys(message.names), message.regions))
        if len(self._layers.rows) != known_rows:
            self._describe_layers()

    def _describe_layers(self) -> None:
        """Gives the run a layer for each profiled row, or the inspector's layers while there is no such row."""
        names = [name for name, _ in self._layers.rows]
        if self._region_numbers:
            regions = [self._region_numbers.get(key) for key in self._layers.rows]
            names = whole_names(names, regions, [layer.name for layer in self._described])
        self._run.layers = describe_rows(names, self._described) if names else self._described

    @_take.register
    def _take_layer_times(self, message: messages.LayersTimed) -> None:
        self._layers.add_times(message.table, message.state, message.ms)

    @_take.register
    def _take_more_shapes(self, message: messages.ShapesAdded) -> None:
        self._run.shape_sets = [*self._run.shape_sets, *message.shape_sets]

    @_take.register
    def _take_shapes_layers(self, message: messages.ShapeProfiled) -> None:
        if not 0 <= message.shape < len(self._run.shape_sets):
            return
        layer_ms = defaultdict[str, float](float)
        for name, ms in zip(message.names, message.ms.ravel().tolist()):
            layer_ms[name] += ms
        self._run.layer_ms_by_shape = {**self._run.layer_ms_by_shape, message.shape: dict(layer_ms)}

    @_take.register
    def _take_kernel_map(self, message: messages.KernelMap) -> None:
        self._kernels.set_map(message.launches, self._layers.rows)

    @_take.register
    def _take_kernel_times(self, message: messages.KernelsTimed) -> None:
        self._kernels.add_times(message.start_ms, message.duration_ms)

    @_take.register
    def _take_kernel_problem(self, message: messages.KernelProblem) -> None:
        self._run.trace_problem = message.text

    # Whole inferences.

    @_take.register
    def _take_samples(self, message: messages.Samples) -> None:
        self._samples.add_rows(message.rows)

    @_take.register
    def _take_sample_summary(self, message: messages.SampleSummary) -> None:
        self._samples.add_summary(message)

    @_take.register
    def _take_frames(self, message: messages.FramesTimed) -> None:
        self.frames.add(message)

    @_take.register
    def _take_telemetry(self, message: messages.Telemetry) -> None:
        if len(self._telemetry.view()) > _MOST_TELEMETRY_ROWS:
            self._thin_telemetry()
        self._telemetry.append(message.rows)

    def _thin_telemetry(self) -> None:
        """Keeps every other reading, and all that were taken as an idle gap ended."""
        readings = self._telemetry.view()
        is_kept = readings["wake_gap_s"] > 0
        is_kept[::2] = True
        self._telemetry = GrowingRows(TELEMETRY, readings[is_kept])

    @_take.register
    def _take_cold_start(self, message: messages.ColdStarted) -> None:
        if len(message.rows):
            start = ColdStart(message.phases_ms, message.rows, message.uncached_context_ms)
            self._run.cold_starts = [*self._run.cold_starts, start]

    @_take.register
    def _take_trial(self, trial: messages.CureTried) -> None:
        series = (trial.before_ms, trial.after_ms, trial.before_compute_ms, trial.after_compute_ms)
        if len({len(blocks) for blocks in series}) != 1:
            raise ValueError("blocks come in pairs")
        of_other_cures = [other for other in self._run.trials if other.cure != trial.cure]
        self._run.trials = [*of_other_cures, trial]

    # Notices, and the end.

    @_take.register
    def _take_log(self, message: messages.Log) -> None:
        for severity, text, repeats in message.lines:
            line = (severity, text)
            if line in self._log_repeats:
                self._log_repeats[line] += repeats
            elif len(self._log_repeats) < _MOST_LOG_LINES:
                self._log_repeats[line] = repeats

    @_take.register
    def _take_warning(self, message: messages.Warned) -> None:
        kind = _NOTICE_KINDS.get(message.notice, NoticeKind.GENERAL)  # a later version may have added it
        self.warn(message.text, kind)

    @_take.register
    def _take_dropped(self, message: messages.Dropped) -> None:
        self._dropped_iterations += message.iterations

    @_take.register
    def _take_failure(self, failure: messages.Failed) -> None:
        self.warn(f"The run ended early. {failure.message}", NoticeKind.FAILED)
        self.has_ended = True

    @_take.register
    def _take_end(self, _message: messages.Done) -> None:
        self.has_ended = True


def _over_those_rows(program: ProgramFacts, rows: Array) -> ProgramFacts:
    """Returns the facts with the count, the rate and the share of the GPU that those inferences alone give."""
    span_s = float(np.ptp(rows["at_s"])) if len(rows) else 0.0
    rate_hz = (len(rows) - 1) / span_s if span_s else None
    gpu_share = None
    if program.gpu_share and program.rate_hz and rate_hz:
        gpu_share = min(program.gpu_share * rate_hz / program.rate_hz, 1.0)
    return dataclasses.replace(program, inferences=len(rows), rate_hz=rate_hz, gpu_share=gpu_share)


def _method_of(program: ProgramFacts) -> MethodFacts:
    """Says how a program makes most of its inferences, as far as that was seen."""
    method = MethodFacts()
    if program.graph_share is not None:
        method["cuda_graph"] = program.graph_share > 0.5
    if program.copied_bytes and program.pageable_bytes is not None:
        method["pinned"] = program.pageable_bytes < program.copied_bytes / 2
    return method
