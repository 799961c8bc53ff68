"""Where output goes, and what the exit status means."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from tests.helpers import COMMAND, DATA, SAMPLES, TRTEXEC, trtview, write
from tests.plans import write_plan
from tests.synthetic import profile_text, times_text
from trtview.cli import main
from trtview.cli.commands import report

A, B = TRTEXEC / "resnet18-fp16-a", TRTEXEC / "resnet18-fp32"
PROFILE = profile_text([("a", 1)])


def shell(arguments, redirection):
    line = f"{shlex.join(map(str, [*COMMAND, *arguments]))} {redirection}"
    done = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
    assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
    return done


def test_force_never_replaces_an_input(tmp_path):
    (tmp_path / "run").mkdir()
    profile, other = write(tmp_path / "run", "profile.json", PROFILE), write(tmp_path, "other.json", PROFILE)
    os.link(profile, tmp_path / "hard")
    model = shutil.copy(SAMPLES / "onnx" / "resnet18.onnx", tmp_path / "model.onnx")
    for command in (
        ("report", profile.parent, "-o", profile),
        ("report", profile, "-o", tmp_path / "hard"),
        ("report", profile.parent, "--format=trtexec", "-o", profile.parent),
        ("report", profile.parent, f"--exportProfile={profile}"),
        ("diff", other, profile, "-o", profile),
        ("diff", other, profile.parent, "-o", profile),
        ("diff", other, f"{profile},{write(tmp_path, 't.json', times_text([1]))}", "-o", profile),
        ("record", write_plan(tmp_path), "-o", model),
        ("record", write_plan(tmp_path), f"--loadInputs=x:{profile}", "-o", profile),
    ):
        assert "would destroy an input" in trtview(*command, "--force", status=2).stderr
    assert shell(["report", "-", "-o", profile, "--force"], f"< {profile}").returncode == 2
    assert profile.read_text() == PROFILE
    for _ in range(2):
        trtview("report", profile.parent, "-o", profile.parent / "report.json", "--force")


def test_a_new_file_honours_the_umask_and_a_replaced_one_keeps_its_mode(tmp_path):
    trtview("report", A, "-o", tmp_path / "out", umask=0o027)
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o640
    trtview("report", A, "-o", tmp_path / "out", "--force", umask=0)
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("command", [["report", A], ["diff", A, B]])
def test_output_goes_to_a_pipe_or_dev_stdout(tmp_path, command):
    text, log = trtview(*command).stdout, write(tmp_path, "log", "earlier\n")
    assert shell(command, "-o >(cat)").stdout == shell(command, "-o /dev/stdout").stdout == text
    assert shell(command, f"-o /dev/stdout >> {log}").returncode == 0 and log.read_text() == "earlier\n" + text


@pytest.mark.parametrize("sides", [(A, B), (A, B, A)])
@pytest.mark.parametrize(("name", "start"), [("d.JSON", '{"schema"'), ("d.md", "**"), ("d.csv", '"')])
def test_diff_picks_the_format_from_the_ending(tmp_path, sides, name, start):
    trtview("diff", *sides, "-o", tmp_path / name)
    assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "redirection", "status"),
    [
        (["report", A], ">&-", 2),
        (["report", A], "> /dev/full", 2),
        ([A], "<&- 2>&-", 0),
        (["-"], "<&-", 2),
        (["absent"], "2>&-", 2),
        (["absent"], "2> /dev/full", 2),
        (["diff", A, A, "--fail-above=50%", "-o", "/dev/null"], "<&- >&- 2>&-", 0),
    ],
)
def test_closed_and_full_streams(arguments, redirection, status):
    done = shell(arguments, redirection)
    assert done.returncode == status and (status == 0 or not done.stdout)


def test_a_fault_of_trtviews_own_is_one_line_and_never_status_1(monkeypatch, capsys):
    monkeypatch.setattr(report, "run", lambda _arguments: 1 / 0)
    assert main.main(["report"]) == 2 and "internal error: ZeroDivisionError" in capsys.readouterr().err


@pytest.mark.parametrize("flag", ["--warmUp=200", "--pageable", "--noCudaGraph", "--device=0", "--python=python3"])
def test_a_live_option_given_with_results_always_warns(flag):
    for command in (["report", A], ["diff", A, B], ["demo", "--replay"]):
        assert f"{flag.partition('=')[0]} applies to a live engine" in trtview(*command, flag).stderr


def test_no_filter_runs_for_ever(tmp_path):
    assert trtview(DATA / "inputs" / "odd" / "regex.json", "--filter", r"re:(\w+/?)+Relu", status=None).returncode in (
        0,
        2,
    )
    assert "repeat counts" in trtview(A, "--filter", "re:((a{999}){999}){999}", status=2).stderr


def assert_nested_or_disjoint(slices):
    open_ends = []
    for start, end in sorted(slices, key=lambda pair: (pair[0], -pair[1])):
        open_ends = [earlier for earlier in open_ends if earlier > start]
        assert not open_ends or end <= open_ends[-1]
        open_ends.append(end)


@pytest.mark.parametrize("source", [A, SAMPLES / "recordings" / "resnet50-rtx1.6.trtview"])
def test_perfettos_slices_nest_or_are_disjoint_however_they_are_rounded(source):
    tracks = {}
    for event in json.loads(trtview("report", source, "--format=perfetto").stdout)["traceEvents"]:
        if event["ph"] == "X":
            tracks.setdefault((event["pid"], event["tid"]), []).append((event["ts"] * 1000, event["dur"] * 1000))
    for slices in tracks.values():
        for whole in (round, int, float):
            assert_nested_or_disjoint(
                [(whole(start), whole(start) + whole(length)) for start, length in slices if length]
            )
