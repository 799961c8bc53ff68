"""Recordings as they open: whole, cut, damaged, and from other releases."""

import io
import json
import random
from collections import Counter

import numpy as np
import pytest

from tests.collect.aggregate.recorded import FORMAT_1, HEADER, run_in
from tests.helpers import DATA, in_process, write
from tests.plans import write_plan
from tests.synthetic import samples
from trtview import InputError, open_run, open_runs, summarize
from trtview.formats import recording
from trtview.model.samples import to_columns
from trtview.protocol.framing import Frame, encode

BRIEF = ("--duration=0.1", "--passes=clean")


@pytest.fixture(scope="module")
def whole():
    return run_in(FORMAT_1)


def format_of(path):
    return path.read_bytes()[len(recording.MAGIC)]


def excerpt():
    """Returns the real recording with only the first few blocks of each kind."""
    counts = Counter()
    blocks = []
    for frame in recording.read_frames(io.BytesIO(FORMAT_1), []):
        counts[frame.kind] += 1
        if counts[frame.kind] <= 4:
            blocks.append(encode(frame, compress=True))
    return HEADER + b"".join(blocks)


def damaged_copy(data, generator):
    """Cuts a recording in its second half, and flips four bits well before the cut."""
    damaged = bytearray(data[: generator.randrange(len(data) // 2, len(data))])
    for _ in range(4):
        damaged[generator.randrange(len(HEADER), len(damaged) - 20_000)] ^= 1 << generator.randrange(8)
    return bytes(damaged)


def test_format_1_opens_whole():
    """Every later release must pass this with both files as they are."""
    expected = json.loads((DATA / "format-1.json").read_text())
    run = summarize(open_run(DATA / "format-1.trtview"))
    layers = [[layer["name"], layer["mean_ms"], layer["kernel_ms"], len(layer["ops"])] for layer in run["layers"]]
    assert layers == [pytest.approx(row) for row in expected.pop("layers")]
    for metric, figures in expected.pop("latency").items():
        assert run["latency"][metric] == pytest.approx(figures)
    assert expected == {
        "iterations": run["iterations"],
        "gpu": run["environment"]["gpu"],
        "cold_starts": run["startup"]["samples"],
        "warnings": run["warnings"],
        "gaps_s": [gap["gap_s"] for gap in run["idle"]],
        "cures": [trial["cure"] for trial in run["trials"]],
    }


@pytest.mark.slow
def test_a_cut_at_any_byte_keeps_what_came_before():
    blocks = [encode(Frame("samples", {}, to_columns(samples(3, seed=seed))), compress=True) for seed in range(3)]
    data = HEADER + b"".join(blocks)
    block_ends = len(HEADER) + np.cumsum([len(block) for block in blocks])
    for cut in range(block_ends[0]):
        with pytest.raises(InputError, match=r"cut short|no measurements"):
            run_in(data[:cut])
    for cut in range(block_ends[0], len(data) + 1):
        run = run_in(data[:cut])
        assert len(run.samples) == 3 * (block_ends <= cut).sum()
        assert run.warnings


@pytest.mark.slow
def test_a_real_recording_survives_cuts_and_flipped_bytes(whole):
    generator = random.Random(0)
    for data in [FORMAT_1] * 2 + [excerpt()] * 38:
        run = run_in(damaged_copy(data, generator))
        kept = whole.samples[np.isin(whole.samples["iteration"], run.samples["iteration"])]
        assert run.samples.tobytes() == kept.tobytes()
        assert any("damaged" in warning for warning in run.warnings)
        assert summarize(run)


def test_a_newer_format_is_refused(tmp_path):
    newer = write(tmp_path, "new.trtview", recording.MAGIC + (3).to_bytes(4, "little") + FORMAT_1[len(HEADER) :])
    assert "format version 3" in in_process(newer, status=2).stderr


def test_unknown_messages_and_columns_are_passed_over(whole):
    unknown_kind = Frame("from_the_future", {"x": 1}, {})
    unknown_column = Frame("samples", {}, {**to_columns(samples(2)), "new_ms": np.ones(2)})
    run = run_in(FORMAT_1 + encode(unknown_kind) + encode(unknown_column))
    assert len(run.samples) == len(whole.samples) + 2
    assert run.warnings == whole.warnings


def test_a_malformed_message_costs_only_itself(whole):
    run = run_in(FORMAT_1 + encode(Frame("layer_names", {"table": 3, "names": "abc"}, {})))
    assert "1 blocks could not be used" in run.warnings[0]
    assert len(run.layers) == len(whole.layers)


@pytest.mark.slow
def test_one_run_is_recorded_as_format_1(tmp_path, simulated_workers):
    in_process("record", write_plan(tmp_path), "-o", tmp_path / "one", *BRIEF)
    assert format_of(tmp_path / "one") == 1


@pytest.mark.slow
def test_several_labelled_runs_are_recorded_as_format_2(tmp_path, simulated_workers):
    a = write_plan(tmp_path, "a.engine")
    b = write_plan(tmp_path, "b.engine")
    path = tmp_path / "many"
    diff = json.loads(in_process("diff", a, b, "--json", "--processes=2", "--record", path, *BRIEF).stdout)
    runs = open_runs(path)
    assert format_of(path) == 2
    assert [tuple(run.labels.values()) for run in runs] == [(1, 1), (2, 1), (2, 2), (1, 2)]
    assert not any(run.warnings for run in runs)
    b_medians_ms = [run.median_ms("compute_ms") for run in runs if run.name == str(b)]
    assert np.mean(b_medians_ms) == pytest.approx(diff["judged"]["b_ms"])
