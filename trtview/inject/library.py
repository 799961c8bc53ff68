"""Finds the library. Where the install could not build it, a compiler that is there now does."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

import platformdirs

from trtview.model.errors import InputError

SOURCES = sorted(Path(__file__).parent.glob("*.c"))
# setup.py has the same. The program's NVTX may close the library while our thread still runs in it.
FLAGS = ("-O2", "-std=gnu11", "-fvisibility=hidden", "-shared", "-fPIC", "-Wl,-z,nodelete", "-pthread", "-ldl")


def library_path() -> str:
    if sys.platform != "linux":
        raise InputError("`trtview run` needs Linux. Record there with --record, and open that here.")
    installed = importlib.util.find_spec("trtview.inject._library")
    return installed.origin if installed and installed.origin else _built_now()


def _built_now() -> str:
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.[ch]"))))
    path = platformdirs.user_cache_path("trtview") / f"library-{platform.machine()}-{digest.hexdigest()[:16]}.so"
    if path.exists():
        return str(path)
    partial, compiler = path.with_suffix(f".{os.getpid()}"), shlex.split(os.environ.get("CC") or "cc")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run([*compiler, *SOURCES, "-o", partial, *FLAGS], check=True, capture_output=True, text=True)
        partial.replace(path)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = str(getattr(error, "stderr", "") or error).strip()[-300:]
        raise InputError(
            f"`trtview run` needs a small C library, which could not be built ({cause}). "
            "Install a C compiler, as with `sudo apt install gcc libc6-dev`, and try again."
        ) from error
    return str(path)
