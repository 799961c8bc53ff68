"""The engine view: the environment, the tensors and TensorRT's log."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from textual.app import ComposeResult

from trtview.analysis.run_analysis import RunAnalysis
from trtview.analysis.structure.tree import Tree
from trtview.analysis.timing.cold_means import cold_rows
from trtview.model.layer import shape_text
from trtview.model.run import Run
from trtview.report.document import warnings_of
from trtview.report.layer_tree.colouring import Colouring
from trtview.report.layer_tree.leaf_times import LeafTimes
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.layout import lay_out
from trtview.report.lines import Line, heading, shorten, table, wrap
from trtview.report.phrases import environment_facts
from trtview.report.sections import memory
from trtview.tui.live_analysis import LiveAnalysis
from trtview.tui.views.view import View
from trtview.tui.widgets.answer import Answer
from trtview.tui.widgets.text_page import TextPage, without_leading_blank
from trtview.wording.quantities import bytes_text

_MOST_ROWS = 500  # of tensors, and of the log
_LEAST_NAMED_SHARE = 0.005
_TENSOR_TITLES = ("name", "mode", "type", "shape", "format", "location", "size")
_SEVERITY_STYLES = {"info": "dim", "warning": "warn"}
_UNKNOWN_GPU = "The GPU and version are unknown. Open trtexec's log along with its exports."


class EngineView(View):
    """A page of the run's warnings and of all that is known about its engine."""

    def __init__(self, live: LiveAnalysis) -> None:
        super().__init__()
        self._live = live

    def compose(self) -> ComposeResult:
        yield Answer(lambda width: engine_answer(self._live.analysis, width), lambda: self._live.analysis)
        yield TextPage(self._lines, lambda: self._live.analysis)

    def _lines(self, width: int) -> list[Line]:
        run = self._live.analysis.run
        lines = without_leading_blank([*lay_out(warnings_of(run.warnings), width), *_environment_lines(run, width)])
        lines += lay_out(memory.blocks(self._live.analysis, TreeOptions()), width)
        return [*lines, *_tensor_lines(run, width), *_log_lines(run, width)]


def engine_answer(analysis: RunAnalysis, width: int) -> list[Line]:
    """Says which precisions the engine really runs in."""
    if analysis.basis is None or analysis.run.times.is_partial or cold_rows(analysis.run):
        return []
    tree = Tree(analysis.contents)
    colouring = Colouring(analysis.contents, analysis.basis, "precision")
    ms_by_precision = colouring.ms_by_name(tree.root, LeafTimes(analysis.run, analysis.basis).ms)
    total_ms = sum(ms_by_precision.values())
    if not total_ms or set(ms_by_precision) == {"unknown"}:
        return []
    shares = {name: ms / total_ms for name, ms in ms_by_precision.items()}
    text = ", ".join(f"{share:.0%} {name}" for name, share in shares.items() if share >= _LEAST_NAMED_SHARE)
    return wrap(text, width, "bold", lead=("Layer time by precision ", "title"))


def _environment_lines(run: Run, width: int) -> list[Line]:
    facts = {**environment_facts(run), "Files": ", ".join(run.paths)}
    lines = heading("Engine")
    for name, value in facts.items():
        if value:
            lines += wrap(value, width, lead=(f"  {shorten(name, 22):<23}", "dim"))
    if not run.environment.gpu:
        lines += wrap(_UNKNOWN_GPU, width, "dim", lead=("  ", ""))
    return lines


def _tensor_lines(run: Run, width: int) -> list[Line]:
    if not run.tensors:
        return []
    rows = [_tensor_row(tensor, max(width - 60, 16)) for tensor in run.tensors[:_MOST_ROWS]]
    titles = []
    for title, cells in zip(_TENSOR_TITLES, zip(*rows)):
        titles.append(title if any(cells) else "")
    note = "" if any(titles[1:]) else "the files give only their names"
    all_but_size = range(len(titles) - 1)
    return [*heading("Tensors", note), *table(titles, rows, all_but_size)]


def _tensor_row(tensor: Mapping[str, Any], name_width: int) -> list[str]:
    def text_of(key: str) -> str:
        return str(tensor.get(key) or "")

    name = shorten(str(tensor.get("name")), name_width)
    shape = shape_text(tensor["shape"]) if isinstance(tensor.get("shape"), list) else ""
    size = bytes_text(tensor["bytes"]) if isinstance(tensor.get("bytes"), int) else ""
    return [name, text_of("mode"), text_of("dtype"), shape, text_of("format"), text_of("location"), size]


def _log_lines(run: Run, width: int) -> list[Line]:
    if not run.log:
        return heading("TensorRT's log", "nothing")
    lines = heading("TensorRT's log")
    for severity, text, count in run.log[:_MOST_ROWS]:
        if count > 1:
            text += f" (x{count:,})"
        lead = (f"  {shorten(severity, 7):<8}", _SEVERITY_STYLES.get(severity, "bad"))
        lines += wrap(text, width, lead=lead)
    return lines
