"""`trtview run` and `attach` on programs shaped like servers, each held against the program's own clock."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.helpers import COMMAND, trtview

pytestmark = pytest.mark.gpu
SERVERS = [sys.executable, "-m", "tests.gpu.servers"]


def watch(mode, *engines, flags=()):
    """Returns what the program said, and the report."""
    from tests.gpu import workshop

    recording = workshop.WORK / f"{mode}{''.join(flags)}.trtview"
    done = trtview("run", *flags, "--record", recording, "--force", "-o", os.devnull, "--", *SERVERS, mode, *engines)
    report = json.loads(trtview("report", "--json", recording).stdout)
    return json.loads(done.stdout or "{}"), report


@pytest.mark.parametrize("mode", ["handed-on", "blocking", "two-in-flight"])
def test_the_latency_is_the_programs_own(engine, mode):
    own, report = watch(mode, engine("convnet"))
    (run,) = report["runs"]
    print(mode, own["median_ms"], run["latency"]["wall_ms"]["median"], run["latency"]["compute_ms"]["median"])
    assert run["latency"]["wall_ms"]["median"] == pytest.approx(own["median_ms"], rel=0.05)
    assert 0 < run["latency"]["compute_ms"]["median"] < own["median_ms"]
    assert run["accounting"]["kernels_ms"] > 0
    assert not run["application"]["has_cupti"]


def test_a_pipelines_stalls_are_put_in_their_stage(engine):
    own, report = watch("pipeline", engine("convnet"), engine("lstm"))
    frames = report["frames"]
    print(own, frames["ms"]["median"], frames["spikes"])
    assert frames["ms"]["median"] == pytest.approx(own["median_ms"], rel=0.05)
    assert [stage["kind"] for stage in frames["stages"]].count("engine") == 2
    assert [spike["stage"] for spike in frames["spikes"] if spike["ms"] > 25].count("decode") == own["stalls"]


def test_two_builds_of_one_model_are_two_engines(engine):
    _, report = watch("in-turn", engine("resnet50"), engine("resnet50-batch32"))
    assert [run["application"]["inferences"] for run in report["runs"]] == [500, 500]


def test_one_engine_with_three_input_sizes_is_one_engine(engine):
    _, report = watch("many-sizes", engine("convnet-batched"))
    (run,) = report["runs"]
    assert len({size["input_bytes"] for size in run["application"]["input_sizes"]}) == 3


def test_layer_times_by_events_are_near_cuptis(engine):
    """It needs the GPU to itself."""
    totals_ms = []
    for flags in ((), ("--cupti",)):
        _, report = watch("in-turn", engine("resnet50-batch32"), flags=flags)
        totals_ms.append(report["runs"][0]["accounting"]["kernels_ms"])
    print(totals_ms)
    assert totals_ms[0] == pytest.approx(totals_ms[1], rel=0.1)


def test_planted_spikes_get_their_causes(engine):
    """It needs the GPU to itself."""
    own, report = watch("spikes", engine("convnet-batched"))
    (run,) = [run for run in report["runs"] if not run["application"]["is_outside"]]
    found = {str(spike["iteration"]): spike["cause_id"] for spike in run["spikes"]}
    verdicts = Counter((cause, found[number]) for number, cause in own["planted"].items() if number in found)
    print(len(own["planted"]), "planted;", verdicts)
    right = sum(count for (cause, named), count in verdicts.items() if named == cause)
    wrong = sum(count for (cause, named), count in verdicts.items() if named not in (cause, "unexplained"))
    assert len({cause for cause, _ in verdicts}) >= 6
    assert right >= 0.9 * verdicts.total()
    assert wrong < 0.05 * verdicts.total()


def what_it_holds(pid):
    folder = Path(f"/proc/{pid}")
    maps = (folder / "maps").read_text()
    return len(os.listdir(folder / "fd")), len(os.listdir(folder / "task")), maps.count("SYSV"), "cupti" in maps


def test_attaching_twenty_times_changes_nothing(engine):
    variables = dict(line.split("=", 1) for line in trtview("env", "--format", "plain").stdout.splitlines())
    command = [*SERVERS, "steady", engine("convnet")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | variables, **pipes) as server:

        def ask(after_s):
            time.sleep(after_s)
            print(file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        def attach():
            (run,) = json.loads(trtview("attach", server.pid, "--duration", "1", "--json").stdout)["runs"]
            assert run["latency"]["wall_ms"]
            assert run["latency"]["compute_ms"]
            return run

        ask(0)
        before = ask(1)
        never_attached = what_it_holds(server.pid)
        runs = [attach()]
        ask(1)
        attached_once = what_it_holds(server.pid)
        for number in range(19):
            if number % 4:
                runs.append(attach())
                continue
            with subprocess.Popen([*COMMAND, "attach", str(server.pid), "--headless"]) as viewer:
                time.sleep(1.5)
                viewer.kill()
        meanwhile = ask(1)
        after = ask(1)
        print(before, after, never_attached, attached_once, [run["accounting"]["kernels_ms"] for run in runs])
        assert before["digests"] == meanwhile["digests"] == after["digests"]
        assert what_it_holds(server.pid) == attached_once
        assert any(run["accounting"]["kernels_ms"] for run in runs)
    assert server.returncode == 0
