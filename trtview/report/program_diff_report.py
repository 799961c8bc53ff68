"""The report on two whole programs."""

from __future__ import annotations

from collections.abc import Collection

from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.explanation import Explanation
from trtview.analysis.compare.gate import GateResult
from trtview.analysis.compare.programs import ProgramComparison, StageChange
from trtview.report.diff_phrases import (
    change_cells,
    gate_blocks,
    is_too_noisy,
    reason_blocks,
    signed_text,
    verdict_sentence,
)
from trtview.report.diff_report import DiffReport, diff_json, judgement_json
from trtview.report.document import (
    SCHEMA,
    AskedFor,
    Block,
    Cell,
    Document,
    Heading,
    Json,
    Name,
    Paragraph,
    Part,
    Records,
    Table,
    Title,
    Topic,
    warnings_of,
)
from trtview.report.summary.fitting import if_room, rows_that_fit
from trtview.report.summary.ranks import Rank
from trtview.wording.quantities import counted

_GRAVEST_FIRST = ("slower", "faster")
_RANKED_STAGES_HEADING = Heading("Stage by stage", "medians, ranked by delta")


class ProgramDiffReport(Document):
    """The frame and the list of engines, and then each pair of engines in full."""

    def __init__(self, programs: ProgramComparison, top: int | None, gate: GateResult | None) -> None:
        self._programs = programs
        self._gate = gate
        self._top = top
        self._engine_reports = [DiffReport(comparison, top) for comparison in programs.engines]

    def pages(self) -> list[list[Block]]:
        programs = self._programs
        blocks = gate_blocks(self._gate)
        blocks.append(Paragraph(self.verdict(), "bold"))
        if programs.frames:
            blocks += warnings_of(programs.frames.obstacles)
            rows = list(map(_stage_row, programs.stages))
            blocks += [Heading("Stage by stage", "medians"), Table(["stage", "A", "B", "delta"], rows)]
        blocks += [self._engines_heading(), self._engines_table()]
        pages = [blocks]
        for comparison, report in zip(programs.engines, self._engine_reports):
            (page,) = report.pages()
            pages.append([Title(f"{comparison.b.name} against {comparison.a.name}"), *page[1:]])
        return pages

    def summary(self, topics: Collection[Topic]) -> list[Part]:
        programs = self._programs
        if programs.is_of_one_engine and not programs.frames:
            return DiffReport(programs.engines[0], self._top, self._gate).summary(topics)
        parts: list[Part] = [*gate_blocks(self._gate), Paragraph(self.verdict(), "bold"), *self._warnings()]
        if programs.frames:
            parts += [_RANKED_STAGES_HEADING, rows_that_fit(self._ranked_stages(), "stage")]
        parts += [self._engines_heading(), rows_that_fit(self._engines_table(), "engine")]
        if self._top is not None:
            return parts + [AskedFor(page) for page in self.pages()[1:]]
        if programs.engines:
            parts += [self._most_changed_heading(), if_room(Rank.ANSWER_DETAILS, *self._why_most_changed())]
            parts += DiffReport(programs.most_changed).layer_parts()
        return parts

    def overview(self) -> list[Block]:
        """Returns what a screen shows under the verdict: all of the summary but its layers."""
        blocks = self._warnings()
        if self._programs.frames:
            blocks += [_RANKED_STAGES_HEADING, self._ranked_stages()]
        blocks += [self._engines_heading(), self._engines_table()]
        return [*blocks, self._most_changed_heading(), *self._why_most_changed()]

    def _warnings(self) -> list[Block]:
        programs = self._programs
        warnings = [text for comparison in programs.engines for text in comparison.warnings]
        if programs.frames:
            warnings = [*programs.frames.obstacles, *warnings]
        return warnings_of(self._with_their_engines(warnings))

    def _ranked_stages(self) -> Table:
        stages = sorted(self._programs.stages, key=lambda change: -abs(change.delta_ms))
        return Table(["stage", "A", "B", "delta"], list(map(_stage_row, stages)))

    def _with_their_engines(self, warnings: list[str]) -> list[str]:
        """Gives each warning once. One that is about a single engine of several names it."""
        engines = self._programs.engines
        texts = []
        for text in dict.fromkeys(warnings):
            names = [comparison.b.name for comparison in engines if text in comparison.warnings]
            is_about_one = len(names) == 1 and len(engines) > 1
            texts.append(f"{names[0]}: {text}" if is_about_one else text)
        return texts

    def _most_changed_heading(self) -> Heading:
        note = "which changed most" if len(self._programs.engines) > 1 else ""
        return Heading(self._programs.most_changed.b.name, note)

    def _why_most_changed(self) -> list[Block]:
        comparison = self._programs.most_changed
        reasons = reason_blocks(Explanation(comparison))
        if comparison is self._leading():
            return reasons  # its verdict is the whole's
        return [Paragraph(verdict_sentence(comparison)), *reasons]

    def _engines_heading(self) -> Heading:
        programs = self._programs
        in_a = len(programs.engines) + len(programs.only_in_a)
        in_b = len(programs.engines) + len(programs.only_in_b)
        return Heading("Engine by engine", f"A has {counted(in_a, 'engine')}, and B has {in_b}")

    def _engines_table(self) -> Table:
        header = ["A", "B", "verdict", "on", "A", "B", "delta"]
        return Table(header, self._engine_rows(), left_columns=(0, 1, 2, 3))

    def data(self) -> Json:
        programs = self._programs
        engines = list(map(diff_json, programs.engines))
        whole: Json = {"schema": SCHEMA, "verdict": self._leading().judgement.verdict if engines else "unknown"}
        whole["summary"] = self.verdict()
        if programs.is_of_one_engine:
            whole = engines[0]  # as for any two engines
        return {
            **whole,
            "frames": _frames_json(programs.frames, programs.stages) if programs.frames else None,
            "engines": engines,
            "only_in_a": [run.name for run in programs.only_in_a],
            "only_in_b": [run.name for run in programs.only_in_b],
            "gate": self._gate._asdict() if self._gate else None,
        }

    def records(self) -> Records:
        columns: list[str] = []
        rows: list[Json] = []
        for comparison, report in zip(self._programs.engines, self._engine_reports):
            records = report.records()
            columns = [*records.columns, "engine"]
            rows += [{**row, "engine": comparison.b.name} for row in records.rows]
        return Records(columns, rows)

    def _leading(self) -> Comparison:
        """Returns the comparison that speaks for the whole: the frame's, or else the gravest of the engines'."""
        programs = self._programs
        if programs.frames and programs.frames.are_traced_alike:
            return programs.frames
        for verdict in _GRAVEST_FIRST:
            changed = [each for each in programs.engines if each.judgement.verdict == verdict]
            if changed:
                return max(changed, key=lambda each: abs(each.judgement.delta_ms or 0))
        unsure = [each for each in programs.engines if each.judgement.verdict != "same"]
        noisy = [each for each in programs.engines if is_too_noisy(each.judgement)]
        return (unsure or noisy or programs.engines)[0]

    def verdict(self) -> str:
        if not self._programs.engines:
            return "The two programs have no engine in common."
        leading = self._leading()
        if leading is not self._programs.frames:
            return f"{leading.b.name}: {verdict_sentence(leading)}"
        sentence = f"The frame: {verdict_sentence(leading)}"
        if leading.judgement.verdict in _GRAVEST_FIRST and self._programs.stages:
            sign = 1 if leading.judgement.verdict == "slower" else -1
            most = max(self._programs.stages, key=lambda change: sign * change.delta_ms)
            sentence += f" The stage that changed most is {most.stage.name}, by {signed_text(most.delta_ms)}."
        return sentence

    def _engine_rows(self) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        for comparison in self._programs.engines:
            judged = comparison.judgement
            verdict = "too noisy" if is_too_noisy(judged) else judged.verdict
            figures = change_cells(judged.a_ms, judged.b_ms, judged.delta_ms)
            rows.append([comparison.a.name, comparison.b.name, verdict, judged.metric.replace("_", " "), *figures])
        rows += [[run.name, "", "removed", "", "", "", ""] for run in self._programs.only_in_a]
        rows += [["", run.name, "added", "", "", "", ""] for run in self._programs.only_in_b]
        return rows


def _stage_row(change: StageChange) -> list[Cell]:
    return [Name(change.stage.name, beside_width=40), *change_cells(change.a_ms, change.b_ms, change.delta_ms)]


def _frames_json(frames: Comparison, stages: list[StageChange]) -> Json:
    return {
        "verdict": frames.judgement.verdict,
        "judged": judgement_json(frames),
        "stages": [
            {
                "name": change.stage.name,
                "kind": change.stage.kind,
                "a_ms": change.a_ms,
                "b_ms": change.b_ms,
                "delta_ms": change.delta_ms,
            }
            for change in stages
        ],
    }
