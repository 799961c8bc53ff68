"""Builds the library, a stand-in for CUPTI and a program with no CUDA, with warnings as errors."""

import re
from pathlib import Path

from tests.helpers import compile_c
from trtview.inject import library

HERE = Path(__file__).parent
STRICT = ("-std=gnu11", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-g", "-pthread", "-ldl")


def build_program(folder, *flags):
    """Returns the program, and the variables that lead it and the library to the stand-in."""
    cupti = compile_c(HERE / "fake_cupti.c", folder / "cupti.so", "-shared", "-fPIC", *STRICT, *flags)
    program = compile_c(HERE / "program.c", folder / "program", *STRICT, *flags)
    return program, {"FAKE_CUPTI": str(cupti), "TRTVIEW_CUPTI": str(cupti)}


def build_library(folder, *flags):
    first, *others = library.SOURCES
    return compile_c(first, folder / "library.so", *others, *library.FLAGS, *STRICT, *flags)


def compile_against_headers(includes, folder):
    header = next(path for each in includes for path in each.glob("cupti_activity.h")).read_text()
    flags = []
    for macro, record in (("KERNEL", "Kernel"), ("COPY", "Memcpy"), ("MEMSET", "Memset")):
        newest = max(map(int, re.findall(rf"}} CUpti_Activity{record}(\d+);", header)))
        flags.append(f"-D{macro}=CUpti_Activity{record}{newest}")
    return compile_c(HERE / "against_headers.c", folder / "agrees", *flags, *(f"-I{each}" for each in includes), "-ldl")
