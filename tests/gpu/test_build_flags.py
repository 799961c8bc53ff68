"""trtexec's build flags on a real builder. The model is one that builds in a moment."""

import pytest

from tests.gpu import workshop
from tests.helpers import report, trtview

pytestmark = pytest.mark.gpu
BRIEF = ("--duration=0.05", "--warmUp=0", "--no-probes", "--passes=clean", "--workspace=256")


@pytest.fixture
def fp32_model(engine):
    return workshop.WORK / "opset16" / workshop.model("pool").name


def test_a_flag_that_the_runtime_lacks_is_named(fp32_model):
    flags = "--noTF32 --sparsity=enable --builderOptimizationLevel=4 --maxAuxStreams=0 --tacticSources=-CUBLAS_LT"
    run = report(fp32_model, *BRIEF, *flags.split(), "--best", "--bf16")
    named = {text.split()[0] for text in run["warnings"] if "has no effect" in text}
    lacking = {"--best", "--bf16"} if workshop.IS_RTX else {"--builderOptimizationLevel", "--maxAuxStreams", "--bf16"}
    assert lacking <= named and "--noTF32" not in named and run["iterations"] >= 10


def test_io_formats_change_the_tensors_or_are_refused(fp32_model):
    flags = (*BRIEF, "--fp16", "--inputIOFormats=fp16:chw", "--outputIOFormats=fp16:chw")
    if workshop.IS_RTX:
        assert "Export the model with the other type" in trtview("report", fp32_model, *flags, status=2).stderr
    else:
        assert report(fp32_model, *flags)["environment"]["memory_bytes"]["io"] == 2 * 32 * (16 * 16 + 8 * 8)


def test_a_saved_engine_runs(fp32_model, tmp_path):
    report(fp32_model, *BRIEF, "--profilingVerbosity=layer_names_only", f"--saveEngine={tmp_path / 'x.engine'}")
    run = report(tmp_path / "x.engine", "--duration=0.05", "--no-probes")
    assert run["layers"] and not any(layer["tactic"] for layer in run["layers"])
