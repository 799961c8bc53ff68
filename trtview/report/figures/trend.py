"""The plot of a trend."""

from __future__ import annotations

from trtview.analysis.compare.trend import Trend
from trtview.report.diff_phrases import metric_text
from trtview.report.document import Block, Json
from trtview.report.figures.plots import line_figure
from trtview.wording.escaping import printable
from trtview.wording.quantities import duration_text

_MEANINGS = {"blue": "recording", "red": "slower by here", "green": "faster by here", "orange": "off once"}


def trend_figure(trend: Trend, budget_ms: float | None) -> list[Block]:
    """Draws each sound recording's time, in order."""
    if not trend.judged:
        return []
    hues = {outlier.run: "orange" for outlier in trend.outliers}
    for change in trend.changes:
        hues[change.shift.first_after] = "red" if change.shift.change > 0 else "green"
    marks: list[Json] = []
    for place in trend.judged:
        point = trend.points[place]
        label = printable(point.label)
        mark = {"x": place + 1, "y": point.ms, "hue": hues.get(place, "blue")}
        marks.append({**mark, "label": label, "text": f"{label}: {duration_text(point.ms)}"})
    legend = [(meaning, hue) for hue, meaning in _MEANINGS.items() if any(mark["hue"] == hue for mark in marks)]
    levels = [(budget_ms, "budget")] if budget_ms else []
    return [line_figure("recording, in order", f"{metric_text(trend.metric)}, ms", marks, levels, legend)]
