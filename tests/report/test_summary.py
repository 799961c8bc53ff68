"""A default report fits on one screen, and answers on its first lines."""

import math
from itertools import pairwise

import pytest

from tests.helpers import BERT, SAMPLES, TRTEXEC, in_process
from tests.synthetic import convolution, layer, layer_run, live_run, samples, telemetry, woken
from trtview import open_run
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.spread import Spread
from trtview.cli import console
from trtview.model.notice import Notice
from trtview.model.profile import Profile
from trtview.report.diff_phrases import ChangeDetail
from trtview.report.diff_report import DiffReport
from trtview.report.document import AskedFor, Choice, Output, Paragraph, Topic, Version
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.lines import width_of
from trtview.report.render import text as text_format
from trtview.report.run_report import RunReport
from trtview.report.spread_report import SpreadReport
from trtview.report.summary.differences import without_shared_words
from trtview.report.summary.fitting import fitted, if_room
from trtview.wording.quantities import in_one_unit

FOLDERS = [folder for folder in sorted(SAMPLES.iterdir()) if folder.is_dir() and folder.name != "onnx"]
INPUTS = [path for folder in FOLDERS for path in sorted(folder.iterdir())]
COMPARABLE = [sorted((SAMPLES / name).iterdir()) for name in ("programs", "recordings", "trtexec")]
COMMANDS = [
    *(["report", path] for path in [*INPUTS, SAMPLES / "trtexec", SAMPLES / "studies"]),
    *(["diff", *pair] for paths in COMPARABLE for pair in zip(paths[::2], paths[1::2])),
    ["diff", *COMPARABLE[2]],
]
WIDTHS = (80, 100, 160)
LAST_LINE = "For more, add --full, --json or -o report.html."


def rows_on_screen(text, width=80):
    """Breaks the lines where a terminal would."""
    return [line[at : at + width] for line in text.splitlines() for at in range(0, max(len(line), 1), width)]


def height(text, width):
    return sum(max(math.ceil(width_of(line) / width), 1) for line in text.splitlines())


def summary_of(document, width=80, **output):
    return text_format.render(document, Output(width, is_summary=True, **output))


def report_of(*runs, **options):
    return RunReport(Profile(list(runs)), TreeOptions(**options))


def first_screen(text):
    return " ".join(" ".join(rows_on_screen(text)[:24]).split())


@pytest.fixture
def at_80_columns(monkeypatch):
    monkeypatch.setattr(console, "terminal_width", lambda path: 80)
    return lambda *arguments: in_process(*arguments).stdout


@pytest.fixture
def at_each_width(monkeypatch):
    """Runs a command once, and returns its text at each width. There is none where the input is refused."""

    def texts_of(*arguments):
        texts = {}

        def keep(document, output):
            texts.update({width: summary_of(document, width) for width in WIDTHS})
            return ""

        monkeypatch.setattr(
            "trtview.cli.outputs.chosen_format", lambda chosen: text_format.FORMAT._replace(render=keep)
        )
        in_process(*arguments, status=None)
        return texts

    return texts_of


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: f"{command[0]} {command[-1].name}")
def test_every_sample_takes_at_most_50_lines(command, at_each_width):
    texts = at_each_width(*command)
    assert max(height(texts[width], width) for width in WIDTHS) <= 50
    assert texts[80].splitlines()[-1] == LAST_LINE


@pytest.mark.slow
def test_the_corpus_takes_at_most_50_lines(corpus, at_each_width):
    folders = [path for path in sorted(corpus.iterdir()) if path.is_dir()]
    commands = [*(["report", path] for path in folders), *(["diff", *pair] for pair in pairwise(folders[-8:]))]
    heights = [height(text, width) for command in commands for width, text in at_each_width(*command).items()]
    assert max(heights) <= 50


def test_many_runs_take_at_most_50_lines():
    runs = [live_run(samples(50, seed=seed)) for seed in range(30)]
    assert height(summary_of(report_of(*runs)), 80) <= 50


def test_a_spread_of_many_builds_takes_at_most_50_lines():
    sides = [[layer_run(*((f"layer {row}", 1 + build * row / 100) for row in range(20)))] for build in range(45)]
    assert height(summary_of(SpreadReport(Spread(sides, None, 0.02))), 80) <= 50


