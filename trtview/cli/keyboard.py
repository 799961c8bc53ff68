"""Gets the keyboard for a command at the end of a pipeline, whose standard input is the pipe."""

from __future__ import annotations

import os
import select
import sys
import time

_ASK_CURSOR_POSITION = b"\x1b[6n"  # a terminal answers ESC [ row ; column R
_LONGEST_ANSWER_S = 1.0
_TIME_TO_READ_S = 0.15
_LOCAL_MODES = 3  # their places among a terminal's attributes
_SPECIAL_CHARACTERS = 6


def read_keys_from_terminal() -> None:
    """Makes the terminal this process's standard input, where there is one and the output goes to it."""
    if not sys.stdout.isatty():
        return
    try:
        terminal = os.open("/dev/tty", os.O_RDWR)
    except OSError:
        return
    os.dup2(terminal, 0)
    os.close(terminal)


def end_input_of_earlier_commands() -> None:
    """Gives an end of file, as Ctrl+D would, to a command earlier in the pipeline that reads the terminal.

    ssh without -n is one, and would take about every other key. A process cannot type, but it can ask the terminal
    a question, and have the first character of the answer count as Ctrl+D.
    """
    import termios  # Windows has none

    usual = termios.tcgetattr(0)
    asking = termios.tcgetattr(0)
    asking[_LOCAL_MODES] |= termios.ICANON
    asking[_LOCAL_MODES] &= ~(termios.ECHO | termios.ECHONL)
    asking[_SPECIAL_CHARACTERS][termios.VEOF] = b"\x1b"
    asking[_SPECIAL_CHARACTERS][termios.VEOL] = b"R"
    termios.tcsetattr(0, termios.TCSAFLUSH, asking)
    try:
        os.write(0, _ASK_CURSOR_POSITION)
        select.select([0], [], [], _LONGEST_ANSWER_S)
        time.sleep(_TIME_TO_READ_S)
    finally:
        termios.tcsetattr(0, termios.TCSAFLUSH, usual)
