"""The report on a profile: a page for each run, made of every section."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.tree import tree_bases
from trtview.analysis.timing.frame_times import FrameTimes
from trtview.analysis.timing.spikes import Spikes
from trtview.discovery import declared_in
from trtview.model.errors import UsageError
from trtview.model.profile import Profile
from trtview.model.run import Run
from trtview.model.studies import CapacitySearch, Study, TuningStudy
from trtview.report import frames
from trtview.report.document import (
    SCHEMA,
    Aside,
    Block,
    Document,
    Folded,
    Json,
    OnlyOnTheWeb,
    Part,
    Records,
    Row,
    Section,
    Topic,
)
from trtview.report.layer_records import chosen_records, csv_keys
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import NO_LAYERS
from trtview.report.program_overview import overview
from trtview.report.studies.kinds import KEYS, kind_of
from trtview.report.summary.run import run_summary
from trtview.report.summary.several_runs import program_summary, runs_summary
from trtview.report.summary.study import study_summary

if TYPE_CHECKING:
    from trtview.analysis.compare.gate import GateResult


def _sections() -> list[Section]:
    return sorted(declared_in("trtview.report.sections", "SECTION"), key=lambda section: section.place)


def run_json(run: Run) -> Json:
    return _json_of(RunAnalysis(run))


def _json_of(analysis: RunAnalysis) -> Json:
    data: Json = {}
    for section in _sections():
        data.update(section.data(analysis))
    return data


class RunReport(Document):
    """A profile's program and its studies, and then each run that is part of no study."""

    def __init__(self, profile: Profile, options: TreeOptions, gate: GateResult | None = None) -> None:
        self._gate = gate
        self.runs = profile.runs
        self.studies = profile.studies
        self.searches = profile.studies_of(CapacitySearch)
        self.plain_runs = profile.plain_runs
        self._program = profile.program
        self._analysis_of = cache(RunAnalysis)
        self._frames = [FrameTimes(found, profile.runs, self._spikes_of) for found in profile.frames]
        self._options = options
        self._data: Json | None = None

    def _spikes_of(self, run: Run) -> Spikes:
        return self._analysis_of(run).spikes

    def pages(self) -> list[list[Block]]:
        pages = []
        if self._program:
            of_frames = []
            for times in self._frames:
                of_frames += frames.blocks(times, names_its_process=len(self._frames) > 1)
            pages.append(overview(self._program, self.runs, of_frames))
        for study in self.studies:
            blocks = kind_of(study).study(study).page()
            pages.append([*blocks, OnlyOnTheWeb(partial(self._shown_run, study))])
        for analysis in self._analyses():
            pages.append(self._page(analysis))
        if self._gate:
            title, *rest = pages[0]
            pages[0] = [title, Aside(self._gate.message), *rest]
        return pages

    def summary(self, topics: Collection[Topic]) -> list[Part]:
        summaries = [study_summary(kind_of(study).study(study)) for study in self.studies]
        analyses = self._analyses()
        if self._program:
            summaries.append(program_summary(self._program, self._frames, analyses, self._options, topics))
        elif len(analyses) == 1:
            summaries.append(run_summary(analyses[0], self._options, topics))
        elif analyses:
            summaries.append(runs_summary(analyses, self._options))
        parts: list[Part] = []
        for summary in summaries:
            if parts:
                parts.append(Row([]))
            parts += summary
        if self._gate:
            parts.insert(1, Aside(self._gate.message))  # under the title
        return parts

    def _page(self, analysis: RunAnalysis) -> list[Block]:
        blocks = []
        for section in _sections():
            blocks += section.blocks(analysis, self._options)
        return blocks

    def _shown_run(self, study: Study) -> Sequence[Block | Folded]:
        page = self._page(self._analysis_of(study.shown_run)) if study.shown_run else []
        if isinstance(study, TuningStudy):
            from trtview.report.figures.variants import with_variants  # a tuning's classes slow the start

            return with_variants(study, page, self._options)
        return page

    def data(self) -> Json:
        if self._data is None:
            runs = [_json_of(self._analysis_of(run)) for run in self.runs]
            data: Json = {"schema": SCHEMA, "runs": runs, **dict.fromkeys(KEYS)}
            for study in reversed(self.studies):  # so that the first of each kind is kept
                data[study.KEY] = kind_of(study).data(study)
            data["frames"] = frames.data(self._frames[0]) if self._frames else None
            data["other_frames"] = list(map(frames.data, self._frames[1:]))
            data["gate"] = self._gate._asdict() if self._gate else None
            self._data = data
        return self._data

    def records(self) -> Records:
        if len(self.studies) == 1 and not self.plain_runs:
            return kind_of(self.studies[0]).records(self.studies[0])
        if not any(run.layers for run in self.runs):
            reason = self.runs[0].trace_problem if self.runs[0].is_captured else NO_LAYERS
            raise UsageError(f"{self.runs[0].name} gives no CSV. {reason}")
        rows = []
        for analysis in self._analyses():
            for record in chosen_records(analysis, self._options):
                op_names = [op["name"] for op in record["ops"]]
                rows.append({**record, "ops": op_names, "run": analysis.run.name})
        return Records([*csv_keys(), "run"], rows)

    def _analyses(self) -> list[RunAnalysis]:
        basis = self._options.basis
        for run in self.plain_runs:
            if basis and not run.is_outside_tensorrt and basis not in tree_bases(run):
                raise UsageError(f"--basis {basis}: {run.name} has no such times.")
        return [self._analysis_of(run) for run in self.plain_runs]