def test_a_long_sweep_of_sizes_takes_at_most_50_lines_and_keeps_its_ends():
    sizes = range(100, 160)
    blocks = [samples(20, compute_ms=1 + size % 2) for size in sizes]  # every other size is a cliff
    for shape, block in enumerate(blocks):
        block["shape"] = shape
    text = summary_of(report_of(live_run(*blocks, shape_sets=[{"x": [1, size]} for size in sizes])))
    assert height(text, 80) <= 50
    assert "x:1x100" in first_screen(text)
    assert "x:1x159" in first_screen(text)


def test_every_experiment_at_once_takes_at_most_50_lines():
    assert height(summary_of(report_of(open_run(BERT)), topics=list(Topic)), 80) <= 50


def lines(count, word):
    return [Paragraph(word)] * count


def test_room_goes_by_rank_and_not_by_place():
    shown = fitted([if_room(2, *lines(30, "second")), if_room(1, *lines(30, "first"))])
    assert shown == lines(30, "first")


def test_a_shorter_version_stands_in_for_one_that_does_not_fit():
    choice = Choice(lines(1, "least"), [Version(1, lines(5, "some")), Version(2, lines(51, "all"))])
    assert fitted([choice]) == lines(5, "some")


def test_what_was_asked_for_takes_no_room_from_the_rest():
    shown = fitted([AskedFor(lines(100, "asked")), if_room(1, *lines(50, "usual"))])
    assert len(shown) == 150


def test_warnings_take_room_from_the_layers_and_are_all_shown():
    run = layer_run(*((f"layer {row}", 1) for row in range(30)))
    run.notices = [Notice(f"Doubt {number}.") for number in range(32)]
    text = summary_of(report_of(run))
    assert text.count("Warning: Doubt") == 32
    assert height(text, 80) <= 50


def test_a_shared_gpu_is_a_warning():
    run = live_run(telemetry=telemetry(other_processes=1))
    assert "Warning: The GPU was shared with another process" in summary_of(report_of(run))


@pytest.mark.parametrize(
    ("path", "doubt"),
    [("programs/sleeper.trtview", "cost of watching"), ("nsight/resnet50-graph.sqlite", "slow launches")],
)
def test_what_slowed_a_program_is_a_warning(path, doubt, at_80_columns):
    assert doubt in first_screen(at_80_columns("report", SAMPLES / path))


def test_overlapping_kernels_explain_the_larger_sum(at_80_columns):
    assert "rows sum to 14% more" in at_80_columns("report", SAMPLES / "nsight/resnet50-graph.sqlite")


@pytest.mark.parametrize(("slowdown", "is_doubted"), [(1.0, False), (1.05, True), (2.0, False)])
def test_only_a_small_change_may_be_noise_between_processes(slowdown, is_doubted):
    slower = samples(seed=1)
    slower["compute_ms"] *= slowdown
    comparison = Comparison([live_run(samples())], [live_run(slower)], None, 0.02)
    assert ("Two runs of one engine" in summary_of(DiffReport(comparison))) is is_doubted


def test_long_tactics_show_the_words_that_differ():
    shared = "sm80_xmma_fprop_implicit_gemm_f16f16_f16f16_f16_nhwckrsc_nhwc"
    brief = without_shared_words(ChangeDetail("tactic", f"{shared}_tilesize64x32", f"{shared}_tilesize128x64"))
    assert (brief.before, brief.after) == ("sm80_…tilesize64x32", "sm80_…tilesize128x64")


@pytest.mark.parametrize(
    ("durations_ms", "texts"),
    [
        ((0.0985, 0.148), ["0.099 ms", "0.148 ms"]),
        ((1005, 1255), ["1.00 s", "1.25 s"]),  # as each is written by itself
        ((0.02, 0, None), ["20.0 us", "0 us", "n/a"]),
        ((2040, 0.9, -0.0001), ["2,040 ms", "0.900 ms", "0 ms"]),
    ],
)
def test_durations_side_by_side_have_one_unit(durations_ms, texts):
    assert in_one_unit(*durations_ms) == texts


def test_the_ten_slowest_rows_are_listed():
    names = [
        "alpha",
        "bravo",
        "charlie",
        "delta",
        "echo",
        "foxtrot",
        "golf",
        "hotel",
        "india",
        "juliet",
        "kilo",
        "lima",
        "mike",
    ]
    text = summary_of(report_of(layer_run(*zip(names, range(1, 14)))))
    assert [name for name in names if name in text] == names[3:]


