"""The `trtview` command: picks the subcommand, and turns every failure into one message and an exit status."""

from __future__ import annotations

import gc
import importlib
import os
import sys

from trtview.model.errors import TrtviewError
from trtview.model.text import printable

COMMANDS = ("report", "record", "diff", "demo", "doctor")
_INTERRUPTED, _PIPE_CLOSED = 130, 0


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    command, rest = (arguments[0], arguments[1:]) if arguments and arguments[0] in COMMANDS else ("view", arguments)
    # A large engine is millions of objects and no cycles. At the default threshold the collector keeps walking them.
    gc.set_threshold(200_000, 50, 1000)
    try:
        status: int = importlib.import_module(f"trtview.cli.{command}").run(rest)
    except TrtviewError as error:
        print(f"trtview: {printable(str(error))}", file=sys.stderr)
        return error.exit_status
    except MemoryError:
        print("trtview: there is not enough memory to open this.", file=sys.stderr)
        return TrtviewError.exit_status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return status
