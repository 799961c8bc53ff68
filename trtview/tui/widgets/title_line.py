"""The line at the top of a run's screen: its name, its device, its state and its speed."""

from __future__ import annotations

import math
from typing import NamedTuple

from trtview.model.run import Run
from trtview.model.samples import throttle_names
from trtview.model.stats import median
from trtview.report import phrases
from trtview.report.lines import Line, Span, line_width, shorten, spread_apart
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.widgets.run_frame import usual_latency_text
from trtview.wording.quantities import bytes_text, number_text

_NARROWEST_NAME = 14
_BYTES_PER_MIB = 1 << 20


class _Fact(NamedTuple):
    """Something about the device. The lowest ranks stay on a narrow screen."""

    text: str
    rank: int
    style: str = ""


_READINGS = {
    "busy_percent": _Fact("{:.0f}% busy", rank=2),
    "sm_mhz": _Fact("{:.0f} MHz", rank=4),
    "power_w": _Fact("{:.0f} W", rank=3),
    "temperature_c": _Fact("{:.0f} C", rank=6),
}


def title_line(live: LiveAnalysis, badge: Line, width: int) -> Line:
    run = live.analysis.run
    right = [*badge, _rate(run, width)]
    if latency := usual_latency_text(run):
        right.insert(-1, (f" {latency} ", "bold"))
    room = width - line_width(right) - 2
    name_width = min(len(run.name), max(_NARROWEST_NAME, width // 4))
    facts = [*_platform_facts(run), *_telemetry_facts(run, live.is_growing), _memory_fact(run)]
    shown = _facts_that_fit(facts, room - name_width)
    name = shorten(run.name, room - line_width(shown))
    return spread_apart([(f" {name}", "bold"), *shown], right, width)


def _rate(run: Run, width: int) -> Span:
    rate = run.inferences_per_s
    if not rate:
        return " ", "bold"
    batch = run.batch if len(run.shape_sets) < 2 else None
    if batch and (batch > 1 or width >= 100):
        return f" {number_text(rate * batch)} samples/s ", "bold"
    return f" {number_text(rate)}/s ", "bold"


def _facts_that_fit(facts: list[_Fact], room: int) -> Line:
    kept = [fact for fact in facts if fact.text]
    while kept and sum(len(fact.text) + 2 for fact in kept) > room:
        kept.remove(max(reversed(kept), key=lambda fact: fact.rank))
    return [(f"  {fact.text}", fact.style) for fact in kept]


def _platform_facts(run: Run) -> list[_Fact]:
    gpu = phrases.gpu_text(run).removeprefix("GeForce ")
    return [_Fact(phrases.runtime_text(run), rank=5, style="dim"), _Fact(gpu, rank=1)]


def _telemetry_facts(run: Run, is_growing: bool) -> list[_Fact]:
    if not len(run.telemetry):
        return []
    # A finished run shows its medians, as its last reading can come after its last inference.
    readings = run.telemetry[-1:] if is_growing else run.telemetry
    facts = []
    for field, fact in _READINGS.items():
        value = median(readings[field])
        if value is not None:
            facts.append(fact._replace(text=fact.text.format(value)))
    latest = run.telemetry[-1]
    if throttles := throttle_names(latest["throttle_bits"]):
        facts.append(_Fact(throttles[0], rank=0, style="bad"))
    if latest["other_processes"] > 0:
        facts.append(_Fact("GPU shared", rank=0, style="bad"))
    return facts


def _memory_fact(run: Run) -> _Fact:
    """Returns the device's memory in use, or else what the engine takes."""
    if len(run.telemetry):
        used_mib = float(run.telemetry[-1]["memory_mib"])
        if math.isfinite(used_mib):
            return _Fact(f"{bytes_text(used_mib * _BYTES_PER_MIB)} used", rank=3)
    engine_bytes = sum((run.environment.memory_bytes or {}).values())
    text = f"engine {bytes_text(engine_bytes)}" if engine_bytes else ""
    return _Fact(text, rank=4)
