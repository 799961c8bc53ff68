"""Command lines that were written for trtexec."""

import json

import pytest

from tests.helpers import ROOT, in_process, write
from tests.plans import write_plan
from tests.synthetic import write_onnx
from trtview.cli.engine_jobs import make_job
from trtview.cli.engine_options import add_engine_options
from trtview.cli.options import add_input_options
from trtview.cli.parser import Parser
from trtview.cli.trtexec_flags import FLAGS, Handling, manual_table
from trtview.model.errors import InputError
from trtview.opening.paths import Opened

pytestmark = pytest.mark.usefixtures("doubles")
BRIEF = ("--duration=0", "--warmUp=0", "--passes=clean")


def parser():
    made = Parser("", "", "")
    add_input_options(made)
    add_engine_options(made)
    return made


def flags_handled(*handlings):
    return [name for name, flag in FLAGS.items() if flag.handling in handlings]


def with_a_value(name):
    return f"{name}=7" if FLAGS[name].takes_a_value else name


def reported_run(*arguments, **options):
    (run,) = json.loads(in_process(*arguments, "--json", **options).stdout)["runs"]
    return run


def test_the_manual_has_the_table():
    assert manual_table() in (ROOT / "docs/commands.md").read_text()


def test_the_honoured_flags_are_those_that_are_options():
    own = set(parser()._option_string_actions) | {"--output"}
    assert own & set(FLAGS) == set(flags_handled(Handling.HONOURED))


def test_each_refused_flag_is_refused():
    for name in flags_handled(Handling.REFUSED):
        with pytest.raises(InputError, match=f"{name} is refused"):
            parser().parse([with_a_value(name)])


def test_each_other_flag_is_taken_and_noted():
    names = flags_handled(Handling.HARMLESS, Handling.UNWRITTEN, Handling.REFUSED_IN_A_BUILD)
    assert parser().parse([with_a_value(name) for name in names]).unheeded_flags == names


def test_a_value_that_does_nothing_is_not_noted():
    arguments = [f"{name}={flag.idle_value}" for name, flag in FLAGS.items() if flag.idle_value]
    assert parser().parse(arguments).unheeded_flags == []


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("--refPair=0", "No outputs would be checked"),
        ("--greenContext", "It would change the times"),
        ("--dlaWorkspaceAllocationStrategy=sharedStatic", "It would change the times"),
        ("--loadEngineSo=m.so", "safety runtime"),
        ("--uffNHWC", "Export to ONNX"),
        ("--usecudagraph", "The nearest is --useCudaGraph"),
        ("--dumpProfil", "The nearest is --dumpProfile"),
        ("--quantumTactics=3", "If your trtexec takes it"),
    ],
)
def test_a_flag_that_is_not_taken_gets_its_reason(argument, words):
    with pytest.raises(InputError, match=words):
        parser().parse([argument])


@pytest.mark.slow
def test_a_pasted_line_builds_saves_and_runs(tmp_path, monkeypatch, simulated_workers):
    monkeypatch.chdir(tmp_path)
    write_onnx(tmp_path / "m.onnx", [("r", "Relu")])
    log = write(tmp_path, "builds", "")
    line = (
        "/usr/src/tensorrt/bin/trtexec --onnx=m.onnx --explicitBatch --best --fp8 --noTF32 --sparsity=enable "
        "--workspace=4 --builderOptimizationLevel=5 --maxAuxStreams=2 --tacticSources=-CUDNN --inputIOFormats=fp16:chw "
        "--saveEngine=m.plan --avgRuns 100 --percentile=99 --verbose --dumpOutput --profilingVerbosity=layer_names_only"
    )
    warnings = " ".join(reported_run(*line.split(), *BRIEF, env={"DOUBLE_BUILDS": str(log)})["warnings"])
    built = json.loads(log.read_text())
    assert built["flags"] == ["no TF32", "SPARSE_WEIGHTS", "FP16", "BF16", "INT8"]
    assert built["workspace_bytes"] == 4 << 20
    assert built["builder_optimization_level"] == 5
    assert built["tactic_sources"] == 3
    for words in ("--fp8 has no effect: TensorRT 10.3.0", "--maxAuxStreams has no", "made up", "--dumpOutput is ign"):
        assert words in warnings
    assert reported_run("m.plan", *BRIEF)["iterations"] >= 10
    assert "already exists" in in_process(*line.split(), status=2).stderr


def test_a_flag_that_would_change_a_build_is_refused_with_a_model(tmp_path):
    model = write_onnx(tmp_path / "m.onnx", [("r", "Relu")])
    assert "--calib is refused" in in_process(model, "--calib=c", status=2).stderr


@pytest.mark.parametrize("flag", ["--calib=c", "--fp16"])
def test_a_build_flag_only_warns_with_an_engine(tmp_path, flag):
    job = make_job(Opened(engines=[str(write_plan(tmp_path))]), parser().parse([flag]))
    assert job.warnings == ["Build options have no effect on an engine that is already built."]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "in_flight"),
    [(["--streams=3"], 6), (["--infStreams=2", "--exposeDMA", "--threads", "--cuda=pycuda"], 2)],
)
def test_several_in_flight_give_kernel_times_and_no_gaps(tmp_path, flags, in_flight):
    engine = write_plan(tmp_path, run_ms=0.05, gpu_ms=[1, 0])
    run = reported_run(engine, *flags, "--duration=0.3", "--iterations=11")
    assert run["environment"]["method"]["in_flight"] == in_flight
    assert run["iterations"] > 10
    assert run["accounting"]["kernels_ms"]
    assert run["accounting"]["gaps_ms"] is None
    assert run["idle"] == []


@pytest.mark.parametrize("order", [1, -1])
def test_a_log_counts_what_is_in_flight_on_all_streams(tmp_path, order):
    lines = [
        "[I] === Inference Options ===",
        *["[I] Inference Streams: 4", "[I] ExposeDMA: Disabled"][::order],
        "[I] === Performance summary ===",
        "[I] Throughput: 100 qps",
        "[I] Latency: min = 1 ms, max = 2 ms, mean = 1 ms",
    ]
    log = write(tmp_path, "run.log", "\n".join(lines))
    assert reported_run(log)["environment"]["method"]["in_flight"] == 8
