"""Which command runs, and what its failures become."""

from unittest import mock

import pytest

from tests.helpers import TRTEXEC, in_a_shell, in_process, write
from tests.synthetic import profile_text
from trtview.cli.commands import COMMANDS, report
from trtview.cli.main import main
from trtview.model.errors import GpuError

RESULTS = TRTEXEC / "resnet18-fp16-a"


@pytest.mark.parametrize("name", sorted({"tune", "capacity", *COMMANDS}))
def test_a_commands_name_means_the_command_and_a_path_needs_its_dot(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    write(tmp_path / name, "profile.json", profile_text([("the_layer", 1)]))
    assert in_process(name, "--help").stdout.startswith(f"usage: trtview {name}")
    assert "the_layer" in in_process(f"./{name}").stdout


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (ZeroDivisionError(), 2, "trtview: internal error: ZeroDivisionError"),
        (MemoryError(), 2, "trtview: there is not enough memory"),
        (GpuError("No GPU."), 3, "trtview: No GPU."),
    ],
)
def test_a_failure_is_one_line_and_never_status_1(monkeypatch, capsys, error, status, message):
    monkeypatch.setattr(report, "run", mock.Mock(side_effect=error))
    assert main(["report"]) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(message)


def test_an_interrupt_ends_in_silence(monkeypatch):
    monkeypatch.setattr(report, "run", mock.Mock(side_effect=KeyboardInterrupt))
    assert in_process("report", status=130).stderr == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "redirection", "status"),
    [
        (["report", RESULTS], ">&-", 2),
        (["report", RESULTS], "> /dev/full", 2),
        ([RESULTS], "<&- 2>&-", 0),
        (["-"], "<&-", 2),
        (["absent"], "2>&-", 2),
        (["absent"], "2> /dev/full", 2),
        (["diff", RESULTS, RESULTS, "--fail-above=50%", "-o", "/dev/null"], "<&- >&- 2>&-", 0),
    ],
)
def test_a_closed_or_full_stream_fails_only_where_output_is_lost(arguments, redirection, status):
    done = in_a_shell(arguments, redirection)
    assert done.returncode == status
    if status:
        assert done.stdout == ""
