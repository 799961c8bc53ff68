"""Installs outside the checkout, and checks against packages that are too large for the everyday tests.

Other Pythons are found on PATH or under pyenv.
"""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, TRTEXEC, compile_c, report
from tests.inject.programs import build_program, compile_against_headers
from tests.plans import write_plan
from tests.release.installed_commands import WITH_NO_GPU, Use, failures_of, write_inputs
from tests.terminal import Terminal
from trtview.cli.commands import COMMANDS
from trtview.trace import cupti

pytestmark = pytest.mark.install


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def environment_with(version, folder, *requirements):
    found = [
        *Path.home().glob(f".pyenv/versions/{version}.*/bin/python"),
        *filter(None, [shutil.which(f"python{version}")]),
    ]
    if not found:
        pytest.skip(f"needs Python {version}")
    output(found[0], "-m", "venv", folder)
    output(folder / "bin/pip", "install", *requirements, env={**os.environ, "PYTHONPATH": ""})
    return folder / "bin"


def requirement_from(source, folder):
    if source == "git":
        return f"git+file://{ROOT}"
    output("git", "clone", ROOT, folder / "clone")
    output(sys.executable, "-m", "build", "--wheel", folder / "clone", "-o", folder)
    return next(folder.glob("*.whl"))


def assert_reports_and_pages(programs, outside):
    assert "Change first" in output(programs / "trtview", "report", TRTEXEC / "resnet18-fp32", **outside)
    assert "DecompressionStream" in output(programs / "trtview", "demo", "--replay", "--format=html", **outside)


def download(folder, *requirements):
    output(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, *requirements)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize(("version", "numpy"), [("3.10", "numpy==1.23.*"), ("3.13", "numpy")])
def test_the_installed_demo_runs(tmp_path, source, version, numpy):
    programs = environment_with(version, tmp_path / "env", requirement_from(source, tmp_path), numpy)
    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": ""}}
    (run,) = json.loads(output(programs / "trtview", "demo", "--replay", "--json", **outside))["runs"]
    assert "replay" in run["warnings"][0]
    assert any(layer["kernels"] for layer in run["layers"])
    assert run["idle"]
    assert_reports_and_pages(programs, outside)
    with Terminal([programs / "trtview", "demo", "--replay"], cwd=tmp_path, env={"PYTHONPATH": ""}) as terminal:
        terminal.wait_for("kernel us")
        for key, wanted in (("e2", "descheduled"), ("3", "up to 16 s"), ("6", "stream")):
            terminal.press(key)
            terminal.wait_for(wanted)


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("compiler", ["cc", "/nonexistent/cc"])
def test_every_command_works_from_an_install_with_or_without_a_compiler(tmp_path, compiler, source, monkeypatch):
    program, driver = build_program(tmp_path)
    write_inputs(tmp_path)
    monkeypatch.setenv("CC", compiler)
    programs = environment_with("3.13", tmp_path / "env", requirement_from(source, tmp_path))
    trtview = programs / "trtview"
    variables = {**os.environ, "PYTHONPATH": "", "CC": "/nonexistent/cc", "CUDA_VISIBLE_DEVICES": ""}
    helps = [Use([name, "--help"], f"trtview {name}") for name in COMMANDS]
    assert failures_of(trtview, [*WITH_NO_GPU, *helps], cwd=tmp_path, env=variables) == []

    assert_shows_a_stream(trtview, tmp_path)
    with_a_driver = {"cwd": tmp_path, "env": variables | driver}
    if compiler == "cc":
        assert_watches_programs(trtview, program, with_a_driver)
    else:
        uses = [
            Use(["doctor"], "C compiler"),
            Use(["env"], "C compiler", 2),
            Use(["run", "--", "true"], "C compiler", 2),
        ]
        assert failures_of(trtview, uses, **with_a_driver) == []


