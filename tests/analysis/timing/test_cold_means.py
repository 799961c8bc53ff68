import pytest

from tests.synthetic import layer, layer_run
from trtview import compare, summarize
from trtview.model.stats import Stats


def profiled_run(stem_ms, warm_ms):
    layers = (layer("stem", precision="Float"), stem_ms), (layer("pool", "Pooling"), 1)
    summary = {"compute_ms": Stats(median=warm_ms, mean=warm_ms)}
    return layer_run(*layers, summary=summary, was_timed_under_profiler=True)


@pytest.mark.parametrize(("warm_ms", "is_warm"), [(2, False), (7, True)])
def test_a_layer_that_holds_the_cold_first_run_gets_no_finding_or_share(warm_ms, is_warm):
    report = summarize(profiled_run(6, warm_ms))
    assert ("wide-precision" in [finding["id"] for finding in report["findings"]]) is is_warm
    assert bool(report["by_kind"]) is is_warm


@pytest.mark.parametrize(("warm_ms", "is_warm"), [(2, False), (7, True)])
def test_a_diff_does_not_blame_the_cold_first_run_on_a_kind(warm_ms, is_warm):
    diff = compare(profiled_run(0.5, 1.5), profiled_run(6, warm_ms))
    assert diff["verdict"] == "slower"
    assert bool(diff["by_kind"]) is is_warm
    assert [text[:4] for text in diff["warnings"] if "probably in stem" in text] == ["In B"] * (not is_warm)
