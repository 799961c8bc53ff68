"""Runs the benchmarks: `python -m benchmarks [NAME...]`. With no names, all that this machine can run."""

import compileall
import importlib
import sys

from tests.helpers import ROOT
from trtview.worker.cuda.driver import has_nvidia_driver

ON_ANY_MACHINE = {
    "report": "files.report",
    "diff": "files.diff",
    "times-file": "files.times_file",
    "stray-file": "files.stray_file",
    "many-runs": "files.many_runs",
    "nsight": "files.nsight",
    "web-page": "web_page.measure",
    "simulation": "simulation.measure",
    "trend": "trend.measure",
    "first-paint": "interface.first_paint",
    "keys": "interface.key_presses",
    "live": "interface.live_viewer",
    "long-run": "interface.long_run",
    "run-rate": "program_overhead.keeping_up",
}
ON_A_GPU = {
    "overhead": "gpu.overhead.measure",
    "run-overhead": "program_overhead.on_a_gpu",
    "load-generator": "gpu.load_generator.measure",
    "time-to-answer": "gpu.time_to_answer.measure",
    "kernel-time": "gpu.accuracy.kernel_time",
    "pass-switches": "gpu.accuracy.pass_switches",
    "telemetry": "gpu.accuracy.telemetry",
    "advice": "gpu.advice.measure",
    "tuning": "gpu.tuning.measure",
    "gate": "gpu.gate.measure",
    "verdicts": "gpu.accuracy.diff_verdicts",
}


def main(names: list[str]) -> int:
    """Runs the benchmarks, and returns 1 if any misses its target."""
    known = ON_ANY_MACHINE | ON_A_GPU
    if not set(names) <= set(known):
        sys.exit(f"Choose from: {' '.join(known)}")
    if not names:
        names = list(known if has_nvidia_driver() else ON_ANY_MACHINE)
    compileall.compile_dir(ROOT / "trtview", quiet=1)  # as installing it does
    status = 0
    for name in names:
        module, function = known[name].rsplit(".", 1)
        measure = getattr(importlib.import_module(f"benchmarks.{module}"), function)
        for result in measure():
            print(result, flush=True)
            if not result.is_met:
                status = 1
    return status


sys.exit(main(sys.argv[1:]))
