"""Builds the library, a fake driver and a program that uses both, with warnings as errors."""

import contextlib
import re
from pathlib import Path

from tests.helpers import compile_c
from trtview.programs.launch import library_variables
from trtview.programs.launch.library_variables import Hooks
from trtview.programs.launch.program import Program
from trtview.programs.session import ProgramSession
from trtview.programs.watcher import Watching

HERE = Path(__file__).parent
STRICT = ("-std=gnu11", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-g", "-pthread", "-ldl")


def build_program(folder, *flags):
    """Returns the program, and the variables that lead it and the library to the fake driver."""
    (folder / "driver").mkdir()
    shared = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1,-Bsymbolic", HERE / "fake_cupti.c"]
    driver = compile_c(HERE / "fake_driver.c", folder / "driver/libcuda.so.1", *shared, *STRICT, *flags)
    built = compile_c(HERE / "program.c", folder / "program", *STRICT, *flags)
    return built, {"FAKE_DRIVER": str(driver), "TRTVIEW_CUPTI": str(driver), "LD_LIBRARY_PATH": str(driver.parent)}


def use_the_fake_driver(variables, monkeypatch):
    """This process's own search path was fixed as it started, so it is told where the driver is."""
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(library_variables, "find_driver", lambda: Path(variables["FAKE_DRIVER"]))


def compile_against_headers(includes, folder):
    headers = [include / "cupti_activity.h" for include in includes]
    header = next(path for path in headers if path.exists()).read_text()
    flags = [f"-I{include}" for include in includes]
    for macro, record in (("KERNEL", "Kernel"), ("COPY", "Memcpy"), ("MEMSET", "Memset")):
        newest = max(map(int, re.findall(rf"}} CUpti_Activity{record}(\d+);", header)))
        flags.append(f"-D{macro}=CUpti_Activity{record}{newest}")
    return compile_c(HERE / "against_headers.c", folder / "agrees", *flags, "-ldl")


def watch(*command, recorder=None, hooks=Hooks.CALLS, **watching):
    """Watches a command to its end in this process, and returns the session."""
    started = Program(list(map(str, command)), hooks, keeps_streams=False)
    with contextlib.closing(ProgramSession(started, Watching(has_telemetry=False, **watching), recorder)) as session:
        while not session.has_ended:
            session.poll(0.05)
    return session
