"""The report on a profile: a page for each run, made of every section."""

from __future__ import annotations

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.tree import tree_bases
from trtview.discovery import declared_in
from trtview.model.errors import InputError
from trtview.model.run import Profile, Run
from trtview.report.document import SCHEMA, Block, Document, Json, Records, Section
from trtview.report.layer_records import chosen_records
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import NO_LAYERS
from trtview.report.program_overview import overview
from trtview.report.studies import capacity

_COLUMNS = ("name", "mean_ms", "median_ms", "percent", "kernel_ms", "p99_ms", "type", "precision", "tactic", "region")


def _sections() -> list[Section]:
    return sorted(declared_in("trtview.report.sections", "SECTION"), key=lambda section: section.place)


def run_json(run: Run) -> Json:
    analysis = RunAnalysis(run)
    return {key: value for section in _sections() for key, value in section.data(analysis).items()}


class RunReport(Document):
    def __init__(self, profile: Profile, options: TreeOptions) -> None:
        self.runs, self._options = profile.runs, options
        self._data: Json = {}
        self._sweeps = [run for run in self.runs if run.sweep]

    def pages(self) -> list[list[Block]]:
        first = [overview(self.runs)] if self.runs[0].application else []
        first += [capacity.study(run).page() for run in self._sweeps]
        return first + [
            [block for section in _sections() for block in section.blocks(analysis, self._options)]
            for analysis in self._analyses()
        ]

    def data(self) -> Json:
        self._data = self._data or {
            "schema": SCHEMA,
            "runs": [run_json(run) for run in self.runs],
            "capacity": capacity.data(self._sweeps[0]) if self._sweeps else None,
        }
        return self._data

    def records(self) -> Records:
        if len(self._sweeps) == len(self.runs) == 1:
            return capacity.records(self.runs[0])
        if not any(run.layers for run in self.runs):
            raise InputError(f"{self.runs[0].name} gives no CSV. {NO_LAYERS}")
        rows = [
            {**record, "ops": [op["name"] for op in record["ops"]], "run": analysis.run.name}
            for analysis in self._analyses()
            for record in chosen_records(analysis, self._options)
        ]
        return Records([*_COLUMNS, "ops", "run"], rows)

    def _analyses(self) -> list[RunAnalysis]:
        runs = [run for run in self.runs if not run.sweep]
        for run in runs:
            if self._options.basis and not run.is_outside_tensorrt and self._options.basis not in tree_bases(run):
                raise InputError(f"--basis {self._options.basis}: {run.name} has no such times.")
        return [RunAnalysis(run) for run in runs]