def assert_shows_a_stream(trtview, folder):
    """The stand-ins for TensorRT are at the sending end alone."""
    sender = f"PYTHONPATH={ROOT}/tests/doubles {trtview} record model.engine --duration=0.3 --passes=clean -o -"
    with Terminal(["sh", "-c", f"{sender} | {trtview} -"], cwd=folder, env={"PYTHONPATH": ""}) as terminal:
        terminal.wait_for("DONE")
        terminal.press("q")
        assert terminal.wait() == 0


def assert_watches_programs(trtview, program, options):
    watched = output(trtview, "run", "--json", "-o", "-", "--", program, "two-threads", 9, **options)
    assert len(json.loads(watched)["runs"]) == 2
    dormant = dict(line.split("=", 1) for line in output(trtview, "env", "--format=plain", **options).splitlines())
    command = [program, "serve", "1", "until-told"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=options["cwd"], env=options["env"] | dormant) as server:
        try:
            server.stdout.readline()
            attached = output(trtview, "attach", server.pid, "--duration=1", "--json", **options)
        finally:
            server.kill()
    assert json.loads(attached)["runs"][0]["iterations"]


def test_the_worker_runs_on_python_3_8_with_only_numpy(tmp_path, doubles):
    python = environment_with("3.8", tmp_path / "env", "numpy") / "python"
    flags = ("--duration=0.2", "--gaps=1ms", "--cold-starts=1", "--try=graph,memory")
    run = report(
        write_plan(tmp_path), "--python", python, *flags, env={"PYTHONPATH": str(ROOT / "tests/doubles")}, cwd=ROOT
    )
    assert run["warnings"] == []
    assert run["accounting"]["kernels_ms"] > 0
    assert run["startup"]["samples"] == 2


@pytest.mark.parametrize(
    "wheels",
    [
        ("nvidia-cuda-cupti-cu11", "nvidia-cuda-runtime-cu11", "nvidia-cuda-nvcc-cu11", "nvidia-nvtx-cu11"),
        ("nvidia-cuda-cupti-cu12", "nvidia-cuda-runtime-cu12", "nvidia-cuda-nvcc-cu12", "nvidia-nvtx-cu12"),
        ("nvidia-cuda-cupti==13.*", "nvidia-cuda-runtime==13.*", "nvidia-cuda-crt==13.*", "nvidia-nvtx==13.*"),
    ],
    ids=["11", "12", "13"],
)
def test_cupti_layouts_match_nvidias_headers(tmp_path, wheels):
    includes = list(download(tmp_path / "wheels", *wheels).glob("nvidia/*/include"))
    assert compile_against_headers(includes, tmp_path).exists()
    header = next(path for folder in includes for path in folder.glob("cupti_activity.h")).read_text()
    lines = []
    expected = []
    for record, fields in cupti.LAYOUTS.items():
        newest = max(re.findall(rf"\}} CUpti_Activity{record}(\d*);", header), key=lambda number: int(number or 0))
        for field, (offset, code) in fields.items():
            struct = f"CUpti_Activity{record}{newest}"
            lines += [f"offsetof({struct}, {field})", f"sizeof((({struct} *)0)->{field})"]
            expected += [offset, 8 if code == "Q" else 4]
    kinds = {
        "MEMCPY": cupti.MEMCPY,
        "MEMSET": cupti.MEMSET,
        "DRIVER": cupti.DRIVER,
        "RUNTIME": cupti.RUNTIME,
        "CONCURRENT_KERNEL": cupti.KERNEL,
        "MARKER": cupti.MARKER,
    }
    lines += [*(f"CUPTI_ACTIVITY_KIND_{kind}" for kind in kinds), "CUPTI_ACTIVITY_FLAG_MARKER_START"]
    body = "".join(f'printf("%d ", (int){line});' for line in lines)
    (tmp_path / "layout.c").write_text(
        f"#include <stddef.h>\n#include <stdio.h>\n#include <cupti.h>\nint main(void) {{{body}}}"
    )
    program = compile_c(tmp_path / "layout.c", tmp_path / "layout", *(f"-I{folder}" for folder in includes))
    assert list(map(int, output(program).split())) == [*expected, *kinds.values(), cupti.MARKER_START]


