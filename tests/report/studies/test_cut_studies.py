"""The recording of a capacity search or a tuning, cut at the end of a block."""

import io

import pytest

from tests.helpers import SAMPLES
from trtview.collect.aggregate.profile_builder import read_envelopes, read_recording
from trtview.formats.recording import RecordingWriter
from trtview.report.studies import capacity, tuning


def cut_before(name, kind, folder, chosen):
    """Returns the study as it opens when cut before each of the chosen messages of a kind, and then whole."""
    with open(SAMPLES / "studies" / name, "rb") as file:
        envelopes = list(read_envelopes(file, []))
    path = folder / "cut.trtview"
    writer = RecordingWriter(str(path), holds_many_runs=True)
    sizes = []
    for envelope in envelopes:
        if kind in type(envelope.message).__name__:
            sizes.append(path.stat().st_size)
        writer.write(envelope)
    writer.close()
    data = path.read_bytes()
    cuts = [data[:size] for size in sizes[chosen]]
    return [read_recording(io.BytesIO(recording), name).studies[0] for recording in (*cuts, data)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "name", "kind", "chosen"),
    [
        # Counted from the last point, which follows a confirmation that missed the budget.
        (capacity, "convnet-capacity.trtview", "Point", slice(None, 0, -9)),
        (tuning, "resnet50-tuning.trtview", "Tuning", slice(1, -1)),
    ],
)
def test_a_cut_study_says_so_and_draws_no_conclusion(tmp_path, module, name, kind, chosen):
    *cuts, whole = cut_before(name, kind, tmp_path, chosen)
    assert len(cuts) > 2
    for study in cuts:
        words = str(module.study(study))
        assert "is incomplete" in words
        assert "Nothing" not in words
        data = module.data(study)
        assert data["is_complete"] is False
        assert data["best"] is None
    assert module.data(whole)["is_complete"] is True
    assert module.data(whole)["best"]
