import os
import signal
from pathlib import Path

import pytest

from tests.helpers import ROOT
from tests.inject.programs import build_program, use_the_fake_driver
from tests.worker.simulated_workers import SimulatedWorkers


def pytest_configure():
    # A shell starts a background job with these ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """Keeps autosaves and cached engines out of the user's home."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, (str(ROOT), os.environ.get("PYTHONPATH")))))
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture
def doubles(monkeypatch):
    """Workers started from here on import the stand-ins for TensorRT, CUDA, NVML and CUPTI."""
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join((str(ROOT / "tests" / "doubles"), os.environ["PYTHONPATH"])))
    monkeypatch.setenv("TRTVIEW_CUPTI", "libcupti-double.so")


@pytest.fixture
def simulated_workers(doubles, monkeypatch):
    """Commands that run in this process get workers that do too, on a simulated clock."""
    with SimulatedWorkers(monkeypatch):
        yield


@pytest.fixture
def corpus():
    folder = Path(os.environ.get("TRTVIEW_CORPUS") or "/nonexistent")
    if not folder.is_dir():
        pytest.skip("TRTVIEW_CORPUS does not name the folder of public trtexec files")
    return folder


@pytest.fixture(scope="session")
def built_program(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("built"))


@pytest.fixture
def program(built_program, tmp_path, monkeypatch):
    """The path of tests/inject/program.c, built. The test runs in its own folder."""
    path, variables = built_program
    monkeypatch.chdir(tmp_path)
    use_the_fake_driver(variables, monkeypatch)
    return path


@pytest.fixture
def emit(program):
    """A shell command that runs two engines, 9 times each."""
    return f"{program} two-threads 9"
