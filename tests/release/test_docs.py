"""The documented commands work, and the reference pages keep up with the code."""

import json
import re
import shlex

import pytest

import trtview as package
from tests.analysis.findings.test_rules import CASES, TESTED_WITH_PROGRAMS
from tests.helpers import BERT, ROOT, SAMPLES, TRTEXEC, in_process
from tests.plans import write_plan
from tests.release import examples
from trtview.cli import main
from trtview.cli.parser import Parser
from trtview.model.check import Cause
from trtview.tui.keys import GROUPS
from trtview.tuning.steps.catalogue import STEPS

PAGES = {path: path.read_text() for path in examples.PAGES}


def blocks(language):
    return [block for text in PAGES.values() for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)]


def page(name):
    return PAGES[ROOT / "docs" / name]


NOT_ONLY_ENGINES = (
    r"onnx|\.json|\.ep|--python|sweep|search|--try| -- |tuned/|sample_profiles/|app\.trtview|capture\."
    r"|attach|trtview env|monday"
)
NEED_YOUR_FILES = re.findall(r"(?m)^(?:.*run: )?(trtview .*?)\s*(?:#.*|>>.*)?$", "".join(blocks("sh") + blocks("yaml")))


@pytest.mark.parametrize("example", examples.examples(), ids=lambda example: example.line[:70])
@pytest.mark.slow
def test_examples_on_the_samples_print_what_is_shown(example, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert examples.printed_by(example.line) == example.shown


@pytest.mark.parametrize("command", NEED_YOUR_FILES)
def test_the_other_commands_parse(command, monkeypatch):
    class Parsed(BaseException):
        pass

    def stopping_after(real):
        def parse(self, arguments):
            real(self, arguments)
            raise Parsed

        return parse

    for name in ("parse_args", "parse"):
        monkeypatch.setattr(Parser, name, stopping_after(getattr(Parser, name)))
    with pytest.raises(Parsed):
        main.main(shlex.split(command)[1:])


@pytest.mark.parametrize(
    "command",
    [line for line in NEED_YOUR_FILES if not re.search(NOT_ONLY_ENGINES, line)],
)
@pytest.mark.slow
def test_those_that_take_only_engines_run(command, simulated_workers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in re.findall(r"\w+\.engine", command):
        write_plan(tmp_path, name)
    arguments = shlex.split(command)[1:]
    status = 0
    if ".engine" in command:
        arguments += ["--duration=0.1", "--warmUp=10"]
    if "--fail-above" in command:
        status = None  # so brief a gate can go either way
    if "--fail-above" in command and "diff" in arguments:
        arguments.append("--time-limit=0")
    done = in_process(*arguments, status=status)
    assert done.stdout or "Recorded" in done.stderr or (tmp_path / "report.html").stat().st_size


@pytest.mark.slow
def test_the_python_example_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    (example,) = blocks("python")
    exec(example, {})
    assert all(f"`{name}" in page("formats.md") for name in package.__all__ if name != "__version__")


@pytest.mark.slow
def test_every_json_key_is_documented():
    (run,) = json.loads(in_process("report", BERT, "--json").stdout)["runs"]
    diff = json.loads(in_process("diff", TRTEXEC / "resnet18-fp16-a", TRTEXEC / "resnet18-fp32", "--json").stdout)
    objects = [
        run,
        run["startup"],
        *(run[key][0] for key in ("layers", "idle", "trials", "findings", "regions")),
        diff,
        diff["judged"],
        diff["groups"][0],
    ]
    assert [key for record in objects for key in record if f"`{key}`" not in page("formats.md")] == []


@pytest.mark.slow
def test_every_json_key_of_a_check_is_documented():
    report = json.loads(in_process("report", SAMPLES / "studies/t5-check.trtview", "--json").stdout)
    check = report["check"]
    objects = [check, check["outputs"][0], check["inputs"][0], check["first_bad"], check["fix"]]
    assert [key for record in objects for key in record if f"`{key}`" not in page("formats.md")] == []


def test_the_documented_causes_are_the_real_ones():
    assert set(re.findall(r"(?m)^\| `([a-z]+)` \|", page("check.md"))) == {cause.value for cause in Cause}


def test_every_key_is_documented():
    assert all(key.help in page("interface.md") for group in GROUPS.values() for key in group.keys)


def test_the_documented_findings_are_the_real_ones():
    assert set(re.findall(r"(?m)^\| `([a-z0-9-]+)`", page("findings.md"))) == {*CASES, *TESTED_WITH_PROGRAMS}


def test_every_documented_option_is_real():
    helps = "".join(
        in_process(*command, "--help-all").stdout for command in ([], ["diff"], ["run"], ["tune"], ["check"])
    )
    own_options, _ = page("commands.md").split("## trtexec's flags")
    flags = re.findall(r"`(--[\w-]+)", own_options + page("tuning.md") + page("comparing.md") + page("check.md"))
    assert set(flags) - set(re.findall(r"--[\w-]+", helps)) == set()


def test_the_documented_steps_are_the_real_ones():
    first_cells = re.findall(r"(?m)^\| (`[a-z].*?) \|", page("tuning.md").split("## Steps")[1])
    assert set(re.findall(r"`(.*?)`", "".join(first_cells))) == set(STEPS)


@pytest.mark.slow
def test_the_keys_that_the_skill_names_are_in_the_json():
    studies = {"check": "t5-check", "tuning": "resnet50-tuning", "capacity": "convnet-capacity"}
    paths = {key: SAMPLES / f"studies/{name}.trtview" for key, name in studies.items()} | {"runs": BERT}
    reports = {key: json.loads(in_process("report", path, "--json").stdout) for key, path in paths.items()}
    named = re.findall(r"`((?:runs\[0]|check|tuning|capacity)\..*?)`", PAGES[ROOT / "SKILL.md"])
    assert named
    for name in named:
        steps = re.findall(r"\w+", name)
        value = reports[steps[0]]
        for step in steps:
            value = value[int(step) if step.isdigit() else step]


def anchors_in(text):
    headings = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", path.read_text()):
        target = path.parent / name if name else path
        assert target.exists()
        if anchor:
            assert anchor in anchors_in(target.read_text())
