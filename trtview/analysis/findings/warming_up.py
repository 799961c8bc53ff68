"""Findings about what is slow because it is cold: the start, the first inference, and one after idle time."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from trtview.analysis.findings.rule import Finding, Outside, Scope
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.phases import phase_name, phase_that_grew, total_of
from trtview.analysis.timing.wake_cause import WakeCause, busy_readings
from trtview.wording.quantities import counted, duration_text, gap_text, ratio_text

_SLOW_FIRST_RUN_RATIO = 2  # to a warm inference
_LEAST_FIRST_RUN_EXTRA_MS = 0.1
_SLOW_CONTEXT_MS = 1000
_KEEP_WARM_TITLE = "Keep the GPU warm between requests"
_RUNTIME_CACHE_TITLE = "Keep TensorRT-RTX's runtime cache"
_RUNTIME_CACHE_ADVICE = (
    "Save the cache once the context exists, and load it before the next start (`--try runtime-cache`)."
)
_RUNTIME_CACHE_CODE = """\
config = engine.create_runtime_config()
cache = config.create_runtime_cache()
cache.deserialize(saved)  # saved = bytes(cache.serialize()), from an earlier start
config.set_runtime_cache(cache)
context = engine.create_execution_context(config)"""


class _Remedy(NamedTuple):
    """What to do about a slow wake-up."""

    title: str
    advice: str


def _with_measured_gain(analysis: RunAnalysis, finding: Finding) -> Finding:
    """Adds what the finding's cure saved, if a trial measured it faster."""
    tried = analysis.trials.get(finding.cure)
    if not tried or tried.saved_ms is None:
        return finding
    return replace(finding, saved_ms={Outside.WAIT: tried.saved_ms}, is_measured=True)


def _cure_alone(
    analysis: RunAnalysis, *, cure: str, id: str, title: str, advice: str, code: str = ""
) -> Finding | None:
    """Returns a finding for a cure that helped, though no spike was found for it to cure."""
    tried = analysis.trials.get(cure)
    if not tried or tried.saved_ms is None:
        return None
    finding = Finding(
        id=id,
        title=title,
        message=(
            f"With {tried.trial.after}, {tried.trial.measured} measured {duration_text(tried.after_ms)} against "
            f"{duration_text(tried.before_ms)}."
        ),
        advice=advice,
        code=code,
        scope=Scope.TAIL,
        cost_ms=tried.saved_ms,
        cure=cure,
    )
    return _with_measured_gain(analysis, finding)


def first_run(analysis: RunAnalysis) -> Finding | None:
    if spike := _first_run_spike(analysis):
        return _with_measured_gain(analysis, spike)
    return _cure_alone(
        analysis,
        cure="eager",
        id="eager-loading",
        title="Load CUDA's modules eagerly",
        advice="Set CUDA_MODULE_LOADING=EAGER, at the cost of a longer load.",
    )


def _first_run_spike(analysis: RunAnalysis) -> Finding | None:
    startup = analysis.startup
    warm_ms = total_of(analysis.warm)
    if not startup or not warm_ms:
        return None
    first_ms = total_of(startup.first_run)
    if first_ms < max(_SLOW_FIRST_RUN_RATIO * warm_ms, warm_ms + _LEAST_FIRST_RUN_EXTRA_MS):
        return None
    where = ""
    if phase := phase_that_grew(startup.first_run, analysis.warm):
        where = f", mostly in {phase_name(phase)}"
    warm_up_count = max(startup.runs_to_settle or 1, 1)
    advice = f"Run {counted(warm_up_count, 'warm-up inference')} for each shape before serving."
    eager = analysis.trials.get("eager")
    if eager and eager.verdict == "faster":
        advice += (
            f" CUDA_MODULE_LOADING=EAGER brought it to {duration_text(eager.after_ms)}, at the cost of a longer load."
        )
    return Finding(
        id="first-run-spike",
        title="Warm up before serving",
        message=(
            f"The first inference took {duration_text(first_ms)}, {ratio_text(first_ms / warm_ms)} times the warm "
            f"median{where}."
        ),
        advice=advice,
        scope=Scope.TAIL,
        cost_ms=first_ms - warm_ms,
        cure="eager",
    )


