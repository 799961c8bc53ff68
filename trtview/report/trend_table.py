"""A trend's recordings as a table, whose last column plots their times."""

from __future__ import annotations

from itertools import groupby

from trtview.analysis.compare.trend import Trend
from trtview.report.document import Bar, Cell, Name, Styled, Table
from trtview.report.trend_phrases import size_of
from trtview.wording.quantities import duration_text

_PLOT_COLUMNS = 32
_WIDTH_BESIDE_PLOT = 48
_WIDTH_BESIDE_LABEL = 60
_NOISES_ACROSS = 20  # at least, so that noise looks small


class _Axis:
    """The times that the plot runs between."""

    def __init__(self, trend: Trend) -> None:
        times_ms = trend.judged_ms or [1.0]
        least_span_ms = min(max(_NOISES_ACROSS * (trend.noise or 0), trend.min_effect, 0.01), 1) * min(times_ms)
        room_ms = max(least_span_ms - (max(times_ms) - min(times_ms)), 0) / 2
        self.low_ms = min(times_ms) - room_ms
        self.high_ms = max(times_ms) + room_ms

    def bar(self, times_ms: list[float]) -> Bar:
        """Returns a mark at a time, or one that spans several."""
        if not times_ms:
            return Bar(0, beside_width=_WIDTH_BESIDE_PLOT, most_width=_PLOT_COLUMNS)
        mark = 1 / _PLOT_COLUMNS
        per_ms = (1 - mark) / (self.high_ms - self.low_ms)
        start = (min(times_ms) - self.low_ms) * per_ms
        return Bar((max(times_ms) - min(times_ms)) * per_ms + mark, start, _WIDTH_BESIDE_PLOT, _PLOT_COLUMNS)


def recordings_table(trend: Trend, most_rows: int | None = None) -> Table:
    """Lists the recordings. Where there are more than `most_rows`, the quiet stretches share a row each."""
    axis = _Axis(trend)
    named = _places_to_name(trend, most_rows)
    rows = []
    for is_named, group in groupby(range(len(trend.points)), key=named.__contains__):
        places = list(group)
        if is_named or len(places) == 1:
            rows += [_row(trend, place, axis) for place in places]
        else:
            rows.append(_shared_row(trend, places, axis))
    first_title = "commit" if any(point.run.commit for point in trend.points) else "recording"
    plot_title = f"{duration_text(axis.low_ms)} to {duration_text(axis.high_ms)}"
    return Table([first_title, "time", "change", plot_title], rows, left_columns=(0, 2, 3))


def _places_to_name(trend: Trend, most_rows: int | None) -> set[int]:
    count = len(trend.points)
    if most_rows is None or count <= most_rows:
        return set(range(count))
    wanted = [{change.shift.last_before, change.shift.first_after} for change in sorted(trend.changes, key=size_of)]
    wanted.reverse()
    wanted += [{outlier.run} for outlier in trend.outliers]
    wanted += [{place} for place in reversed(range(count))]
    named = {0, count - 1}
    for places in wanted:
        if _row_count(named | places) <= most_rows:
            named |= places
    return named


def _row_count(named: set[int]) -> int:
    gaps = sum(place + 1 not in named for place in named) - 1
    return len(named) + gaps


def _row(trend: Trend, place: int, axis: _Axis) -> list[Cell]:
    point = trend.points[place]
    label = Name(point.label, _WIDTH_BESIDE_LABEL, least_width=14)
    return [label, duration_text(point.ms), _remark(trend, place), axis.bar(_sound_times(trend, [place]))]


def _shared_row(trend: Trend, places: list[int], axis: _Axis) -> list[Cell]:
    label = Styled(f"{len(places)} more", "dim")
    has_change = any(change.shift.first_after in places for change in trend.changes)
    return [label, "", "changed" if has_change else "", axis.bar(_sound_times(trend, places))]


def _sound_times(trend: Trend, places: list[int]) -> list[float]:
    return [trend.points[place].ms or 0 for place in places if not trend.points[place].flaw]


def _remark(trend: Trend, place: int) -> Cell:
    if trend.points[place].flaw:
        return Styled("left out", "warn")
    for change in trend.changes:
        if change.shift.first_after == place:
            style = "bad" if change.shift.change > 0 else "good"
            where = "" if change.is_between_neighbours else " by here"
            return Styled(f"{change.shift.change:+.1%}{where}", style)
    for outlier in trend.outliers:
        if outlier.run == place:
            return Styled(f"{outlier.change:+.1%} once", "warn")
    return ""
