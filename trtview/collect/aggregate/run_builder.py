"""Builds a Run from events, whether they come from a worker or from a recording."""

from __future__ import annotations

import dataclasses
import re
from typing import Any, BinaryIO

from trtview.collect.aggregate.running_totals import KernelTotals, LayerTotals
from trtview.collect.aggregate.sample_store import SampleStore
from trtview.formats import recording
from trtview.formats.exports.layer_info import is_layer_info, read_layer_info
from trtview.formats.text import loose_json
from trtview.model.device import DeviceFacts, device_from
from trtview.model.errors import InputError
from trtview.model.layer import Layer, describe_rows
from trtview.model.notice import Notice, NoticeKind
from trtview.model.run import ColdStart, Environment, Graph, GraphNode, Origins, Run, Trial
from trtview.model.samples import TELEMETRY, GrowingRows, from_columns
from trtview.protocol.framing import Event

INTERRUPTED = "The run was interrupted before its end."
_MAX_LOG_LINES = 2000
_MAX_TELEMETRY_ROWS = 100_000


class RunBuilder:
    """Each event kind has an `_on_` method. Kinds without one are skipped, so that later versions can add some."""

    def __init__(self, name: str) -> None:
        self._run = Run(name, measured_by_trtview=True)
        self._samples = SampleStore()
        self._telemetry = GrowingRows(TELEMETRY)
        self._layers = LayerTotals()
        self._kernels = KernelTotals()
        self._described: list[Layer] = []
        self._log: dict[tuple[str, str], int] = {}
        self._dropped_iterations = 0
        self._unusable_events = 0
        self.has_ended = False

    def apply(self, event: Event) -> None:
        handler = getattr(self, f"_on_{event.kind}", None)
        try:
            if handler:
                handler(event.data, event.arrays)
        except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError):
            self._unusable_events += 1  # it refers to an event that was lost, or is malformed

    def warn(self, text: str, kind: NoticeKind = NoticeKind.GENERAL) -> None:
        if text not in self._run.warnings:
            self._run.notices = [*self._run.notices, Notice(text, kind)]

    def reset_statistics(self) -> None:
        self._samples.reset()
        self._layers.reset()
        self._kernels.reset()

    def snapshot(self) -> Run:
        """The run as it stands. Later events do not change it."""
        notices = list(self._run.notices)
        if self._dropped_iterations:
            notices.append(
                Notice(f"{self._dropped_iterations:,} iterations were dropped while the viewer was not reading.")
            )
        if self._unusable_events:
            text = f"{self._unusable_events:,} blocks could not be used, as they or earlier ones are damaged."
            notices.append(Notice(text, NoticeKind.CUT_SHORT))
        # A graph capture that fails logs errors, which early recordings did not tell from the engine's own.
        errors = [text for severity, text in self._log if severity in ("error", "fatal")]
        if errors and not self._run.has_failed and not any(trial.problem for trial in self._run.trials):
            notices.append(Notice(f"TensorRT logged an error: {errors[0][:400]}", NoticeKind.ERROR_LOGGED))
        summary = self._samples.summary()
        return dataclasses.replace(
            self._run,
            notices=notices,
            times=self._layers.result(),
            trace=self._kernels.result(),
            samples=self._samples.rows,
            telemetry=self._telemetry.view(),
            summary=summary,
            approximate=bool(summary),
            iterations=self._samples.warm_count,
            throughput_qps=self._samples.throughput_qps,
            log=[(*key, count) for key, count in self._log.items()],
        )

    def _on_run(self, data: dict[str, Any], _arrays: Any) -> None:
        self._run.name = str(data["name"])

    def _on_environment(self, data: dict[str, Any], _arrays: Any) -> None:
        run = self._run
        shape_sets = [{name: list(map(int, shape)) for name, shape in shapes.items()} for shapes in data["shape_sets"]]
        memory_bytes = {name: int(size) for name, size in data["memory_bytes"].items()}
        details = {name: str(value) for name, value in data["details"].items()}
        gpu, tensorrt = str(data["gpu"]), str(data["tensorrt"])
        device = device_from(data["device"]) if "device" in data else _device_in_details(details)
        run.environment = Environment(gpu, tensorrt, shape_sets[0], dict(data["method"]), memory_bytes, details, device)
        run.shape_sets, run.tensors = shape_sets, [dict(tensor) for tensor in data["tensors"]]

    def _on_graph(self, data: dict[str, Any], _arrays: Any) -> None:
        nodes = [
            GraphNode(str(name), str(kind), tuple(map(str, inputs)), tuple(map(str, outputs)))
            for name, kind, inputs, outputs in data["nodes"]
        ]
        self._run.origins = Origins(Graph(nodes, list(map(str, data["outputs"]))))

    def _on_layer_info(self, data: dict[str, Any], _arrays: Any) -> None:
        try:
            documents = loose_json.parse(data["text"]).documents
            if documents and is_layer_info(documents[0]):
                self._described = read_layer_info(documents[0]).described or []
                self._run.layer_info = documents[0]
        except InputError as error:
            self.warn(f"The engine's layer information cannot be read: {error}.")
        self._describe_layers()

    def _on_layer_names(self, data: dict[str, Any], _arrays: Any) -> None:
        known = len(self._layers.rows)
        self._layers.add_names(data["table"], list(map(str, data["names"])))
        if len(self._layers.rows) != known:
            self._describe_layers()

    def _describe_layers(self) -> None:
        names = [name for name, _ in self._layers.rows]
        self._run.layers = describe_rows(names, self._described) if names else self._described

    def _on_layer_times(self, data: dict[str, Any], arrays: Any) -> None:
        self._layers.add_times(data["table"], data["state"], arrays["ms"])

    def _on_kernel_map(self, data: dict[str, Any], _arrays: Any) -> None:
        self._kernels.set_map(data["launches"], self._layers.rows)

    def _on_kernel_times(self, _data: Any, arrays: Any) -> None:
        self._kernels.add_times(arrays["start_ms"], arrays["duration_ms"])

    def _on_kernel_problem(self, data: dict[str, Any], _arrays: Any) -> None:
        self._run.trace_problem = str(data["text"])

    def _on_samples(self, _data: Any, arrays: Any) -> None:
        self._samples.add_rows(from_columns(arrays))

    def _on_summary(self, data: dict[str, Any], arrays: Any) -> None:
        self._samples.add_summary(data, arrays)

    def _on_telemetry(self, _data: Any, arrays: Any) -> None:
        if len(self._telemetry.view()) > _MAX_TELEMETRY_ROWS:
            rows = self._telemetry.view()
            keep = rows["wake_gap_s"] > 0
            keep[::2] = True
            self._telemetry = GrowingRows(TELEMETRY, rows[keep])
        self._telemetry.append(from_columns(arrays, TELEMETRY))

    def _on_cold_start(self, data: dict[str, Any], arrays: Any) -> None:
        start = ColdStart({name: float(ms) for name, ms in data["phases_ms"].items()}, from_columns(arrays))
        if len(start.rows):
            self._run.cold_starts = [*self._run.cold_starts, start]

    def _on_trial(self, data: dict[str, Any], _arrays: Any) -> None:
        cure, before, after, measured = (str(data[name]) for name in Trial._fields[:4])
        blocks = [list(map(float, data[name])) for name in Trial._fields[4:8]]
        if len(set(map(len, blocks))) != 1:
            raise ValueError("blocks come in pairs")
        problem = data["problem"] and str(data["problem"])
        trial = Trial(cure, before, after, measured, blocks[0], blocks[1], blocks[2], blocks[3], problem)
        self._run.trials = [*(other for other in self._run.trials if other.cure != cure), trial]

    def _on_log(self, data: dict[str, Any], _arrays: Any) -> None:
        for severity, text, count in data["lines"]:
            key = (str(severity), str(text))
            if key in self._log or len(self._log) < _MAX_LOG_LINES:
                self._log[key] = self._log.get(key, 0) + int(count)

    def _on_warning(self, data: dict[str, Any], _arrays: Any) -> None:
        text = str(data["text"])
        kinds = {kind.value: kind for kind in NoticeKind}
        self.warn(
            text,
            NoticeKind.CUT_SHORT if text == INTERRUPTED else kinds.get(str(data.get("notice")), NoticeKind.GENERAL),
        )

    def _on_dropped(self, data: dict[str, Any], _arrays: Any) -> None:
        self._dropped_iterations += int(data["iterations"])

    def _on_error(self, data: dict[str, Any], _arrays: Any) -> None:
        self.warn(f"The run ended early. {data['message']}", NoticeKind.FAILED)
        self.has_ended = True

    def _on_done(self, _data: Any, _arrays: Any) -> None:
        self.has_ended = True


def _device_in_details(details: dict[str, str]) -> DeviceFacts:
    """Early recordings hold the device only as text."""
    clock_mhz, limit_w = (re.match(r"\d{1,9}", details.get(key, "")) for key in ("Highest SM clock", "Power limit"))
    return DeviceFacts(
        compute_capability=details.get("Compute capability"),
        is_integrated=True if details.get("Telemetry") == "Jetson sysfs" else None,
        highest_sm_clock_mhz=float(clock_mhz[0]) if clock_mhz else None,
        power_limit_w=float(limit_w[0]) if limit_w else None,
    )


def read_recording(file: BinaryIO, path: str) -> Run:
    builder = RunBuilder(path)
    problems: list[str] = []
    for event in recording.read_events(file, problems):
        builder.apply(event)
    if not builder.has_ended and not problems:
        problems.append("The recording has no end mark: its run was interrupted, or is still going.")
    for problem in problems:
        builder.warn(problem, NoticeKind.CUT_SHORT)
    run = builder.snapshot()
    if not len(run.samples) and not run.layers:
        raise InputError(f"the recording holds no measurements. {' '.join(run.warnings)}".rstrip(". "))
    run.paths = [path]
    return run