def after_idle(analysis: RunAnalysis) -> Finding | None:
    if wake_up := _slow_wake_up(analysis):
        return _with_measured_gain(analysis, wake_up)
    return _cure_alone(
        analysis,
        cure="keep-warm",
        id="keep-warm",
        title=_KEEP_WARM_TITLE,
        advice="Run a keep-warm inference during idle time.",
    )


def _slow_wake_up(analysis: RunAnalysis) -> Finding | None:
    curve = next(iter(analysis.idle), None)
    if not curve or not curve.is_penalised:
        return None
    worst = curve.worst
    warm_ms = total_of(curve.warm)
    remedy = _wake_up_remedy(analysis, curve.cause)
    message = (
        f"After {gap_text(worst.gap_s)} idle an inference took {duration_text(warm_ms + worst.penalty_ms)}, against "
        f"{duration_text(warm_ms)} warm ({counted(worst.samples, 'sample')})."
    )
    advice = remedy.advice
    if curve.onset_s:
        message += f" It sets in by {gap_text(curve.onset_s)}."
    elif not analysis.run.seen.traffic:
        advice += " --idle-sweep finds the gap at which it sets in."
    return Finding(
        id="idle-wakeup",
        title=remedy.title,
        message=f"{message} {curve.cause_sentence}",
        advice=advice,
        scope=Scope.TAIL,
        cost_ms=worst.penalty_ms,
        cure="keep-warm",
    )


def _wake_up_remedy(analysis: RunAnalysis, cause: WakeCause) -> _Remedy:
    run = analysis.run
    tried = analysis.trials.get("keep-warm")
    if tried and tried.verdict == "faster":
        measured = f"it measured {duration_text(tried.after_ms)} against {duration_text(tried.before_ms)}"
        return _Remedy(_KEEP_WARM_TITLE, f"Run a keep-warm inference during idle time: {measured}.")
    if cause is WakeCause.CLOCKS_FELL:
        if run.environment.device.is_integrated:
            command = "sudo jetson_clocks"
        else:
            mhz = busy_readings(run).get("sm_mhz", 0)
            command = f"sudo nvidia-smi -lgc {mhz:.0f},{mhz:.0f}"
        return _Remedy("Keep the clocks up between requests", f"Lock the clocks: `{command}`.")
    if analysis.was_no_help("keep-warm"):
        return _Remedy("Allow for the wake-up after idle time", "Leave room for it in the latency budget.")
    how = "--try keep-warm"
    if run.program:
        how = "`trtview model.engine --try keep-warm` measures it"
    return _Remedy(_KEEP_WARM_TITLE, f"Try a keep-warm inference during idle time ({how}).")


def runtime_cache(analysis: RunAnalysis) -> Finding | None:
    if "runtime-cache" not in analysis.trials:
        return _slow_context(analysis)
    return _cure_alone(
        analysis,
        cure="runtime-cache",
        id="runtime-cache",
        title=_RUNTIME_CACHE_TITLE,
        advice=_RUNTIME_CACHE_ADVICE,
        code=_RUNTIME_CACHE_CODE,
    )


def _slow_context(analysis: RunAnalysis) -> Finding | None:
    """Finds a context that TensorRT-RTX is slow to create, as it compiles the kernels then."""
    startup = analysis.startup
    version = analysis.run.environment.tensorrt or ""
    if not startup or not version.startswith("RTX"):
        return None
    context = startup.phases_ms.get("context")
    if not context or not context.median:
        return None
    if startup.uncached_context_ms:  # the later starts had a cache
        uncached_ms = startup.uncached_context_ms
        cost_ms = uncached_ms - context.median
        ending = f"and {duration_text(context.median)} with one"
    else:
        uncached_ms = context.median
        cost_ms = uncached_ms
        ending = "as it compiles the kernels"
    if cost_ms <= _SLOW_CONTEXT_MS:
        return None
    return Finding(
        id="runtime-cache",
        title=_RUNTIME_CACHE_TITLE,
        message=f"Creating the context took {duration_text(uncached_ms)} with no cache, {ending}.",
        advice=_RUNTIME_CACHE_ADVICE,
        code=_RUNTIME_CACHE_CODE,
        scope=Scope.TAIL,
        cost_ms=cost_ms,
        cure="runtime-cache",
    )


RULES = (first_run, after_idle, runtime_cache)
