from types import SimpleNamespace

import pytest

from tests.synthetic import live_run, samples
from trtview import summarize
from trtview.model.cold_start import ColdStart
from trtview.model.environment import Environment
from trtview.worker.tensorrt.runtime_cache import RuntimeCache

UNCACHED_MS = 8000


class Kernels:
    """Stands in for TensorRT-RTX's own cache."""

    blob = b""

    def serialize(self):
        return self.blob

    def deserialize(self, blob):
        self.blob = blob
        return True


def spared_ms(folder, plan=b"plan", gpu="H200", driver_cuda=13000, is_shared=False):
    """Makes a first context, and returns the time that the cache spared it."""
    kernels = Kernels()
    config = SimpleNamespace(create_runtime_cache=lambda: kernels, set_runtime_cache=lambda _cache: True)
    device = SimpleNamespace(name=gpu, driver_cuda=driver_cuda)
    cache = RuntimeCache(SimpleNamespace(__version__="1.6"), str(folder), device)
    if is_shared:
        cache.share()
    else:
        cache.name_after(plan)
    cache.config_for(SimpleNamespace(create_runtime_config=lambda: config), needs_final_kernels=False)
    assert kernels.blob in (b"", b"compiled")
    context_ms = 100 if kernels.blob else UNCACHED_MS
    kernels.blob = b"compiled"
    cache.save(context_ms)
    return cache.spared_ms


def test_it_serves_every_later_start(tmp_path):
    assert [spared_ms(tmp_path) for _ in range(3)] == [None, UNCACHED_MS, UNCACHED_MS]


@pytest.mark.parametrize("other", [{"plan": b"2"}, {"gpu": "L4"}, {"driver_cuda": 12080}])
def test_it_is_kept_by_engine_gpu_and_driver(tmp_path, other):
    spared_ms(tmp_path)
    assert spared_ms(tmp_path, **other) is None


def test_copies_of_a_model_can_share_one(tmp_path):
    spared_ms(tmp_path, is_shared=True)
    assert spared_ms(tmp_path, plan=b"2", is_shared=True) == UNCACHED_MS


@pytest.mark.parametrize("damage", [lambda _data: b"", lambda data: data[:-1] + b"?"], ids=["empty", "changed"])
def test_a_damaged_one_is_replaced(tmp_path, damage):
    spared_ms(tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [spared_ms(tmp_path) for _ in range(2)] == [None, UNCACHED_MS]


def summary_of(*cold_starts):
    return summarize(live_run(cold_starts=list(cold_starts), environment=Environment(tensorrt="RTX 1.6.1")))


def costs_ms(summary):
    return [finding["cost_ms"] for finding in summary["findings"] if finding["id"] == "runtime-cache"]


def test_a_cold_start_says_when_a_cache_served_it():
    summary = summary_of(ColdStart({"context": 150.0}, samples()[:30], 8000.0))
    assert summary["startup"]["phases_ms"]["context"] == 150
    assert summary["startup"]["uncached_context_ms"] == 8000
    assert costs_ms(summary) == [7850]


def test_cold_starts_with_no_cache_are_preferred():
    cached = ColdStart({"context": 150.0}, samples()[:30], 8000.0)
    summary = summary_of(cached, ColdStart({"context": 7000.0}, samples()[:30]))
    assert summary["startup"]["phases_ms"]["context"] == 7000
    assert summary["startup"]["uncached_context_ms"] is None
    assert costs_ms(summary) == [7000]
