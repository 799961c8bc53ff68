"""The engine view: the environment, the tensors and TensorRT's log."""

from __future__ import annotations

from textual.app import ComposeResult

from trtview.model.layer import shape_text
from trtview.model.run import Run
from trtview.report.document import warnings_of
from trtview.report.layout import lay_out
from trtview.report.lines import Line, heading, shorten, table, wrap
from trtview.report.phrases import environment_facts
from trtview.tui.scene import Scene
from trtview.tui.views.view import View
from trtview.tui.widgets.text_page import TextPage
from trtview.wording.quantities import bytes_text


class EngineView(View):
    def __init__(self, scene: Scene) -> None:
        super().__init__()
        self._scene = scene

    def compose(self) -> ComposeResult:
        yield TextPage(lambda width: _engine_lines(self._scene.analysis.run, width), lambda: self._scene.analysis)


def _engine_lines(run: Run, width: int) -> list[Line]:
    environment = run.environment
    facts = {**environment_facts(run), "Files": ", ".join(run.paths)}
    lines = lay_out(warnings_of(run.warnings), width)
    lines += heading("Engine")[bool(not lines) :]
    for name, value in facts.items():
        lines += wrap(value, width, lead=(f"  {shorten(name, 22):<23}", "dim")) if value else []
    if not environment.gpu:
        lines += wrap(
            "The GPU and version are unknown. Open trtexec's log along with its exports.", width, "dim", ("  ", "")
        )
    if run.tensors:
        rows = [
            [
                shorten(str(tensor.get("name")), max(width - 60, 16)),
                *(str(tensor.get(key) or "") for key in ("mode", "dtype")),
                shape_text(tensor["shape"]) if isinstance(tensor.get("shape"), list) else "",
                *(str(tensor.get(key) or "") for key in ("format", "location")),
                bytes_text(tensor["bytes"]) if isinstance(tensor.get("bytes"), int) else "",
            ]
            for tensor in run.tensors[:500]
        ]
        titles = ["name", "mode", "type", "shape", "format", "location", "size"]
        header = [title if any(cells) else "" for title, cells in zip(titles, zip(*rows))]
        lines += heading("Tensors", "" if any(header[1:]) else "the files give only their names")
        lines += table(header, rows, range(6))
    lines += heading("TensorRT's log", "" if run.log else "nothing")
    for severity, text, count in run.log[:500]:
        style = {"info": "dim", "warning": "warn"}.get(severity, "bad")
        lines += wrap(
            text + (f" (x{count:,})" if count > 1 else ""), width, lead=(f"  {shorten(severity, 7):<8}", style)
        )
    return lines
