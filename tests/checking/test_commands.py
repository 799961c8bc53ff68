"""`check`, `diff` and `tune` from end to end. NumPy gives the outputs, and the stand-in TensorRT the times."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.checking import models
from tests.helpers import in_process

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def tensorrt_11(doubles, monkeypatch, tmp_path):
    monkeypatch.setenv("DOUBLE_VERSION", "11.1.0")
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.linspace(-1, 1, 256).reshape(4, 64))


def test_a_check_names_the_overflow_saves_the_fix_and_reopens(engines, tmp_path):
    models.norm(tmp_path / "m.onnx", 400)
    text = in_process("check", "m.onnx", "--fp16", "--loadInputs=x.npy", "-o", "out", status=1).stdout
    assert "First at: square (Mul). It reaches 160,000, and FP16's maximum is 65,504." in text
    assert "Fix: keep 3 nodes in FP32" in text
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == ["check.trtview", "m.mended.engine", "m.mended.onnx", "trtexec.txt"]
    onnx.checker.check_model("out/m.mended.onnx", full_check=True)
    assert "--onnx=out/m.mended.onnx" in (tmp_path / "out/trtexec.txt").read_text()
    assert in_process("check", "out/check.trtview", status=1).stdout == text


def test_without_a_gpu_the_ranges_say_what_will_not_fit(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "")
    models.norm(tmp_path / "m.onnx", 400)
    check = json.loads(in_process("check", "m.onnx", "--loadInputs=x.npy", "--json", status=2).stdout)["check"]
    assert check["verdict"] == "undecided"
    assert (check["first_bad"]["node"], check["first_bad"]["cause"]) == ("/square/Mul", "overflow")


def test_a_check_on_images_names_them_and_none_of_its_own_files(engines, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    models.norm(tmp_path / "m.onnx", 4, shape="2,3,64,64")
    (tmp_path / "photos/cats").mkdir(parents=True)
    for name in ("a.jpg", "b.jpg"):
        Image.new("RGB", (80, 60), "white").save(tmp_path / "photos/cats" / name)
    arguments = ["m.onnx", "--fp16", "--loadInputs=photos", "--preprocess=0..255", "-o", "out", "--json"]
    report = in_process("check", *arguments, status=1).stdout
    assert [case["source"] for case in json.loads(report)["check"]["inputs"]] == ["a.jpg in cats and 1 more"]
    assert "cache" not in (tmp_path / "out/trtexec.txt").read_text()
    assert not list((tmp_path / "cache").rglob("a.jpg*"))
