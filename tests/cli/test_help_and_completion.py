"""The help's examples, and what a shell is offered."""

import shlex

import pytest

from tests.helpers import in_process, trtview, write
from trtview.cli.commands import COMMANDS, DEFAULT_COMMAND, load_command


@pytest.mark.parametrize("command", [DEFAULT_COMMAND, *COMMANDS])
def test_each_help_has_an_example_that_parses(command):
    parser = load_command(command).build_parser()
    example = parser.format_help().partition(f"example:\n  {parser.prog} ")[2].splitlines()[0]
    own_arguments = example.partition(" -- ")[0].partition(" >>")[0]
    assert parser.parse(shlex.split(own_arguments))


@pytest.mark.parametrize("command", [DEFAULT_COMMAND, *COMMANDS])
def test_each_help_fits_50_lines_of_80_columns(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = load_command(command).build_parser().format_help().splitlines()
    assert sum(len(line) // 81 + 1 for line in lines) <= 50


@pytest.mark.parametrize(("command", "rare_flag"), [([], "--tacticSources"), (["run"], "--keep-arguments")])
def test_the_rare_options_are_behind_help_all(command, rare_flag):
    usual = in_process(*command, "--help").stdout
    assert rare_flag not in usual
    assert "--help-all" in usual.splitlines()[-1]
    assert rare_flag in in_process(*command, "--help-all").stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("trtview ca", {"capacity", "car.engine"}),
        ("trtview report ca", {"car.engine"}),
        ("trtview capacity car.engine --bud", {"--budget"}),
        ("trtview diff a b --format h", {"html"}),
        ("trtview car.engine --useCu", {"--useCudaGraph"}),
    ],
)
def test_the_shell_is_offered_commands_options_and_files(tmp_path, line, offered):
    write(tmp_path, "car.engine", "")
    answers = tmp_path / "answers"
    question = {
        "_ARGCOMPLETE": "1",
        "_ARGCOMPLETE_STDOUT_FILENAME": str(answers),
        "COMP_LINE": line,
        "COMP_POINT": str(len(line)),
    }
    trtview(env=question, cwd=tmp_path)
    assert set(answers.read_text().split()) == offered


def test_the_script_registers_the_command():
    assert "-F _python_argcomplete trtview" in in_process("completion").stdout
