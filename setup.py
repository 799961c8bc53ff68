"""Builds the library that `trtview run` loads into a program. The rest of the build is in pyproject.toml."""

import sys
from glob import glob

from setuptools import Extension, setup

# Never imported: it is an extension so that setuptools compiles it. Being optional, it may fail to.
library = Extension(
    "trtview.inject._library",
    sorted(glob("trtview/inject/*.c")),
    depends=sorted(glob("trtview/inject/*.h")),
    extra_compile_args=["-O2", "-std=gnu11", "-fvisibility=hidden", "-pthread"],
    extra_link_args=["-Wl,-z,nodelete", "-pthread", "-ldl"],
    py_limited_api=True,
    optional=True,
)
setup(ext_modules=[library] if sys.platform == "linux" else [], options={"bdist_wheel": {"py_limited_api": "cp310"}})