def test_a_layer_that_takes_no_time_is_left_out():
    assert "idler" not in summary_of(report_of(layer_run(("worker", 1), ("idler", 0))))


@pytest.mark.parametrize(("option", "words"), [("--top=0", "LayerNorm(scaling)+Gather"), ("--filter=memset", "memset")])
def test_an_option_for_rows_shows_them(option, words, at_80_columns):
    assert words in at_80_columns("report", BERT, option)


@pytest.mark.parametrize(
    ("topic", "heading"),
    [(Topic.IDLE, "Idle wake-up"), (Topic.CURES, "Options tried"), (Topic.COLD_START, "Cold start")],
)
def test_an_experiment_is_shown_only_where_it_was_asked_for(topic, heading):
    report = report_of(open_run(BERT))
    assert heading not in summary_of(report)
    assert heading in summary_of(report, topics=[topic])


@pytest.mark.parametrize("format_name", ["text", "markdown"])
def test_full_gives_every_section(format_name, at_80_columns):
    assert "Cold start" not in at_80_columns("report", BERT, "--format", format_name)
    assert "Cold start" in at_80_columns("report", BERT, "--format", format_name, "--full")


@pytest.mark.parametrize(
    ("arguments", "answers"),
    [
        (["report", BERT], ["Fused region: 329 ops, 43 kernels", "has MatMul x32", "159.7 26.5"]),
        (
            ["report", TRTEXEC / "encoder-fp16", SAMPLES / "onnx/encoder-opset16.onnx"],
            ["Fused region: 201 ops", "has MatMul x25"],
        ),
        (
            ["diff", SAMPLES / "programs/torch-a.trtview", SAMPLES / "programs/torch-b.trtview"],
            ["A has 2 engines", "too noisy", "the same tactic"],
        ),
        (["report", SAMPLES / "studies/t5-check.trtview"], ["Wrong:", "layer_norm (Pow)", "Fix: keep 53 nodes"]),
        (["report", SAMPLES / "programs/planted-spikes.trtview"], ["20.9 ms at 05:19:12.765", "8,192 page faults"]),
        (["report", SAMPLES / "programs/pipeline.trtview"], ["decode took 28.0 ms", "the program's own code"]),
    ],
    ids=["traced region", "closed region", "retrained", "wrong FP16", "server's spike", "slow frame"],
)
def test_a_sample_is_answered_on_the_first_screen(arguments, answers, at_80_columns):
    shown = first_screen(at_80_columns(*arguments))
    assert [answer for answer in answers if answer not in shown] == []


def test_a_slow_copy_after_idle_is_answered_on_the_first_screen():
    run = live_run(samples(), woken(1), woken(15, h2d_call_ms=5.9), woken(30, h2d_call_ms=6))
    shown = first_screen(summary_of(report_of(run)))
    assert "mostly in H2D call" in shown
    assert "it sets in by 15 s" in shown


def test_one_changed_convolution_is_answered_on_the_first_screen():
    def build(tactic, precision, ms):
        others = [(convolution(f"conv {row}", 64, 64, 3, TacticName="usual"), 0.1) for row in range(20)]
        return layer_run(*others, (convolution("odd", 64, 64, 3, precision=precision, TacticName=tactic), ms))

    comparison = Comparison([build("fast", "Half", 0.1)], [build("slow", "Float", 2.1)], None, 0.02)
    shown = first_screen(summary_of(DiffReport(comparison)))
    assert "+2000.0 us odd tactic A fast B slow" in shown
    assert "precision A FP16 B FP32" in shown


def test_layers_that_an_upgrade_adds_are_answered_on_the_first_screen():
    def convolutions(prefix):
        return [(layer(f"{prefix} {row}", nodes=[f"/conv{row}"]), 1) for row in range(11)]

    added = [(layer(f"copy {row}", "Reformat"), 1) for row in range(19)]
    comparison = Comparison([layer_run(*convolutions("old"))], [layer_run(*convolutions("new"), *added)], None, 0.02)
    assert "B adds 19 layers (+19.0 ms)" in first_screen(summary_of(DiffReport(comparison)))
