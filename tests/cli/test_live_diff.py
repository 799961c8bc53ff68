"""`trtview diff` of two engines, with real worker processes on the stand-in GPU."""

import json

import pytest

from tests.helpers import in_process
from tests.plans import write_plan


@pytest.mark.slow
def test_real_workers_take_turns(tmp_path, doubles):
    engines = [write_plan(tmp_path, name) for name in ("a.engine", "b.engine")]
    done = in_process("diff", *engines, "--json", "--processes=2", "--duration=0.1", "--warmUp=0", "--passes=clean")
    assert "2 interleaved pairs of processes" in json.loads(done.stdout)["summary"]
