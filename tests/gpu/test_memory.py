"""The memory that trtview reports and its cures, against what the driver counts for a plain process."""

import json
import subprocess
import sys

import pytest

from tests.helpers import trtview

pytestmark = pytest.mark.gpu
BRIEF = ("--duration=0.1", "--no-probes", "--passes=clean")
# Prints its memory with one context, with a second, and with a third that has no activations of its own.
PLAIN = """
import os, sys, pynvml
from tests.gpu.programs import Served

def show():
    processes = pynvml.nvmlDeviceGetComputeRunningProcesses(pynvml.nvmlDeviceGetHandleByIndex(0))
    print(*(process.usedGpuMemory for process in processes if process.pid == os.getpid()))

pynvml.nvmlInit()
served = Served(sys.argv[1], most_batch=int(sys.argv[2]))
trt = sys.modules.get("tensorrt") or sys.modules["tensorrt_rtx"]
served.infer()
show()
second = served.engine.create_execution_context()
show()
if hasattr(served.engine, "create_runtime_config"):
    config = served.engine.create_runtime_config()
    config.set_execution_context_allocation_strategy(trt.ExecutionContextAllocationStrategy.USER_MANAGED)
    third = served.engine.create_execution_context(config)
else:
    third = served.engine.create_execution_context_without_device_memory()
show()
"""


def plain_bytes(path, batch):
    done = subprocess.run([sys.executable, "-c", PLAIN, path, str(batch)], capture_output=True, text=True, check=True)
    return [int(line) for line in done.stdout.splitlines() if line.isdigit()]


def built_for_batches_up_to(most, tmp_path):
    from tests.gpu import workshop

    path = tmp_path / f"up-to-{most}.engine"
    ranges = {bound: {"input": [batch, 8, 96, 96]} for bound, batch in (("min", 1), ("opt", 8), ("max", most))}
    workshop.build_engine(workshop.model("convnet"), ranges, path)
    return path


@pytest.mark.usefixtures("engine")
def test_the_parts_sum_to_a_plain_processs_memory_and_two_cures_save_what_they_claim(tmp_path):
    oversized = built_for_batches_up_to(256, tmp_path)
    (run,) = json.loads(trtview("report", "--json", oversized, "--shapes=input:8x8x96x96", *BRIEF).stdout)["runs"]
    claimed = {finding["id"]: finding["saves_bytes"] for finding in run["findings"]}
    one, two, shared = plain_bytes(oversized, batch=8)
    fitted, *_ = plain_bytes(built_for_batches_up_to(8, tmp_path), batch=8)
    print(run["memory"], claimed, one, two, shared, fitted)
    assert run["memory"]["total_bytes"] == pytest.approx(one, rel=0.1)
    assert claimed["oversized-profile"] == pytest.approx(one - fitted, rel=0.1)
    assert claimed["shareable-activations"] == pytest.approx((two - one) - (shared - two), rel=0.1)
