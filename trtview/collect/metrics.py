"""Serves a watched program's figures to Prometheus."""

from __future__ import annotations

import hashlib
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from trtview.analysis.timing.spike_causes import Cause
from trtview.collect.spike_spotter import SpikeSpotter
from trtview.model.errors import InputError
from trtview.model.samples import Pass
from trtview.model.stats import Array
from trtview.protocol import messages
from trtview.protocol.codec import Envelope

# From 50 us to 13 s, each about 1.4 times the one before.
_BOUNDS_S = np.array([float(f"{50e-6 * 2 ** (step / 2):.2g}") for step in range(37)])
_SPOT_EVERY_S = 1.0
_PROCESS_IN_A_NAME = re.compile(r" in \d+$")  # a label must stay the same when a worker restarts
_NUMBERED = re.compile(r"engine \d+")
_LONGEST_LAYER = 40
_HISTOGRAMS = {
    "wall_ms": (
        "trtview_inference_latency_seconds",
        "From an inference's first copy to the end of its wait.",
    ),
    "compute_ms": ("trtview_inference_gpu_seconds", "Between CUDA events around an inference's enqueue."),
    "enqueue_ms": ("trtview_inference_enqueue_seconds", "The host's time in TensorRT's enqueue."),
}


class _Histogram:
    """Takes a block of times at once, which `prometheus_client`'s own cannot."""

    def __init__(self) -> None:
        self._counts = np.zeros(len(_BOUNDS_S) + 1, np.int64)
        self._sum_s = 0.0

    def add(self, times_ms: Array) -> None:
        times_s = times_ms[np.isfinite(times_ms)].astype(np.float64) / 1000
        self._counts += np.bincount(np.searchsorted(_BOUNDS_S, times_s), minlength=len(self._counts))
        self._sum_s += float(times_s.sum())

    def add_to(self, family: HistogramMetricFamily, labels: list[str]) -> None:
        if self._counts.any():
            bounds = map(floatToGoString, [*_BOUNDS_S, np.inf])
            family.add_metric(labels, list(zip(bounds, np.cumsum(self._counts).tolist())), self._sum_s)


class _EngineFigures:
    """All that is counted under one label."""

    def __init__(self) -> None:
        self.inferences = 0
        self.histograms = {column: _Histogram() for column in _HISTOGRAMS}
        self.spikes = Counter[Cause]()


class Metrics:
    """Listens to a program's messages, and answers scrapes on a thread of its own. A run gives at most one label."""

    def __init__(self, host: str, port: int) -> None:
        self._lock = threading.Lock()
        self._names: dict[int, str] = {}  # by run
        self._labels: dict[str, str] = {}  # by name, where that is only a number
        self._engines = defaultdict[str, _EngineFigures](_EngineFigures)
        self._spotters = defaultdict[int, SpikeSpotter](SpikeSpotter)
        self._spotted_at_s = 0.0
        self._frames = _Histogram()
        registry = CollectorRegistry()
        registry.register(self)
        try:
            self._server, _ = start_http_server(port, host, registry)
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or "that is no address"
            raise InputError(f"--metrics cannot listen on {host}:{port}: {reason}.") from error
        self.port = self._server.server_port

    def take(self, envelope: Envelope) -> None:
        message = envelope.message
        with self._lock:
            if isinstance(message, messages.RunStarted):
                self._names[envelope.run] = _PROCESS_IN_A_NAME.sub("", message.name)
            elif isinstance(message, messages.LayerNames):
                self._label_by_layers(self._names[envelope.run], message.names)
            elif isinstance(message, messages.Samples):
                self._count(envelope.run, message.rows)
            elif isinstance(message, messages.Telemetry):
                self._spotters[envelope.run].add_telemetry(message.rows)
            elif isinstance(message, messages.FramesTimed):
                self._frames.add(message.rows["ms"][message.rows["disturbance"] == 0])
            if envelope.at_s > self._spotted_at_s + _SPOT_EVERY_S:
                self._spotted_at_s = envelope.at_s
                self._count_spikes()

    def collect(self) -> list[Metric]:
        with self._lock:
            return [*self._counters(), *self._histograms()]

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _label_by_layers(self, name: str, layers: list[str]) -> None:
        """An engine's number depends on which ran first, and a label must be the same on every machine."""
        if name in self._labels or not layers or not _NUMBERED.fullmatch(name):
            return
        digest = hashlib.sha256("\n".join(layers).encode()).hexdigest()
        label = f"{layers[0][:_LONGEST_LAYER]} {digest[:6]}"
        builds = sum(other.startswith(label) for other in self._labels.values())
        self._labels[name] = f"{label} ({builds + 1})" if builds else label

    def _label_of(self, run: int) -> str:
        name = self._names[run]
        return self._labels.get(name, name)

    def _count(self, run: int, rows: Array) -> None:
        figures = self._engines[self._label_of(run)]
        figures.inferences += len(rows)
        for column, histogram in figures.histograms.items():
            histogram.add(rows[column][rows["pass"] == Pass.CLEAN])
        self._spotters[run].add_rows(rows)

    def _count_spikes(self) -> None:
        for run, spotter in self._spotters.items():
            for spike in spotter.take_spikes():
                self._engines[self._label_of(run)].spikes[spike.why.cause] += 1

    def _counters(self) -> Iterator[Metric]:
        inferences = CounterMetricFamily("trtview_inferences", "Inferences that were seen.", labels=["engine"])
        spikes = CounterMetricFamily("trtview_spikes", "Inferences far slower than usual.", labels=["engine", "cause"])
        for label, figures in self._engines.items():
            inferences.add_metric([label], figures.inferences)
            for cause in Cause:  # each from 0, or `rate` would miss its first spike
                spikes.add_metric([label, cause.value], figures.spikes[cause])
        yield from (inferences, spikes)

    def _histograms(self) -> Iterator[Metric]:
        for column, (name, meaning) in _HISTOGRAMS.items():
            family = HistogramMetricFamily(name, meaning, labels=["engine"])
            for label, figures in self._engines.items():
                figures.histograms[column].add_to(family, [label])
            yield family
        family = HistogramMetricFamily("trtview_frame_seconds", "One turn of the program's cycle.", labels=[])
        self._frames.add_to(family, [])
        yield family
