"""Failures that the user sees as one message, each with its exit status."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class TrtviewError(Exception):
    exit_status = 2


class InputError(TrtviewError):
    """A file or an option cannot be used. The message names it and the cause."""


class GpuError(TrtviewError):
    """The engine could not be built, loaded or run."""

    exit_status = 3


class OutOfMemoryError(GpuError):
    """The GPU or the host has no room for an allocation."""


@contextmanager
def naming_file(path: str) -> Iterator[None]:
    """Gives a reader's error the name of its file."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error


def describe_error(error: TrtviewError) -> dict[str, Any]:
    """The data of an "error" event."""
    return {
        "message": str(error),
        "exit_status": error.exit_status,
        "out_of_memory": isinstance(error, OutOfMemoryError),
    }


def error_from(data: dict[str, Any]) -> TrtviewError:
    if data.get("out_of_memory"):
        return OutOfMemoryError(data.get("message"))
    return (InputError if data.get("exit_status") == InputError.exit_status else GpuError)(data.get("message"))
