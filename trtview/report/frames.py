"""A process's frames, for the report and the screen."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import cycle

from trtview.analysis.findings.frame_advice import frame_findings
from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.timing.frame_times import FrameSpike, FrameTimes
from trtview.analysis.timing.spike_explainer import Spike
from trtview.analysis.timing.spikes import Spikes
from trtview.model.frames import BETWEEN, ENGINE, RANGE, Stage
from trtview.report.cell_values import ms_text, stats_json
from trtview.report.document import INDENT, Bar, Block, Cell, Heading, Json, Name, OnlyOnTheWeb, Paragraph, Table
from trtview.report.figures.over_time import figure_of_timeline
from trtview.report.sections.findings import advice_of, finding_json
from trtview.report.sections.spikes import cause_json, moment_text
from trtview.report.timeline import Story, Timeline
from trtview.wording.quantities import counted, duration_text, number_text

_MOST_LISTED = 5
_ENGINE_HUES = ("blue", "purple", "sky")
_RANGE_HUES = ("green", "teal", "orange", "pink")


class FrameTimeline(Timeline):
    """The frames, drawn as a run's inferences are."""

    def __init__(self, times: FrameTimes) -> None:
        analysis = RunAnalysis(times.as_run)
        self._spikes = {spike.row: spike for spike in times.spikes}
        listed = [Spike(spike.row, spike.row, spike.at_s, spike.ms, None, spike.why) for spike in times.spikes]
        analysis.spikes = Spikes(listed, len(listed), period_s=None)
        super().__init__(analysis)

    def story(self, position: int) -> Story:
        what = f"frame: {duration_text(float(self.ms[position]))}"
        spike = self._spikes.get(int(self.rows[position]))
        return Story(what, spike_sentence(spike) if spike else "")


def stage_hues(stages: Sequence[Stage]) -> list[str]:
    hues_by_kind = {ENGINE: cycle(_ENGINE_HUES), RANGE: cycle(_RANGE_HUES)}
    hues = []
    for stage in stages:
        if stage.kind in hues_by_kind:
            hues.append(next(hues_by_kind[stage.kind]))
        else:
            hues.append("dim" if stage.name == BETWEEN else "yellow")
    return hues


def headline(times: FrameTimes) -> str:
    parts = []
    if times.per_s:
        parts.append(f"{number_text(times.per_s)} a second")
    if times.ms:
        parts.append(f"median {duration_text(times.ms.median)}, p99 {duration_text(times.ms.p99)}")
    if times.gpu_share:
        parts.append(f"GPU {times.gpu_share:.0%}")
    return ", ".join(parts)


def spike_sentence(spike: FrameSpike) -> str:
    took = f"{spike.stage.name} took {duration_text(spike.stage_ms)}, and usually {duration_text(spike.usual_stage_ms)}"
    return f"{took}; {spike.why.text}"


def blocks(times: FrameTimes, names_its_process: bool) -> list[Block]:
    frames = times.frames
    title = f"Frames of process {frames.pid}" if names_its_process else "Frames"
    how = f'each range named "{frames.cut_by}"' if frames.cut_by else "each turn through the stages in their order"
    return [
        Heading(title, headline(times)),
        stages_table(times),
        Paragraph(f"A frame is {how}. These figures are from {counted(frames.count, 'frame')}.", "dim", INDENT),
        OnlyOnTheWeb(partial(_timeline, times)),
        *spike_blocks(times),
        *advice_blocks(times),
    ]


def stages_table(times: FrameTimes) -> Table:
    rows: list[list[Cell]] = []
    start = 0.0
    for stage, ms, share in times.stages:
        bar = Bar(share, start, beside_width=60, most_width=40)
        rows.append([Name(stage.name, beside_width=40), ms_text(ms.median), ms_text(ms.p99), f"{share:.0%}", bar])
        start += share
    return Table(["ms", "median", "p99", "share", ""], rows, left_columns=(0, 4))


def _timeline(times: FrameTimes) -> list[Block]:
    return figure_of_timeline(
        FrameTimeline(times), "Timeline of frames", "frame ms", counted(len(times.spikes), "spike")
    )


def spike_blocks(times: FrameTimes, most: int = _MOST_LISTED) -> list[Block]:
    if not times.spikes:
        return []
    shown: list[Block] = [Heading("Slow frames", counted(len(times.spikes), "spike"))]
    for spike in sorted(sorted(times.spikes, key=lambda spike: -spike.ms)[:most]):
        lead = f"  {moment_text(times.frames.origin, spike.at_s)}  {duration_text(spike.ms)}  "
        shown.append(Paragraph(spike_sentence(spike), lead=INDENT._replace(text=lead)))
    return shown


def advice_blocks(times: FrameTimes) -> list[Block]:
    findings = frame_findings(times)
    if not findings:
        return []
    return [Heading("Findings about the frame"), *(advice_of(times.as_run, finding) for finding in findings)]


def data(times: FrameTimes) -> Json:
    frames = times.frames
    return {
        "pid": frames.pid,
        "range": frames.cut_by,
        "count": frames.count,
        "per_s": times.per_s,
        "ms": stats_json(times.ms),
        "gpu_share": times.gpu_share,
        "stages": [
            {"name": stage.name, "kind": stage.kind, "ms": stats_json(ms), "share": share}
            for stage, ms, share in times.stages
        ],
        "spikes": [
            {
                "at_s": spike.at_s,
                "ms": spike.ms,
                "stage": spike.stage.name,
                "stage_ms": spike.stage_ms,
                **cause_json(frames.origin, spike.at_s, spike.why),
            }
            for spike in times.spikes
        ],
        "findings": [finding_json(finding, layers=[]) for finding in frame_findings(times)],
    }
