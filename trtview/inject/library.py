"""Finds the library and the stand-in for the driver. Where the install could not build them, a compiler does now."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import platform
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs

from trtview.model.errors import InputError
from trtview.model.whole_files import making_folder

LIBRARY_NAME = "libtrtview.so"
STAND_IN_NAME = "libcuda.so.1"
REAL_DRIVER_NAME = "libcuda-real.so"  # by which the stand-in finds the driver
SOURCES = Path(__file__).parent
_KEPT_OF_AN_ERROR = 300  # characters
# setup.py has the same. The program's NVTX may close the library while the driver still calls into it.
_FLAGS = ("-O2", "-std=gnu11", "-fvisibility=hidden", "-shared", "-fPIC", "-Wl,-z,nodelete", "-pthread", "-ldl")


class Libraries(NamedTuple):
    """The two files that go into a program."""

    library: Path
    stand_in: Path

    @classmethod
    def in_folder(cls, folder: Path) -> Libraries:
        return cls(folder / LIBRARY_NAME, folder / STAND_IN_NAME)


def libraries() -> Libraries:
    """Returns the installed ones, or else those in the cache."""
    if sys.platform != "linux":
        raise InputError("Watching a program needs Linux. Record there with --record, and open that here.")
    installed = [importlib.util.find_spec(f"trtview.inject.{name}") for name in ("_library", "_stand_in")]
    paths = [Path(spec.origin) for spec in installed if spec and spec.origin]
    if len(paths) == len(installed):
        return Libraries(*paths)
    folder = _cached_folder()
    if not folder.exists():
        _build_or_explain(folder)
    return Libraries.in_folder(folder)


def build(folder: Path, extra_flags: Sequence[str] = ()) -> Libraries:
    """Compiles both into the folder."""
    compiler = shlex.split(os.environ.get("CC") or "cc")

    def compile_to(name: str, *inputs: Path | str) -> Path:
        command = [*compiler, *inputs, "-o", folder / name, f"-Wl,-soname,{name}", *_FLAGS, *extra_flags]
        subprocess.run(command, check=True, capture_output=True, text=True)
        return folder / name

    library = compile_to(LIBRARY_NAME, *sorted(SOURCES.glob("*.c")))
    placeholder = compile_to(REAL_DRIVER_NAME, SOURCES / "stand_in/placeholder.c")
    needed = ("-Wl,-rpath,$ORIGIN", "-Wl,--no-as-needed", placeholder, library)
    return Libraries(library, compile_to(STAND_IN_NAME, SOURCES / "stand_in/driver.c", *needed))


def _cached_folder() -> Path:
    """Returns where the build of these very sources belongs."""
    sources = b"".join(path.read_bytes() for path in sorted(SOURCES.rglob("*.[ch]")))
    digest = hashlib.sha256(sources).hexdigest()[:16]
    return platformdirs.user_cache_path("trtview") / f"library-{platform.machine()}-{digest}"


def _build_or_explain(folder: Path) -> None:
    try:
        with making_folder(folder) as partial:
            build(partial)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = str(getattr(error, "stderr", "") or error).strip()[-_KEPT_OF_AN_ERROR:]
        raise InputError(
            f"Watching a program needs a small C library, which could not be built ({cause}). "
            "Install a C compiler, as with `sudo apt install gcc libc6-dev`, and try again."
        ) from error
