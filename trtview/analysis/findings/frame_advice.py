"""Findings about a program's frames, which come before those about any one engine."""

from __future__ import annotations

from trtview.analysis.findings.rule import Finding, Scope
from trtview.analysis.findings.spike_advice import Slowdown, advice_on
from trtview.analysis.timing.frame_times import FrameTimes, StageTimes
from trtview.model.frames import BETWEEN, ENGINE, RANGE
from trtview.wording.quantities import duration_text

_MOSTLY = 0.5
_IDLE_GPU_SHARE = 0.3


def frame_findings(times: FrameTimes) -> list[Finding]:
    if times.ms is None or not times.ms.median:
        return []
    slowdowns = [Slowdown(spike.ms, spike.why, f", most of it in {spike.stage.name}") for spike in times.spikes]
    found = [
        _outside_the_engines(times, times.ms.median),
        advice_on(slowdowns, times.ms.median, "frame-spikes"),
        _gpu_waits(times, times.ms.median),
    ]
    return [finding for finding in found if finding]


def _outside_the_engines(times: FrameTimes, frame_ms: float) -> Finding | None:
    others = [each for each in times.stages if each.stage.kind != ENGINE]
    share = sum(each.share for each in others)
    if share < _MOSTLY:
        return None
    largest = max(others, key=lambda each: each.share)
    title, advice = _change_for(largest)
    return Finding(
        id="frame-outside-engines",
        title=title,
        message=(
            f"{share:.0%} of a frame is outside the engines, and {largest.share:.0%} of it is {largest.stage.name}. "
            f"Engines that took no time at all would leave {duration_text(share * frame_ms)} of "
            f"{duration_text(frame_ms)}."
        ),
        advice=advice,
        scope=Scope.STEADY,
        cost_ms=largest.share * frame_ms,
    )


def _change_for(largest: StageTimes) -> tuple[str, str]:
    if largest.stage.kind == RANGE:
        return (
            f"Speed up {largest.stage.name} before any engine",
            "Move it to the GPU, or run it for the next frame on another thread while the engines run.",
        )
    if largest.stage.name == BETWEEN:
        return (
            "Find what the program does between its stages",
            "Put NVTX ranges around that code, and each becomes a stage. py-spy or perf can also say.",
        )
    return "Copy less in each frame", "Pin the host buffers, and keep what one engine gives the next on the GPU."


def _gpu_waits(times: FrameTimes, frame_ms: float) -> Finding | None:
    if not times.gpu_share or times.gpu_share > _IDLE_GPU_SHARE or not times.per_s:
        return None
    period_ms = 1000 / times.per_s
    message = f"The GPU works {times.gpu_share:.0%} of the time."
    advice = "Run stages side by side, or several frames at once, before you speed up an engine."
    if frame_ms < _MOSTLY * period_ms:
        message += f" A frame takes {duration_text(frame_ms)}, and one starts every {duration_text(period_ms)}."
        advice = "If a camera or the requests set that pace, a faster engine gives lower latency but no more frames."
    return Finding(id="frame-gpu-waits", title="The GPU mostly waits for the program", message=message, advice=advice)
