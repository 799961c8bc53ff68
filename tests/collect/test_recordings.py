import io
import json
import random

import numpy as np
import pytest

from tests.helpers import DATA, trtview, write
from tests.plans import write_plan
from tests.synthetic import samples
from trtview import InputError, open_run, open_runs, summarize
from trtview.collect.aggregate import sample_store
from trtview.collect.aggregate.profile_builder import read_recording
from trtview.collect.aggregate.run_builder import RunBuilder
from trtview.collect.retention import Retention
from trtview.formats import recording
from trtview.model.samples import State, to_columns
from trtview.model.stats import summarise
from trtview.protocol.framing import Frame, encode
from trtview.protocol.messages import Samples

FORMAT_1 = (DATA / "format-1.trtview").read_bytes()


def read(data):
    return read_recording(io.BytesIO(data), "test").runs[0]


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
    blocks = [encode(Frame("samples", {}, to_columns(samples(3, seed=seed))), compress=True) for seed in range(3)]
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
    newer = write(tmp_path, "new.trtview", recording.MAGIC + (3).to_bytes(4, "little") + FORMAT_1[16:])
    assert "format version 3" in trtview(newer, status=2).stderr
    extra = [
        Frame("from_the_future", {"x": 1}, {}),
        Frame("samples", {}, {**to_columns(samples(2)), "new_ms": np.ones(2)}),
    ]
    run = read(FORMAT_1 + b"".join(map(encode, extra)))
    assert len(run.samples) == len(read(FORMAT_1).samples) + 2 and run.warnings == read(FORMAT_1).warnings


def test_past_the_cap_come_summaries_first_runs_and_spikes(monkeypatch):
    monkeypatch.setattr(sample_store, "_MAX_THINNED_ROWS", 500)
    rows = samples(200_000, noise=0.1)
    rows["wall_ms"][150_000], rows["state"][100_000] = 90, State.AFTER_IDLE
    builder, retention = RunBuilder("long"), Retention(raw_rows=5000)
    for block in np.array_split(rows, 200):
        for message in retention.filter(Samples(block)):
            builder.apply(message)
    run = builder.snapshot()
    assert run.approximate and run.iterations == 199_999 and len(run.samples) < 5600
    assert run.latency("wall_ms") == pytest.approx(summarise(rows["wall_ms"]), rel=0.002)
    assert {100_000, 150_000} <= set(run.samples["iteration"].tolist())


def test_a_malformed_message_costs_only_itself():
    run = read(FORMAT_1 + encode(Frame("layer_names", {"table": 3, "names": "abc"}, {})))
    assert "1 blocks could not be used" in run.warnings[0] and len(run.layers) == len(read(FORMAT_1).layers)


def test_one_run_is_recorded_as_format_1_and_several_labelled_ones_as_format_2(tmp_path, doubles):
    a, b, brief = (
        write_plan(tmp_path, "a.engine"),
        write_plan(tmp_path, "b.engine"),
        ("--duration=0.1", "--passes=clean"),
    )
    trtview("record", a, "-o", tmp_path / "one", *brief)
    diff = json.loads(trtview("diff", a, b, "--json", "--processes=2", "--record", tmp_path / "many", *brief).stdout)
    assert [(tmp_path / name).read_bytes()[12] for name in ("one", "many")] == [1, 2]
    runs = list(map(summarize, open_runs(tmp_path / "many")))
    assert [tuple(run["labels"].values()) for run in runs] == [(1, 1), (2, 1), (2, 2), (1, 2)]
    medians_ms = [run["latency"]["compute_ms"]["median"] for run in runs if run["name"] == str(b)]
    assert np.mean(medians_ms) == pytest.approx(diff["judged"]["b_ms"]) and not any(run["warnings"] for run in runs)
