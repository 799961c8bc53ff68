"""Failures that the user sees as one message, each with its exit status."""

from __future__ import annotations


class TrtviewError(Exception):
    exit_status = 2


class InputError(TrtviewError):
    """A file or an option cannot be used. The message names it and the cause."""


class GpuError(TrtviewError):
    """The engine could not be built, loaded or run."""

    exit_status = 3


class OutOfMemoryError(GpuError):
    """The GPU or the host has no room for an allocation."""
