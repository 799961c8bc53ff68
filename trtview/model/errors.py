"""Failures that the user sees as one message, each with its exit status."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class TrtviewError(Exception):
    """A failure that is told in one message, with no traceback."""

    exit_status = 2


class InputError(TrtviewError):
    """A file or an option cannot be used. The message names it and the cause."""


class UsageError(InputError):
    """The command line is at fault: it names what is not there, or the wrong kind of file. This costs no file."""


class DamagedInputError(InputError):
    """The right kind of file was named, and what it holds cannot be used. The command line is not at fault."""


class NoReferenceError(InputError):
    """ONNX Runtime cannot run the model, or not on these inputs."""


class GpuError(TrtviewError):
    """The engine could not be built, loaded or run."""

    exit_status = 3


class BuildError(GpuError):
    """TensorRT could not parse the model, or not build it."""


class OutOfMemoryError(GpuError):
    """The GPU or the host has no room for an allocation."""


@contextmanager
def naming_file(path: str) -> Iterator[None]:
    """Gives a reader's error the name of its file."""
    try:
        yield
    except InputError as error:
        kind = type(error)
        if kind is InputError:
            kind = DamagedInputError  # the file was read, so it is what it holds that cannot be used
        raise kind(f"{path}: {error}.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
