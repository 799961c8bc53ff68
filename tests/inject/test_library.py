"""The library never harms the program, and says what it should. Each test runs under each sanitizer."""

import ctypes
import dataclasses
import functools
import os
import platform
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from tests.helpers import compile_c
from tests.inject.programs import HERE, STRICT, build_program, compile_against_headers, use_the_fake_driver, watch
from trtview import summarize
from trtview.inject import library, records
from trtview.programs.launch import library_variables
from trtview.programs.launch.library_variables import Hooks
from trtview.programs.runs.window_schedule import Tracing

pytestmark = pytest.mark.slow
DETECTOR = ["/stem/Conv", "/neck/Conv", "/boxes/MatMul"]
TRACKER = ["/stem/Conv", "__myl_AddMul_myl1_0", "/b/MatMul_myl1_1", "/out/Softmax"]


@pytest.fixture(scope="session", params=["address,undefined", "thread"])
def sanitized(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    flags = (f"-fsanitize={request.param}", "-fno-sanitize-recover=all")
    return library.build(folder, [*STRICT, *flags]), *build_program(folder, *flags)


@functools.cache
def steady_addresses():
    """Returns a wrapper, as older sanitizers fail at random under the address randomisation of newer kernels."""
    wrapper = ["setarch", platform.machine(), "-R"]
    if shutil.which("setarch") and subprocess.run([*wrapper, "true"]).returncode == 0:
        return wrapper
    return []


@pytest.fixture
def runs_of(sanitized, tmp_path, monkeypatch):
    built, program, variables = sanitized
    monkeypatch.setattr(library_variables, "libraries", lambda: built)
    monkeypatch.chdir(tmp_path)
    use_the_fake_driver(variables, monkeypatch)

    def watched(*arguments, status=0, **options):
        session = watch(*steady_addresses(), program, *arguments, **options)
        assert session.program.terminal.tail().decode(errors="replace") == ""
        assert session.program.ending.status == status
        return [summarize(run) for run in session.profile.runs]

    return watched


def names(run):
    return [layer["name"] for layer in run["layers"]]


def counts(runs):
    return sorted((names(run), run["application"]["inferences"]) for run in runs)


def test_64_threads(runs_of):
    runs = runs_of("many-threads", 30)
    assert counts(runs) == sorted([(DETECTOR, 960), (TRACKER, 960)])
    assert [run["application"]["threads"] for run in runs] == [32, 32]


def test_a_child_is_seen_after_a_fork_and_after_an_exec(runs_of):
    runs = runs_of("fork", 20)
    assert counts(runs) == sorted([(DETECTOR, 40), (DETECTOR, 20), (DETECTOR, 20), (TRACKER, 20)])
    assert len({run["application"]["pid"] for run in runs}) == 2


def test_unbalanced_ranges_and_odd_names(runs_of):
    (run,) = runs_of("unbalanced", 5)
    assert counts([run]) == [(["n" * 8192, "?", "\x1b[2J\ufffd"], 5)]


def test_closed_and_reused_descriptors_get_nothing(runs_of):
    assert counts(runs_of("descriptors", 20)) == [(DETECTOR, 21)]


@pytest.mark.parametrize(
    ("habit", "status", "said"), [("exits-inside", 7, "status 7"), ("crashes", -signal.SIGKILL, "signal 9")]
)
def test_an_end_inside_an_inference_loses_nothing_before_it(runs_of, habit, status, said):
    runs = runs_of("two-threads", 20, habit, status=status)
    assert counts(runs) == sorted([(DETECTOR, 20), (TRACKER, 20)])
    assert said in runs[0]["warnings"][0]


@pytest.mark.parametrize("habits", [[], ["reads-back"], ["graph", "own-node"], ["graph", "inner-graph"]], ids=str)
def test_every_kernel_is_placed_and_windows_stay_out_of_the_latency(runs_of, habits):
    run, *_ = runs_of("serve", 20, "until-traced", *habits)
    served = int(Path("served").read_text())
    assert counts([run]) == [(TRACKER, served)]
    assert [layer["kernel_ms"] for layer in run["layers"]] == pytest.approx([0.02] * 4, rel=0.05)
    assert not run["unattributed_kernels"]
    assert run["application"]["graph_share"] == run["application"]["has_cupti"] == ("graph" in habits)
    assert 0 < run["iterations"] < served - 3


def test_cupti_on_request_gives_the_same_times(runs_of):
    (run,) = runs_of("serve", 20, "until-traced", hooks=Hooks.CUPTI, tracing=Tracing.CUPTI)
    assert [layer["kernel_ms"] for layer in run["layers"]] == pytest.approx([0.02] * 4, rel=1e-3)
    assert run["application"]["has_cupti"]


@pytest.mark.parametrize(("variable", "said"), [("FAKE_CUPTI_IS_TAKEN", "taken"), ("FAKE_CUPTI_IS_OLD", "--cupti")])
def test_a_graph_that_cupti_cannot_trace_keeps_its_latency_and_says_why(program, monkeypatch, variable, said):
    monkeypatch.setenv(variable, "1")
    run = watch(program, "serve", 1500, "graph").run
    assert said in run.trace_problem
    assert run.median_ms("compute_ms")


@pytest.mark.parametrize(
    "habit", ["by-symbol", "per-thread", "default-stream", "polls", "device-wait", "copies-2d", "blocking-copy"]
)
def test_every_way_to_the_driver_and_of_waiting_gives_latency_and_gpu_time(runs_of, habit):
    (run,) = runs_of("serve", 30, habit, tracing=Tracing.NONE)
    assert run["application"]["awaited_share"] == 1
    assert run["application"]["copied_bytes"] == 2 << 20
    assert run["application"]["uses_default_stream"] == (habit == "default-stream")
    assert run["latency"]["wall_ms"]["min"] > run["latency"]["compute_ms"]["min"] >= 0.08


def test_execute_is_its_own_wait(runs_of):
    (run,) = runs_of("serve", 30, "executes")
    assert run["application"]["awaited_share"] == 1
    assert run["application"]["phases_ms"]["wait"]["median"] > 0


def test_a_server_that_waits_on_another_thread_gets_each_latency(runs_of):
    (run,) = runs_of("serve-on-two-threads", 400)
    assert run["application"]["inferences"] == 400
    assert run["application"]["awaited_share"] == 1
    assert run["application"]["copied_bytes"] == 2 << 20


def test_two_builds_are_two_engines_and_one_engines_sizes_are_told_apart(runs_of):
    first, second = runs_of("two-builds", 20, tracing=Tracing.NONE)
    assert counts([first, second]) == [(TRACKER, 20), (TRACKER, 40)]
    assert sorted(size["input_bytes"] for size in first["application"]["input_sizes"]) == [1 << 20, 2 << 20]


def test_events_stay_out_of_another_threads_captures(runs_of):
    """The fake driver aborts where a real one would break the capture."""
    assert counts(runs_of("beside-captures", 300)) == [(TRACKER, 300)]


def test_no_event_outlives_its_context(runs_of):
    (run,) = runs_of("serve", 300, "resets")
    assert run["application"]["inferences"] == 300


def test_a_program_that_goes_past_the_stand_in_is_seen_by_its_ranges_and_told_so(runs_of):
    (run,) = runs_of("serve", 1000, "bypasses")
    assert run["application"]["level"] == "ranges"
    assert "without trtview's stand-in" in run["warnings"][0]


def test_the_stand_in_has_what_the_driver_has_and_no_more(program, tmp_path):
    source = tmp_path / "linked.c"
    source.write_text("""
        #include <dlfcn.h>
        #include <stdio.h>
        int cuInit(int), cuCtxSynchronize(void);
        int main(void) {
            void *driver = dlopen("libcuda.so", RTLD_LAZY);
            printf("%d ", cuInit(0) + cuCtxSynchronize());
            printf("%d %d", !dlsym(driver, "cuInit"), !dlsym(driver, "cuLaunchKernelEx"));
        }""")
    linked = compile_c(source, tmp_path / "linked", os.environ["FAKE_DRIVER"], "-ldl", "-Wl,-z,now")
    assert watch(linked).program.terminal.tail() == b"0 0 1"


def test_habits_and_the_device_are_seen(runs_of):
    habits = ("default-stream", "device-wait", "allocates", "pageable", "two-engines")
    first, second, outside = runs_of("serve", 20, "until-traced", *habits)
    assert first["application"]["uses_default_stream"]
    assert first["application"]["allocating_share"] > 0
    assert first["application"]["pageable_bytes"] > 0
    assert second["application"]["device_wait_share"] > 0
    assert [kernel["name"] for kernel in outside["unattributed_kernels"]] == ["at::native::max_pool_forward"]
    assert first["environment"]["gpu"] == "Fake GPU 0"
    assert first["environment"]["device"]["compute_capability"] == "75.76"  # the stand-in gives each attribute's number


def test_each_layer_is_timed_on_the_host(runs_of):
    for run in runs_of("two-threads", 9):
        assert all(layer["host_ms"] > 0 for layer in run["layers"])


def test_the_python_layout_is_the_c_one(tmp_path):
    header = (library.SOURCES / "records.h").read_text()
    assert re.findall(r"(?m)^    ([A-Z_]+)(?: = 1)?,", header) == list(records.Kind.__members__)
    figures = {name: value for name, value in vars(records).items() if name.isupper() and isinstance(value, int)}
    figures["NO_STREAM"] = f"{records.NO_STREAM}u"
    figures |= {member.name: member.value for member in (*records.Kind, *records.Stage)}
    figures["sizeof(Record)"] = records.RECORD.size
    for place, field in enumerate(dataclasses.fields(records.Record)):
        figures[f"offsetof(Record, {field.name})"] = struct.calcsize(records.RECORD.format[: place + 1])
    for layout in (records.RingHeader, records.Directory, records.Mailbox):
        figures[f"sizeof({layout.__name__})"] = ctypes.sizeof(layout)
        for name, _ in layout._fields_:
            figures[f"offsetof({layout.__name__}, {name})"] = getattr(layout, name).offset
    checks = "".join(f'_Static_assert({name} == {value}, "{name}");\n' for name, value in figures.items())
    source = tmp_path / "layout.c"
    source.write_text(f'#include "{HERE}/../../trtview/inject/inject.h"\n{checks}int main(void) {{ return 0; }}')
    assert compile_c(source, tmp_path / "layout").exists()


def test_the_declarations_agree_with_an_installed_toolkits(tmp_path):
    includes = [path.parent for path in Path("/usr/local").glob("cuda*/include/cupti.h")]
    if not includes:
        pytest.skip("needs CUDA's headers. `make test-install` fetches those of 11 to 13")
    assert compile_against_headers(includes[:1], tmp_path).exists()
