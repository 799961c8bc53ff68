"""The manual's console examples. `python -m tests.release.examples` renews their output."""

import os
import re
import shlex
import subprocess
from typing import NamedTuple

from tests.helpers import ROOT, in_process

PAGES = [ROOT / "README.md", ROOT / "SKILL.md", *sorted((ROOT / "docs").glob("*.md"))]
_EXAMPLE = re.compile(r"(?ms)^```console\n\$ (?P<line>[^\n]*)\n(?P<shown>.*?)^```")


class Example(NamedTuple):
    line: str
    shown: str


def examples():
    return [Example(**match.groupdict()) for page in PAGES for match in _EXAMPLE.finditer(page.read_text())]


def printed_by(line):
    """Returns all that a terminal shows of a line, which may drop one stream or pipe its output to another command."""
    command, _, next_command = line.partition(" | ")
    drops_output = command.endswith(" > /dev/null")
    drops_messages = command.endswith(" 2> /dev/null")
    arguments = shlex.split(re.sub(r" 2?> /dev/null$", "", command))[1:]
    done = in_process(*arguments)
    output = "" if drops_output else done.stdout
    messages = "" if drops_messages else done.stderr
    if next_command:
        output = subprocess.check_output(shlex.split(next_command), input=output, encoding="utf-8")
    return output + messages


def _renewed(example):
    return f"```console\n$ {example['line']}\n{printed_by(example['line'])}```"


if __name__ == "__main__":
    os.chdir(ROOT)
    for page in PAGES:
        page.write_text(_EXAMPLE.sub(_renewed, page.read_text()))
