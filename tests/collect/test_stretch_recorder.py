"""A recording that has no end stays within its limit, and keeps what is around its spikes."""

from pathlib import Path

import numpy as np
import pytest

from trtview import open_run, summarize
from trtview.collect.stretch_recorder import StretchRecorder, earlier_path
from trtview.model.program import ProgramFacts
from trtview.model.samples import State, blank_rows
from trtview.protocol import messages
from trtview.protocol.codec import Envelope

RATE_HZ = 1000
SPIKE_MS = 50
LIMIT_BYTES = 400_000


def record(path, seconds, limit_bytes, spike_at_s):
    """Returns the most that was on disk at any time."""
    generator = np.random.default_rng(0)
    recorder = StretchRecorder("server", str(path), overwrite=False, limit_bytes=limit_bytes)
    recorder.write(Envelope(messages.RunStarted("engine 1"), 0, 1))
    recorder.write(Envelope(messages.ProgramSeen(ProgramFacts(level="calls", awaited_share=1)), 0, 1))
    most_bytes = 0
    for second in range(seconds):
        rows = blank_rows(RATE_HZ)
        rows["iteration"] = np.arange(RATE_HZ) + second * RATE_HZ
        rows["at_s"] = rows["iteration"] / RATE_HZ
        rows["state"] = State.WARM
        rows["wall_ms"] = rows["enqueue_ms"] = generator.normal(0.5, 0.005, RATE_HZ)
        if second == spike_at_s:
            rows["wall_ms"][RATE_HZ // 2] = SPIKE_MS
        recorder.write(Envelope(messages.Samples(rows), second + 1, 1))
        most_bytes = max(most_bytes, sum(file.stat().st_size for file in path.parent.glob("*.trtview")))
    recorder.write(Envelope(messages.Done(), seconds, 1))
    recorder.close(keep_autosave=False)
    return most_bytes


def test_the_stretch_around_a_late_spike_is_whole_and_every_inference_counts(tmp_path):
    record(tmp_path / "night.trtview", seconds=100, limit_bytes=200e6, spike_at_s=80)
    run = open_run(tmp_path / "night.trtview")
    assert set(range(80_450, 80_551)) <= set(run.samples["iteration"].tolist())
    assert len(run.samples) < 50_000
    assert summarize(run)["iterations"] == 100_000


def test_two_files_take_turns_within_the_limit_and_each_opens(tmp_path):
    path = tmp_path / "night.trtview"
    assert record(path, seconds=1500, limit_bytes=LIMIT_BYTES, spike_at_s=1495) <= LIMIT_BYTES
    latest = summarize(open_run(path))
    earlier = summarize(open_run(Path(earlier_path(str(path)))))
    assert [spike["ms"] for spike in latest["spikes"]] == [SPIKE_MS]
    assert earlier["latency"]["wall_ms"]["median"] == pytest.approx(0.5, rel=0.01)
    assert latest["name"] == earlier["name"] == "engine 1"
