"""`trtview env` and `trtview attach`, on a C program with a fake driver."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from tests.helpers import COMMAND, ROOT, in_process, trtview
from tests.inject.programs import use_the_fake_driver

pytestmark = pytest.mark.slow
DASHBOARD = ROOT / "docs" / "grafana-dashboard.json"


def eventually(question):
    """Returns its first true answer."""
    for _ in range(600):
        if answer := question():
            return answer
        time.sleep(0.1)
    raise TimeoutError(question)


@pytest.fixture
def variables(program):
    lines = in_process("env", "--format", "plain").stdout.splitlines()
    return os.environ | dict(line.split("=", 1) for line in lines)


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def serving(*command, env=None):
    """It must end well by itself once it is told to."""
    with running(*command, env=env, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        try:
            yield process
        finally:
            Path("stop").touch()
        assert process.wait(60) == 0


@pytest.fixture
def server(program, variables):
    with serving(program, "serve", 1, "until-told", env=variables) as process:
        yield process


def attached(pid, *flags):
    return json.loads(in_process("attach", pid, "--duration=0.7", "--json", *flags).stdout)["runs"]


def listed(pid):
    programs = json.loads(in_process("attach", "--json").stdout)["programs"]
    return next((program for program in programs if program["pid"] == pid), None)


def shared_segments(pid):
    return Path(f"/proc/{pid}/maps").read_text().count("SYSV")


def test_a_dormant_program_is_listed_woken_and_left_as_it_was(server):
    assert not eventually(lambda: listed(server.pid))["is_watched"]
    segments = shared_segments(server.pid)
    for _ in range(3):
        (run,) = attached(server.pid)
        assert run["latency"]["wall_ms"]["min"] > run["latency"]["compute_ms"]["min"] > 0
        assert not run["application"]["has_cupti"]
        assert run["startup"] is None
        eventually(lambda: shared_segments(server.pid) == segments)


def test_a_second_viewer_is_refused_until_the_first_is_killed(server):
    segments = eventually(lambda: shared_segments(server.pid))
    with running(*COMMAND, "attach", server.pid, "--headless") as first:
        eventually(lambda: shared_segments(server.pid) > segments)
        assert f"process {first.pid}, is attached" in trtview("attach", server.pid, status=2).stderr
    eventually(lambda: shared_segments(server.pid) == segments)
    assert attached(server.pid)


def test_a_graph_that_was_captured_while_dormant_is_known(program, variables):
    with serving(program, "serve", 1, "until-told", "graph", env=variables) as process:
        (run,) = attached(process.pid)
    assert run["application"]["graph_share"] == 1
    assert len(run["layers"]) == 4
    assert "--cupti" in run["kernels_problem"]


def test_workers_that_restart_stay_one_run(program, variables):
    launcher = f"echo; until [ -f stop ]; do {program} serve 1200; done"
    with serving("sh", "-c", launcher, env=variables) as process:
        (run,) = attached(process.pid, "--duration=5")
    assert run["iterations"] > 1200


def test_a_program_without_the_variables_is_told_what_to_set():
    with running("sleep", 60) as process:
        assert "trtview env" in trtview("attach", process.pid, status=2).stderr


def test_a_process_that_is_gone_is_named():
    assert "no process 4194305" in in_process("attach", 4194305, status=2).stderr


def test_a_recording_of_an_attachment_opens(server):
    (live,) = attached(server.pid, "--record", "night.trtview")
    (run,) = json.loads(in_process("report", "--json", "night.trtview").stdout)["runs"]
    assert run["latency"]["wall_ms"] == live["latency"]["wall_ms"]


def test_the_shells_variables_are_the_plain_ones(variables):
    script = f'{in_process("env").stdout}echo "$NVTX_INJECTION64_PATH $LD_LIBRARY_PATH"'
    said = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout
    assert said == f"{variables['NVTX_INJECTION64_PATH']} {variables['LD_LIBRARY_PATH']}\n"


def test_a_drop_in_keeps_the_services_own_library_path(program):
    assert "--library-path" in in_process("env", "--format=systemd", status=2).stderr
    assert ':/opt/100%%/lib"' in in_process("env", "--format=systemd", "--library-path=/opt/100%/lib").stdout


def test_a_program_still_finds_the_driver_once_that_has_moved(built_program, tmp_path, monkeypatch):
    program, variables = built_program
    first = shutil.copytree(variables["LD_LIBRARY_PATH"], tmp_path / "first")
    use_the_fake_driver({"FAKE_DRIVER": str(first / "libcuda.so.1"), "LD_LIBRARY_PATH": str(first)}, monkeypatch)
    saved = dict(line.split("=", 1) for line in in_process("env", "--format", "plain").stdout.splitlines())
    saved["LD_LIBRARY_PATH"] += f":{first.rename(tmp_path / 'second')}"
    assert subprocess.run([program, "serve", "5"], env=saved, cwd=tmp_path).returncode == 0


def test_arguments_in_a_processs_title_are_kept_out(program, variables):
    script = f'exec -a "gunicorn: worker [serve --key=SECRET]" {program} serve 1 until-told'
    with serving("bash", "-c", script, env=variables) as process:
        assert eventually(lambda: listed(process.pid))["command"] == ["gunicorn:"]
        assert "SECRET" not in str(attached(process.pid))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_a_port_that_is_taken_is_named(server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}" in in_process("attach", server.pid, "--metrics", port, status=2).stderr


@pytest.mark.skipif(not shutil.which("prometheus"), reason="needs Prometheus")
def test_prometheus_scrapes_the_metrics_and_answers_every_query_of_the_dashboard(program, variables):
    port = free_port()
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(serving(program, "pipeline", 1, "until-told", env=variables))
        command = [*COMMAND, "attach", server.pid, "--headless", "--metrics", "0"]
        viewer = stack.enter_context(running(*command, stderr=subprocess.PIPE, text=True))
        address = re.search(r"http://(127\.0\.0\.1:\d+)/metrics", viewer.stderr.readline())[1]
        job = {"job_name": "trtview", "scrape_interval": "1s", "static_configs": [{"targets": [address]}]}
        Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address=127.0.0.1:{port}"]
        stack.enter_context(running("prometheus", *flags, stderr=subprocess.DEVNULL))

        def values(query):
            query = query.replace("$__rate_interval", "1m").replace("$instance", ".*").replace("$engine", ".*")
            url = f"http://127.0.0.1:{port}/api/v1/query?query={urllib.parse.quote(query)}"
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with contextlib.suppress(urllib.error.URLError), direct.open(url) as response:
                found = [each["value"][1] for each in json.load(response)["data"]["result"]]
                return [float(value) for value in found if value != "NaN"]
            return None

        for panel in json.loads(DASHBOARD.read_text())["panels"]:
            for target in panel["targets"]:
                eventually(lambda query=target["expr"]: values(query))
        (median_s,) = values('histogram_quantile(0.5, trtview_inference_gpu_seconds_bucket{engine=~"/stem/Conv .*"})')
        assert median_s == pytest.approx(83e-6, rel=0.3)
