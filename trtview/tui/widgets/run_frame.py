"""A run's first answers: how fast it is, where the time goes, what to change, and how it was timed."""

from __future__ import annotations

import re

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.kinds import Kind
from trtview.analysis.timing.phases import phase_name
from trtview.model.run import Run
from trtview.model.samples import headline_metric
from trtview.report import phrases
from trtview.report.hues import hue_of
from trtview.report.lines import Line, Span, line_width, spread_apart, wrap
from trtview.report.sections.answer import speed_text
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.plots.bars import Part, labelled_bar
from trtview.tui.units import SharedUnit, unit_of
from trtview.tui.widgets.slow_runs import idle_text, severe_spikes_text, sizes_text

_LEAST_HOST_SHARE = 0.02
CHANGE_TITLE = "Change first "
_MORE_FINDINGS = " press 4 "
_LATENCY_TITLES = {
    "wall_ms": "End to end",
    "latency_ms": "Latency",
    "compute_ms": "GPU compute",
    "enqueue_ms": "Enqueue",
}
_TITLE_WIDTH = len(CHANGE_TITLE)
_KIND_NAME = re.compile(rf"\b({'|'.join(kind.value for kind in Kind)})\b")
_COMPUTE_FROM_WIDTH = 76
_ENQUEUE_FROM_WIDTH = 110
_SLOW_RUNS_FROM_WIDTH = 70  # a narrower window would give too many rows to them


def answer_lines(live: LiveAnalysis, width: int) -> list[Line]:
    """Returns the report's three opening lines, and what makes some runs far slower, where anything does."""
    return [
        _speed_line(live.analysis, width),
        *_where_lines(live.answers.where, width),
        *_change_lines(live, width),
        *_slow_run_lines(live.analysis, width),
    ]


def _slow_run_lines(analysis: RunAnalysis, width: int) -> list[Line]:
    if width < _SLOW_RUNS_FROM_WIDTH:
        return []
    lines = []
    if analysis.idle and analysis.idle[0].is_penalised:
        lines += _with_its_key("After idle", idle_text(analysis.idle[0]), " press 3 ", width)
    if sizes := sizes_text(analysis):
        lines += _with_its_key("Input sizes", sizes, " press 3 ", width)
    if spikes := severe_spikes_text(analysis):
        lines += _with_its_key("Slow runs", spikes, " press 2 ", width)
    return lines


def _with_its_key(title: str, text: str, hint: str, width: int) -> list[Line]:
    """Returns a titled text. The key of the view that says more follows where there is room."""
    *lines, last = wrap(text, width, lead=(title.ljust(_TITLE_WIDTH), "title"))
    if line_width(last) + len(hint) <= width:
        last = spread_apart(last, [(hint, "dim")], width)
    return [*lines, last]


def _where_lines(where: str, width: int) -> list[Line]:
    """Gives each kind the colour of its bars, so that the lines are their legend too."""
    lines = wrap(where, width, lead=("Time goes to ", "title"))
    return [[lead, *map(_in_its_hue, _KIND_NAME.split(text))] for lead, (text, _) in lines]


def _in_its_hue(text: str) -> Span:
    if _KIND_NAME.fullmatch(text):
        return text, hue_of(text)
    return text, ""


def _change_lines(live: LiveAnalysis, width: int) -> list[Line]:
    """Returns the first change on one line, in full or in brief, or else on two."""
    answers = live.answers
    room = width - _TITLE_WIDTH
    change = answers.change
    if len(change) > room:
        change = answers.brief_change + answers.brief_gain
    if len(change) > room:
        return _wrapped_change(answers.change, change, width)
    hint: Line = []
    if live.findings and len(change + _MORE_FINDINGS) <= room:
        hint = [(_MORE_FINDINGS, "dim")]
    return [spread_apart([(CHANGE_TITLE, "title"), (change, "bold")], hint, width)]


def _wrapped_change(whole: str, brief: str, width: int) -> list[Line]:
    lines = wrap(whole, width, "bold", lead=(CHANGE_TITLE, "title"))
    if len(lines) > 2:
        return wrap(brief, width, "bold", lead=(CHANGE_TITLE, "title"))
    return lines


def latency_title(metric: str) -> str:
    return _LATENCY_TITLES[metric]


def _usual_ms(run: Run) -> float | None:
    stats = run.latency(_headline_metric(run))
    if not stats:
        return None
    if stats.median is None:
        return stats.mean
    return stats.median


def usual_latency_text(run: Run) -> str:
    """Returns the run's headline time, or nothing where it has none."""
    ms = _usual_ms(run)
    if ms is None:
        return ""
    if run.approximate:
        return f"~{unit_of(ms).text(ms)}"
    return unit_of(ms).text(ms)


