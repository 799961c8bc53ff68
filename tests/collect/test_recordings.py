import io
import json
import random

import numpy as np
import pytest

from tests.helpers import DATA, trtview, write
from tests.synthetic import samples
from trtview import InputError, open_run, summarize
from trtview.collect.aggregate import sample_store
from trtview.collect.aggregate.run_builder import RunBuilder, read_recording
from trtview.collect.retention import Retention
from trtview.formats import recording
from trtview.model.samples import State, to_columns
from trtview.model.stats import summarise
from trtview.protocol.framing import Event, encode

FORMAT_1 = (DATA / "format-1.trtview").read_bytes()


def read(data):
    return read_recording(io.BytesIO(data), "test")


def test_format_1_opens_whole():
    """Every later release must pass this with both files as they are."""
    expected, run = json.loads((DATA / "format-1.json").read_text()), summarize(open_run(DATA / "format-1.trtview"))
    assert [[layer["name"], layer["mean_ms"], layer["kernel_ms"], len(layer["ops"])] for layer in run["layers"]] == [
        pytest.approx(row) for row in expected.pop("layers")
    ]
    for key, value in expected.pop("latency").items():
        assert run["latency"][key] == pytest.approx(value)
    found = {
        "iterations": run["iterations"],
        "gpu": run["environment"]["gpu"],
        "cold_starts": run["startup"]["samples"],
        "warnings": run["warnings"],
    }
    assert (
        found | {"gaps_s": [gap["gap_s"] for gap in run["idle"]], "cures": [trial["cure"] for trial in run["trials"]]}
        == expected
    )


def test_a_cut_at_any_byte_keeps_what_came_before(tmp_path):
    header = FORMAT_1[:16]
    blocks = [encode(Event("samples", {}, to_columns(samples(3, seed=seed))), compress=True) for seed in range(3)]
    data, ends = header + b"".join(blocks), np.cumsum([len(header), *map(len, blocks)])[1:]
    for cut in range(len(data) + 1):
        whole_blocks = int((ends <= cut).sum())
        if whole_blocks:
            run = read(data[:cut])
            assert len(run.samples) == 3 * whole_blocks and run.warnings
        else:
            with pytest.raises(InputError, match=r"cut short|no measurements"):
                read(data[:cut])


def test_a_real_recording_survives_cuts_and_flipped_bytes():
    generator, whole = random.Random(0), read(FORMAT_1).samples
    for _ in range(40):
        damaged = bytearray(FORMAT_1[: generator.randrange(len(FORMAT_1) // 2, len(FORMAT_1))])
        for _ in range(4):
            damaged[generator.randrange(16, len(damaged) - 20_000)] ^= 1 << generator.randrange(8)
        run = read(bytes(damaged))
        assert any("damaged" in warning for warning in run.warnings) and summarize(run)
        assert run.samples.tobytes() == whole[np.isin(whole["iteration"], run.samples["iteration"])].tobytes()


def test_a_newer_format_is_refused_and_unknown_events_are_skipped(tmp_path):
    newer = write(tmp_path, "new.trtview", recording.MAGIC + (2).to_bytes(4, "little") + FORMAT_1[16:])
    assert "format version 2" in trtview(newer, status=2).stderr
    extra = [
        Event("from_the_future", {"x": 1}, {}),
        Event("samples", {}, {**to_columns(samples(2)), "new_ms": np.ones(2)}),
    ]
    run = read(FORMAT_1 + b"".join(map(encode, extra)))
    assert len(run.samples) == len(read(FORMAT_1).samples) + 2 and run.warnings == read(FORMAT_1).warnings


def test_past_the_cap_come_summaries_first_runs_and_spikes(monkeypatch):
    monkeypatch.setattr(sample_store, "_MAX_THINNED_ROWS", 500)
    rows = samples(200_000, noise=0.1)
    rows["wall_ms"][150_000], rows["state"][100_000] = 90, State.AFTER_IDLE
    builder, retention = RunBuilder("long"), Retention(raw_rows=5000)
    for block in np.array_split(rows, 200):
        for event in retention.filter(Event("samples", {}, to_columns(block))):
            builder.apply(event)
    run = builder.snapshot()
    assert run.approximate and run.iterations == 199_999 and len(run.samples) < 5600
    assert run.latency("wall_ms") == pytest.approx(summarise(rows["wall_ms"]), rel=0.002)
    assert {100_000, 150_000} <= set(run.samples["iteration"].tolist())
