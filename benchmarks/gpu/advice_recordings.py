"""Builds and measures the variants that the advice benchmark needs, and keeps a recording of each group."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.gpu import workshop
from trtview import open_runs
from trtview.collect.interleaving import InterleavedRuns
from trtview.collect.recorder import Recorder
from trtview.collect.worker_session import Job
from trtview.formats.onnx_graph import read_onnx
from trtview.protocol.settings import EngineSettings, MethodSettings, Settings

FOLDER = workshop.ENGINES / "advice"
_METHODS = ("nograph", "pageable")  # these change how an engine runs, and not the engine
_EXPORTER = Path(__file__).with_name("advice_models.py")
_CLEAN_S = 0.4


def model_path(variant):
    return FOLDER / ("+".join(part for part in variant.split("+") if part not in _METHODS) + ".onnx")


def _build(model, script):
    if not model.exists():
        python = os.environ.get("TRTVIEW_TORCH_PYTHON", "python3")
        subprocess.run([python, script, FOLDER, model.stem], check=True, env={**os.environ, "OMP_NUM_THREADS": "1"})
    if not model.with_suffix(".engine").exists():
        workshop.build_engine(model, {}, model.with_suffix(".engine"))


def build(variants, script=_EXPORTER):
    FOLDER.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count() and min(os.cpu_count(), 16)) as pool:
        models = sorted(set(map(model_path, variants)))
        for model, future in [(model, pool.submit(_build, model, script)) for model in models]:
            if future.exception():
                print(f"{model.stem} was not built: {future.exception()}", file=sys.stderr)


def recorded_runs():
    return {run.name: run for path in sorted(FOLDER.glob("*.trtview")) for run in open_runs(path)}


def record(variants, traced, path):
    """The variants take turns on the GPU, so that drift falls on all alike."""
    jobs = []
    for variant in variants:
        model = model_path(variant)
        changes = variant.split("+")
        method = MethodSettings(cuda_graph="nograph" not in changes, pageable="pageable" in changes)
        settings = Settings(EngineSettings(str(model.with_suffix(".engine"))), method=method)
        if variant not in traced:
            settings = settings.with_schedule(passes=["clean"])
        if Path(settings.engine.path).exists():
            jobs.append(Job(variant, settings, graph=read_onnx(str(model)).graph))
    recorder = Recorder("advice", str(path), True, holds_many_runs=True)
    try:
        InterleavedRuns(jobs, _CLEAN_S, lambda _text: None, recorder).measure(1)
    finally:
        recorder.close(keep_autosave=False)
