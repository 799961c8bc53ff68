import json
import subprocess
from argparse import Namespace

import pytest

from tests.helpers import BERT, in_process
from tests.plans import write_plan
from trtview import open_run
from trtview.cli.commits import CI_VARIABLES, chosen_commit

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def outside_any_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    for name in CI_VARIABLES:
        monkeypatch.delenv(name, raising=False)


def git(*arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def new_commit():
    git("init")
    git("commit", "--allow-empty", "--message=change")
    return git("rev-parse", "HEAD")


def test_the_folders_commit_comes_before_cis(monkeypatch):
    monkeypatch.setenv("GITHUB_SHA", "abc")
    assert new_commit() == chosen_commit(Namespace())


def test_cis_commit_serves_where_git_is_missing(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CI_COMMIT_SHA", "abc")
    assert chosen_commit(Namespace()) == "abc"


def test_a_repository_without_commits_gives_none():
    git("init")
    assert chosen_commit(Namespace()) is None


@pytest.mark.parametrize(("named", "commit"), [("v1.2", "v1.2"), ("", None)])
def test_the_option_comes_first(named, commit):
    new_commit()
    assert chosen_commit(Namespace(commit=named)) == commit


def test_an_old_recording_has_none():
    new_commit()
    assert open_run(BERT).commit is None


def test_a_programs_recording_notes_its_commit(emit):
    in_process("run", "--commit=v2", "--record=run.trtview", "--", *emit.split())
    assert json.loads(in_process("report", "--json", "run.trtview").stdout)["runs"][0]["commit"] == "v2"


def test_recordings_of_several_commits_are_a_trend_unless_that_is_declined(tmp_path, simulated_workers):
    commits = []
    for _ in range(3):
        commits.append(new_commit())
        in_process("record", write_plan(tmp_path), "--duration=0.2", "-o", f"{commits[-1]}.trtview")
    paths = [f"{commit}.trtview" for commit in commits]
    points = json.loads(in_process("diff", *paths, "--json").stdout)["trend"]["points"]
    assert [point["label"] for point in points] == [commit[:7] for commit in commits]
    assert "trend" not in json.loads(in_process("diff", *paths, "--json", "--no-trend").stdout)
