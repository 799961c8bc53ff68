"""Builds the libraries that trtview loads into a program. The rest of the build is in pyproject.toml."""

import sys
from glob import glob

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


def shared_library(name, sources, soname):
    """It is never imported, and is an extension so that setuptools compiles it. Being optional, it may fail to."""
    return Extension(
        f"trtview.inject.{name}",
        sorted(glob(f"trtview/inject/{sources}")),
        depends=sorted(glob("trtview/inject/**/*.h", recursive=True)),
        extra_compile_args=["-O2", "-std=gnu11", "-fvisibility=hidden", "-pthread"],
        extra_link_args=[f"-Wl,-soname,{soname}", "-Wl,-z,nodelete", "-pthread", "-ldl"],
        py_limited_api=True,
        optional=True,
    )


library = shared_library("_library", "*.c", "libtrtview.so")
placeholder = shared_library("_placeholder", "stand_in/placeholder.c", "libcuda-real.so")
stand_in = shared_library("_stand_in", "stand_in/driver.c", "libcuda.so.1")


class BuildInOrder(build_ext):
    """Links the stand-in to the two libraries before it."""

    def build_extensions(self):
        self.parallel = None
        needed = [self.get_ext_fullpath(extension.name) for extension in (placeholder, library)]
        stand_in.extra_link_args += ["-Wl,-rpath,$ORIGIN", "-Wl,--no-as-needed", *needed]
        super().build_extensions()


setup(
    ext_modules=[library, placeholder, stand_in] if sys.platform == "linux" else [],
    cmdclass={"build_ext": BuildInOrder},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