def _speed_line(analysis: RunAnalysis, width: int) -> Line:
    """Returns the headline time and a bar of its parts, all in that time's unit."""
    run = analysis.run
    metric = _headline_metric(run)
    stats = run.latency(metric)
    usual_ms = _usual_ms(run)
    if not stats or usual_ms is None:
        return _speed_without_latency(analysis, width)
    unit = unit_of(usual_ms)
    line: Line = [(latency_title(metric).ljust(_TITLE_WIDTH), "title"), (usual_latency_text(run), "bold")]
    if stats.median is None:
        line.append((" mean", "dim"))
    line += _figure("p99", stats.p99, unit)
    is_compute_split = run.seen.gpu_time and bool(analysis.accounting.gaps_ms)  # so the bar has no figure for it
    if width >= _COMPUTE_FROM_WIDTH and is_compute_split and metric != "compute_ms":
        line += _figure("compute", run.median_ms("compute_ms"), unit)
    if width >= _ENQUEUE_FROM_WIDTH and run.seen.gpu_time:
        line += _figure("enqueue", run.median_ms("enqueue_ms"), unit)
    parts = _inference_parts(analysis, unit)
    return [*line, ("  ", ""), *labelled_bar(parts, width - line_width(line) - 3)]


def _headline_metric(run: Run) -> str:
    if not run.seen.gpu_time:
        return headline_metric(run.samples)
    return next((metric for metric in ("wall_ms", "latency_ms") if run.latency(metric)), "compute_ms")


def _speed_without_latency(analysis: RunAnalysis, width: int) -> Line:
    run = analysis.run
    title = ("Speed".ljust(_TITLE_WIDTH), "title")
    if run.measured_by_trtview and not run.is_outside_tensorrt:
        return [title, ("waiting for warm runs", "")]
    line: Line = [title, (speed_text(analysis), "")]
    if not run.measured_by_trtview and width >= 100:
        line.append((" (add --exportTimes)", "dim"))
    return line


def _figure(name: str, ms: float | None, unit: SharedUnit) -> Line:
    if ms is None:
        return []
    return [(f"  {name} ", "dim"), (unit.number(ms), "")]


def _part(ms: float | None, unit: SharedUnit, name: str, style: str, is_waiting: bool = False, word: str = "") -> Part:
    """Returns a part of the bar. `word` stands for a longer name where there is little room."""
    labels = (f"{name} {unit.number(ms or 0)}", name, word or name)
    return Part(ms or 0, labels, style, is_waiting)


def _call_parts(analysis: RunAnalysis, unit: SharedUnit) -> list[Part]:
    """Splits an inference by the host's calls, for a run in which the GPU's times were not seen."""
    warm = analysis.warm
    return [
        _part(warm.get("h2d_call_ms"), unit, phase_name("h2d_call_ms"), "yellow", word="H2D"),
        _part(warm.get("enqueue_ms"), unit, phase_name("enqueue_ms"), "purple"),
        _part(warm.get("d2h_call_ms"), unit, phase_name("d2h_call_ms"), "yellow", word="D2H"),
        _part(warm.get("wait_ms"), unit, phase_name("wait_ms"), "blue"),
        _part(warm.get("between_ms"), unit, phase_name("between_ms"), "dim", is_waiting=True, word="between"),
    ]


def _inference_parts(analysis: RunAnalysis, unit: SharedUnit) -> list[Part]:
    """Splits an inference by the GPU's work, and gives the rest of its wall time to the host."""
    run = analysis.run
    if not run.seen.gpu_time:
        return _call_parts(analysis, unit)
    parts = [
        _part(run.median_ms("h2d_ms"), unit, "copy in", "yellow", word="in"),
        *_compute_parts(analysis, unit),
        _part(run.median_ms("d2h_ms"), unit, "copy out", "yellow", word="out"),
    ]
    wall_ms = run.median_ms("wall_ms") or 0
    host_ms = wall_ms - sum(part.size for part in parts)
    if host_ms > _LEAST_HOST_SHARE * wall_ms:
        parts.append(_part(host_ms, unit, "host", "dim", is_waiting=True))
    return parts


def _compute_parts(analysis: RunAnalysis, unit: SharedUnit) -> list[Part]:
    accounting = analysis.accounting
    if accounting.kernels_ms is None or not accounting.gaps_ms:
        return [_part(analysis.run.median_ms("compute_ms"), unit, "compute", "blue")]
    return [
        _part(accounting.kernels_ms, unit, "kernels", "blue"),
        _part(accounting.copies_ms, unit, "copies", "yellow"),
        _part(accounting.gaps_ms, unit, "gaps", "red", is_waiting=True),
    ]


def method_line(run: Run) -> Line:
    """Returns the status line of a view that has none of its own."""
    notes = [phrases.method_text(run), phrases.shapes_text(run.environment.shapes)]
    return [(" " + "; ".join(note for note in notes if note), "dim")]
