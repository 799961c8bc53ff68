"""One module for each command. No command imports another: what they share is in `trtview.cli`."""

from __future__ import annotations

import importlib
from typing import Protocol, cast

from trtview.cli.parser import Parser

COMMANDS = (
    "report",
    "record",
    "diff",
    "check",
    "run",
    "env",
    "attach",
    "tune",
    "capacity",
    "demo",
    "doctor",
    "completion",
)
DEFAULT_COMMAND = "view"  # it has no name on the command line


class Command(Protocol):
    """What a command's module declares."""

    def build_parser(self) -> Parser: ...

    def run(self, arguments: list[str]) -> int:
        """Does the work, and returns the exit status."""


def load_command(name: str) -> Command:
    """Imports one command, so that it does not pay for the others' libraries."""
    return cast(Command, importlib.import_module(f"{__name__}.{name}"))