# The class behind each variable name in the worker.
CLASSES = {
    "engine": "ICudaEngine",
    "context": "IExecutionContext",
    "runtime": "Runtime",
    "inspector": "EngineInspector",
    "builder": "Builder",
    "config": "IBuilderConfig",
    "network": "INetworkDefinition",
    "parser": "OnnxParser",
    "profile": "IOptimizationProfile",
    "tensor": "ITensor",
}
# Used only after a check for RTX, for TensorRT 8, or for the name itself.
GUARDED = {
    *(
        "ComputeCapability",
        "ComputeCapability.CURRENT",
        "IBuilderConfig.num_compute_capabilities",
        "IBuilderConfig.set_compute_capability",
    ),
    *(
        "IBuilderConfig.create_runtime_cache",
        "IBuilderConfig.set_runtime_cache",
        "ICudaEngine.get_binding_index",
        "ICudaEngine.num_bindings",
    ),
    *(
        "ICudaEngine.get_profile_shape_input",
        "ICudaEngine.has_implicit_batch_dimension",
        "ICudaEngine.device_memory_size",
        "ICudaEngine.get_aliased_input_tensor",
    ),
    *("NetworkDefinitionCreationFlag.EXPLICIT_BATCH", "TacticSource.CUDNN", "BuilderFlag.FP16", "BuilderFlag.INT8"),
    *("DynamicShapesKernelSpecializationStrategy", "DynamicShapesKernelSpecializationStrategy.EAGER"),
    *("IBuilderConfig.dynamic_shapes_kernel_specialization_strategy", "ITensor.dynamic_range"),
}


def names_used_by_the_worker():
    names = set()
    for path in (ROOT / "trtview/worker").rglob("*.py"):
        if "driver" in path.name:
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and not node.attr.startswith("_"):
                names.add(name_in_the_bindings(node))
    return names - {None}


def name_in_the_bindings(node):
    """Returns the name of an attribute within `tensorrt`, or None where it is not TensorRT's."""
    parts = [part.lstrip("_") for part in ast.unparse(node.value).split(".")]
    *_, outer, owner = ["", *parts]
    if owner in CLASSES and outer not in ("settings", "role"):
        return f"{CLASSES[owner]}.{node.attr}"
    if owner == "trt":
        return node.attr
    if outer == "trt" and owner != "version__":
        return f"{owner}.{node.attr}"
    return None


@pytest.mark.parametrize("major", [10, 11])
def test_the_workers_calls_exist_in_tensorrts_bindings(tmp_path, major):
    """The bindings are imported over empty stand-ins for TensorRT's libraries, which are not on PyPI."""
    if not shutil.which("nm"):
        pytest.skip("needs binutils")
    (bindings,) = download(tmp_path / "wheel", f"tensorrt-cu13-bindings=={major}.*").glob("*/tensorrt.so")
    needed = [
        line.split()[-1] for line in output("nm", "-Du", bindings).splitlines() if " U " in line and "@" not in line
    ]
    stubs = "".join(
        f'void stub{n}(void) __asm__("{name}"); void stub{n}(void) {{}}\n'
        for n, name in enumerate(needed)
        if not name.lstrip("_").startswith("Py")
    )
    (tmp_path / "stubs.c").write_text(stubs)
    for library in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        compile_c(tmp_path / "stubs.c", tmp_path / f"lib{library}.so.{major}", "-shared", "-fPIC")
    used = names_used_by_the_worker()
    script = (
        "import operator, sys, tensorrt\nfor name in sys.argv[1:]:\n"
        "    try: operator.attrgetter(name)(tensorrt)\n    except AttributeError: print(name)"
    )
    missing = output(
        sys.executable, "-c", script, *used, env={"PYTHONPATH": str(bindings.parent), "LD_LIBRARY_PATH": str(tmp_path)}
    )
    assert len(used) > 70
    assert set(missing.split()) <= GUARDED
