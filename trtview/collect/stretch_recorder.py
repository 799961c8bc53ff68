"""Records for as long as one likes within a bound on disk, by keeping only the stretches around spikes whole."""

from __future__ import annotations

import dataclasses
import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from trtview.collect.recorder import Recorder
from trtview.collect.retention import summarised, with_fewer_frames
from trtview.collect.spike_spotter import SpikeSpotter
from trtview.model.stats import Array
from trtview.protocol import messages
from trtview.protocol.codec import Envelope, Message

_WRITE_EVERY_S = 10.0
_RAW_ROWS = 20_000  # of each run, and of the frames, so that a short recording is whole
_ROWS_AROUND_A_SPIKE = 50  # on each side
_MOST_SPIKES_IN_A_BLOCK = 20
_FRAMES_FOR_ONE_KEPT = 16
_SHARE_OF_ONE_FILE = 0.45  # of the limit. Each of the two can run over by a block
_ONLY_THE_LATEST = (messages.ProgramSeen, messages.KernelsTimed, messages.LayersTimed)
_BLOCKS = (messages.Samples, messages.Telemetry, messages.FramesTimed)


def earlier_path(path: str) -> str:
    """Returns where a recording goes once it has filled its half of the limit."""
    return str(Path(path).with_suffix(f".earlier{Path(path).suffix}"))


class _RunBlocks:
    """What has come for one run since it was last written."""

    def __init__(self) -> None:
        self.latest: dict[str, Message] = {}  # by kind
        self._samples: list[Array] = []
        self._telemetry: list[Array] = []
        self._frames: list[messages.FramesTimed] = []
        self._spotter = SpikeSpotter()
        self._row_count = 0
        self._frame_count = 0

    def add(self, message: Message) -> None:
        if isinstance(message, messages.Samples):
            self._samples.append(message.rows)
            self._spotter.add_rows(message.rows)
        elif isinstance(message, messages.Telemetry):
            self._telemetry.append(message.rows)
            self._spotter.add_telemetry(message.rows)
        elif isinstance(message, messages.FramesTimed):
            self._add_frames(message)
        else:
            self.latest[message.KIND] = message

    def take(self) -> list[Message]:
        taken = [*self.latest.values(), *self._take_samples(), *map(self._thinned_frames, self._frames)]
        if self._telemetry:
            taken.append(messages.Telemetry(np.concatenate(self._telemetry)))
        self.latest = {}
        self._telemetry = []
        self._frames = []
        return taken

    def _take_samples(self) -> list[Message]:
        if not self._samples:
            return []
        rows = np.concatenate(self._samples)
        self._samples = []
        spikes = sorted(self._spotter.take_spikes(), key=lambda spike: -spike.ms)
        is_whole = self._row_count < _RAW_ROWS
        self._row_count += len(rows)
        if is_whole and self._row_count <= 10 * _RAW_ROWS:
            return [messages.Samples(rows)]
        is_near_a_spike = np.zeros(len(rows), bool)
        for spike in spikes[:_MOST_SPIKES_IN_A_BLOCK]:
            is_near_a_spike |= np.abs(rows["iteration"] - spike.iteration) <= _ROWS_AROUND_A_SPIKE
        return summarised(rows, also_kept=is_near_a_spike)

    def _add_frames(self, timed: messages.FramesTimed) -> None:
        """Joins them to the block before where it can, as each message has a cost of its own."""
        earlier = self._frames[-1] if self._frames else None
        if earlier is None or timed.starts_anew or timed.stages != earlier.stages:
            self._frames.append(timed)
            return
        self._frames[-1] = dataclasses.replace(
            earlier,
            rows=np.concatenate([earlier.rows, timed.rows]),
            stage_ms=np.concatenate([earlier.stage_ms, timed.stage_ms]),
            count=earlier.count + timed.count,
        )

    def _thinned_frames(self, timed: messages.FramesTimed) -> messages.FramesTimed:
        earlier = self._frame_count
        self._frame_count += timed.count
        if earlier < _RAW_ROWS:
            return timed
        return with_fewer_frames(timed, _FRAMES_FOR_ONE_KEPT, earlier)


class StretchRecorder(Recorder):
    """Writes every few seconds. When its file is full it moves that aside, and starts one that opens by itself."""

    def __init__(self, run_name: str, path: str, overwrite: bool, limit_bytes: float) -> None:
        super().__init__(run_name, path, overwrite, holds_many_runs=True)
        self._most_bytes = _SHARE_OF_ONE_FILE * limit_bytes
        self._blocks = defaultdict[int, _RunBlocks](_RunBlocks)  # by run
        self._descriptions: dict[object, Envelope] = {}  # what a new file must start with
        self._written_at_s = 0.0

    def write(self, envelope: Envelope) -> None:
        message = envelope.message
        if isinstance(message, (*_BLOCKS, *_ONLY_THE_LATEST)):
            self._blocks[envelope.run].add(message)
            if envelope.at_s > self._written_at_s + _WRITE_EVERY_S:
                self._write_blocks(envelope.at_s)
                self._move_aside_if_full(envelope.at_s)
            return
        self._write_blocks(envelope.at_s)  # first, as they go by the layers and kernels that came before this
        super().write(envelope)
        topic = message.text if isinstance(message, messages.Warned) else message.KIND
        self._descriptions.pop((envelope.run, topic), None)
        self._descriptions[envelope.run, topic] = envelope

    def _write_blocks(self, at_s: float) -> None:
        self._written_at_s = at_s
        for run, blocks in self._blocks.items():
            for message in blocks.take():
                super().write(Envelope(message, at_s, run))
                if isinstance(message, messages.ProgramSeen):
                    self._descriptions[run, message.KIND] = Envelope(message, at_s, run)

    def _move_aside_if_full(self, at_s: float) -> None:
        if self.problem or not self.path or not os.path.isfile(self.path) or self.size_bytes < self._most_bytes:
            return
        for run in self._blocks:
            super().write(Envelope(messages.Done(), at_s, run))
        self.start_again(moved_to=earlier_path(self.path))
        for envelope in self._descriptions.values():
            super().write(envelope)
