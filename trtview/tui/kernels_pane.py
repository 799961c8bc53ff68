"""One traced inference, kernel by kernel and per stream."""

from __future__ import annotations

from itertools import groupby

import numpy as np

from trtview.analysis.structure.kernel_names import readable
from trtview.model.layer import shape_text
from trtview.model.run import KernelTrace
from trtview.report import phrases
from trtview.report.lines import Line, pad, wrap
from trtview.tui.pane import Cursor, Pane, highlighted
from trtview.tui.scene import Scene
from trtview.wording.quantities import counted, duration_text

_LABEL_WIDTH = 12
_MOST_STREAMS = 6
_MOST_ZOOM = 4096
_NEEDS_A_LIVE_RUN = (
    "trtexec's files hold no kernels. Run `trtview model.engine` on the GPU, or open a recording made there."
)
_GLYPHS = {0: ("·", "dim"), 1: ("█", "accent"), 2: ("▒", "accent"), 3: ("░", "good"), 4: ("█", "warn")}
_COPY, _SELECTED = 3, 4


class KernelsPane(Pane):
    title = "Kernels"
    footer_actions = ("zoom_in", "zoom_out", "open")

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._cursor = Cursor()
        self._zoom = 1
        self._list_top = 0

    @property
    def selected(self) -> tuple[str, int] | None:
        """The kernel's name and its layer."""
        trace = self._scene.run.trace
        launch = trace and trace.launches[min(self._cursor.position, len(trace.launches) - 1)]
        return (launch.name, launch.layer) if launch else None

    def act(self, action: str) -> bool:
        trace = self._scene.run.trace
        zooms = {"zoom_in": min(self._zoom * 2, _MOST_ZOOM), "zoom_out": max(self._zoom // 2, 1), "zoom_all": 1}
        self._zoom = zooms.get(action, self._zoom)
        move = {"left": "up", "right": "down"}.get(action, action)
        return action in zooms or self._cursor.move(move, len(trace.launches) if trace else 0)

    def click(self, x: int, y: int) -> None:
        if y >= self._list_top:
            self._cursor.position = self._cursor.top + y - self._list_top

    def draw(self, width: int, height: int) -> list[Line]:
        run = self._scene.run
        trace = run.trace
        if trace is None:
            reason = (
                (run.trace_problem or "No kernels have been traced yet.")
                if run.measured_by_trtview
                else _NEEDS_A_LIVE_RUN
            )
            return [[], *wrap(reason, width - 1, lead=(" ", ""))]
        self._cursor.window(len(trace.launches), height)
        lines: list[Line] = [[(f" {phrases.accounting_text(self._scene.analysis) or ''}", "")]]
        lines += self._strip(trace, width - _LABEL_WIDTH - 1, min(_MOST_STREAMS, max(1, height // 4)))
        name_width = min(max((width - 36) // 2, 20), 44)
        lines.append(
            [(f" {'start us':>9} {'mean us':>8} {'stream':>6}  {pad('kernel', name_width)} {'grid':<11} layer", "dim")]
        )
        self._list_top = len(lines)
        for index in self._cursor.window(len(trace.launches), height - len(lines)):
            launch = trace.launches[index]
            figures = (
                f" {trace.last_start_ms[index] * 1000:9.1f} {trace.mean_ms[index] * 1000:8.1f} {launch.stream:6}  "
            )
            layer = run.layers[launch.layer].name if launch.layer >= 0 else "unattributed"
            grid = shape_text(launch.grid) if launch.grid else ""
            line = [
                (figures + pad(readable(launch.name).text, name_width), ""),
                (f" {pad(grid, 11)} {pad(layer, width - name_width - 42)}", "dim"),
            ]
            lines.append(highlighted(line, width) if index == self._cursor.position else line)
        return lines

    def _strip(self, trace: KernelTrace, columns: int, most_streams: int) -> list[Line]:
        starts_ms = np.nan_to_num(trace.last_start_ms)
        ends_ms, selected = starts_ms + np.nan_to_num(trace.last_duration_ms), self._cursor.position
        span_ms = max(float(ends_ms.max()), 1e-6) / self._zoom
        from_ms = min(max(float(starts_ms[selected]) - span_ms / 2, 0.0), span_ms * (self._zoom - 1))
        first = np.floor((starts_ms - from_ms) / span_ms * columns).astype(int)
        last = np.maximum(np.round((ends_ms - from_ms) / span_ms * columns).astype(int), first + 1)
        streams = list(dict.fromkeys(launch.stream for launch in trace.launches))
        row_of = {stream: min(row, most_streams - 1) for row, stream in enumerate(streams)}
        cells = np.zeros((min(len(streams), most_streams), columns), int)
        for index in [*np.flatnonzero((last > 0) & (first < columns)).tolist(), selected]:
            launch = trace.launches[index]
            shade = _SELECTED if index == selected else 1 + index % 2 if launch.kind == "kernel" else _COPY
            cells[row_of[launch.stream], max(first[index], 0) : max(last[index], 0)] = shade
        lines: list[Line] = []
        for row, shades in enumerate(cells.tolist()):
            label = "others" if row == most_streams - 1 and len(streams) > most_streams else f"stream {streams[row]}"
            spans = [(_GLYPHS[shade][0] * len(list(same)), _GLYPHS[shade][1]) for shade, same in groupby(shades)]
            lines.append([(f" {pad(label, _LABEL_WIDTH - 1)}", "dim"), *spans])
        left, right = duration_text(from_ms), duration_text(from_ms + span_ms)
        note = f"{counted(len(trace.launches), 'launch', 'launches')}; these gaps include the tracer"
        return [
            *lines,
            [(" " * (_LABEL_WIDTH + min(max(int(first[selected]), 0), columns - 1)) + "▲", "bold")],
            [(" " * _LABEL_WIDTH + left + note.center(columns - len(left + right)) + right, "dim")],
        ]
