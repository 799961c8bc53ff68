"""What there is to say of a process: facts for each of its runs, and warnings."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from trtview.inject.records import NO_CUPTI, NO_THREAD, TOO_LATE_FOR_GRAPHS
from trtview.model.program import ProgramFacts
from trtview.programs.inferences.engines import MOST_ENGINES
from trtview.programs.runs.engine_run import EngineRun
from trtview.programs.runs.process import Process
from trtview.programs.runs.program_run import ProgramRun
from trtview.programs.runs.window_schedule import Tracing
from trtview.trace.cupti import KNOWN_PROBLEMS

_INFERENCES_OF_A_REGULAR_ENGINE = 20
_ONLY_RANGES = "Only enqueues are seen: no copies, waits, kernels or launches of CUDA graphs."
_NO_STAND_IN = (
    "The program reached the CUDA driver without trtview's stand-in, as when a launcher replaces LD_LIBRARY_PATH or "
    "puts the driver's folder first."
)
_GRAPH_NEEDS_CUPTI = "A CUDA graph's kernels need CUPTI."
_PROBLEMS = {
    **KNOWN_PROBLEMS,
    NO_CUPTI: "CUPTI was not found. Install it (`trtview doctor` says how), or name it in TRTVIEW_CUPTI.",
    NO_THREAD: "The program allows no further thread, and CUPTI needs one.",
    TOO_LATE_FOR_GRAPHS: "That of CUDA 11 must load as the program starts, which `trtview run --cupti` does.",
}


def facts_of(process: Process, command: list[str], elapsed_ns: int) -> dict[ProgramRun, ProgramFacts]:
    runs = process.runs
    engine_runs = [run for run in runs if isinstance(run, EngineRun)]
    total_share = _total_gpu_share(runs)
    outside = process.outside_run
    outside_share = None
    if total_share and outside and outside.busy_ms is not None:
        outside_share = (outside.gpu_share or 0) / total_share
    common = ProgramFacts(
        command,
        process.pid,
        level=_level(process),
        process_gpu_share=min(total_share, 1.0) or None,
        outside_share=outside_share,
        window_share=process.schedule.spent_ns / elapsed_ns,
        is_command_vetted=True,
        has_cupti=process.cupti_status == 0,
        follows_streams=True,
    )
    busiest = max(engine_runs, key=lambda run: (run.gpu_share or 0, run.engine.begun), default=None)
    return {
        run: dataclasses.replace(run.facts(common), gpu_share=run.gpu_share, is_busiest=run is busiest) for run in runs
    }


def _level(process: Process) -> str:
    if any(run.busy_ms for run in process.runs):
        return "kernels"
    return "calls" if process.sight.sees_calls else "ranges"


def _total_gpu_share(runs: list[ProgramRun]) -> float:
    """Returns the sum of the shares, or 0 while an engine that runs often is missing from it."""
    for run in runs:
        is_regular = isinstance(run, EngineRun) and run.engine.begun >= _INFERENCES_OF_A_REGULAR_ENGINE
        if is_regular and run.gpu_share is None:
            return 0.0
    return sum(run.gpu_share or 0.0 for run in runs)


def why_no_kernels(process: Process, run: ProgramRun, flag: str | None, tracing: Tracing, has_ended: bool) -> str:
    """Returns what to say of a run that has no kernels. `flag` is the option that turned them off."""
    if flag:
        return f"Kernels are not traced, as {flag} was given."
    if not process.sight.sees_calls:
        return _NO_STAND_IN if process.has_driver else "The program has not started CUDA."
    is_graph = isinstance(run, EngineRun) and run.runs_as_a_graph
    if is_graph and (status := process.cupti_status):
        return f"{_GRAPH_NEEDS_CUPTI} {_PROBLEMS.get(status, f'It failed with status {status}.')}"
    if is_graph and tracing is Tracing.EVENTS:
        return f"{_GRAPH_NEEDS_CUPTI} --cupti loads it, and it then slows the process's launches until that ends."
    if process.builder.windows.stuck_correlations:
        return "CUPTI no longer tells one launch from another in this engine's thread. Start the program again."
    if has_ended:
        return "No kernel window held a whole inference. Windows get 5% of the time, so let the program run for longer."
    return "Kernels will come with the first window that holds a whole inference."


def warnings_of(process: Process, run: ProgramRun, facts: ProgramFacts, is_ranges_only: bool) -> Iterator[str]:
    builder = process.builder
    if process.has_driver and not process.sight.sees_calls and not is_ranges_only:
        yield f"{_NO_STAND_IN} {_ONLY_RANGES}"
    if builder.engines.are_too_many:
        yield f"The process has more than {MOST_ENGINES} engines, and the rest are left out."
    if builder.has_cut_enqueue:
        yield "An engine opens more ranges than are kept for one inference, so its later layers are missing."
    if builder.has_shared_graph and facts.graph_share:
        yield "One CUDA graph holds several engines, and each is given the whole graph's latency."
    if isinstance(run, EngineRun) and run.has_several_sequences:
        yield "Its kernels vary between inferences, as they can with the shape. The most common sequence is shown."
