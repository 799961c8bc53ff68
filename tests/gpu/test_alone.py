"""These take nearly all of the GPU's memory, so nothing else may run beside them."""

import contextlib

import pytest

from tests.helpers import report, trtview
from trtview.worker.cuda.driver import open_driver

pytestmark = pytest.mark.gpu


@contextlib.contextmanager
def leaving_free(gibibytes):
    driver = open_driver("cuda-bindings", 0)
    hog = driver.allocate(driver.free_bytes() - int(gibibytes * 2**30))
    try:
        yield
    finally:
        hog.free()


def test_out_of_memory_is_one_message(engine, cuda):
    path = engine("two_profiles")
    with leaving_free(3):
        message = trtview("report", path, cuda, f"--shapes=x:{1 << 20}x1024", status=3).stderr
    assert "out of gpu memory" in message.lower()


def test_passes_run_in_turn_where_memory_is_short(engine, cuda):
    path = engine("two_profiles")
    with leaving_free(6):
        run = report(path, cuda, f"--shapes=x:{1 << 18}x1024", "--noDataTransfers", "--duration=0.2", "--no-probes")
    assert any("in turn" in warning for warning in run["warnings"])
    assert run["profile_iterations"] > 0 and run["accounting"]["kernels_ms"] > 0 and run["iterations"] >= 10
