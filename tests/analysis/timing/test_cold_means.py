import pytest

from tests.synthetic import layer, layer_run
from trtview import summarize
from trtview.model.stats import Stats


@pytest.mark.parametrize(("warm_ms", "is_advised"), [(2, False), (7, True)])
def test_a_layer_that_holds_the_cold_first_run_gets_no_finding(warm_ms, is_advised):
    layers = (layer("stem", precision="Float"), 6), (layer("pool", "Pooling"), 1)
    summary = {"compute_ms": Stats(median=warm_ms, mean=warm_ms)}
    run = layer_run(*layers, summary=summary, was_timed_under_profiler=True)
    assert ("wide-precision" in [finding["id"] for finding in summarize(run)["findings"]]) is is_advised
