"""What an idle gap costs, and the gap at which that sets in."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from trtview.analysis.timing.phases import (
    ROWS_FOR_A_MEDIAN,
    Phases,
    median_phases,
    phase_that_grew,
    total_of,
)
from trtview.analysis.timing.wake_cause import Readings, WakeCause, explain_wake_up, wake_readings
from trtview.model.run import Run
from trtview.model.samples import Method, Pass, State, headline_metric
from trtview.model.stats import Array, Stats, evenly_picked, median, summarise

_SHORTEST_GAP_OF_TRAFFIC_S = 0.005  # a shorter one is often a hiccup of the host, which slows what follows too
_SAME_WARM_SHARE = 0.03
_MIN_PENALTY_SHARE = 0.25  # of the warm median
_MIN_PENALTY_MS = 0.02
_SLIGHT_SHARE = 0.05  # of the warm median. Less than this counts as no slower
_MIN_PENALTY_SPREADS = 3  # each from the warm median to the warm p90
# A penalty counts towards the onset from this share of the largest, so that a small plateau does not hide a cliff.
_ONSET_SHARE = 0.25


class Gap(NamedTuple):
    """The inferences that ended the idle gaps of one length."""

    gap_s: float
    samples: int
    wall_ms: Stats | None  # None for a program that is not seen to wait
    phases: Phases
    penalty_ms: float
    following_ms: list[float]  # the next few runs
    wake: Readings


class IdleCurve(NamedTuple):
    """The cost of each length of gap under one method, and what that comes to."""

    method: Method
    warm: Phases
    gaps: list[Gap]
    is_penalised: bool
    onset_s: float | None  # None too where only one gap was tried
    worst: Gap
    phase: str | None  # the one that grew most in the worst gap
    cause: WakeCause
    cause_text: str
    noticeable_ms: float  # a smaller penalty is within the warm runs' own spread

    def is_penalty(self, gap: Gap) -> bool:
        return self.is_penalised and gap.penalty_ms > self.noticeable_ms

    @property
    def cause_sentence(self) -> str:
        if self.cause is WakeCause.UNEXPLAINED:
            return f"The cause is {self.cause_text}."
        return f"Cause: {self.cause_text}."

    @property
    def undecided(self) -> Gap | None:
        """The slowest gap, where it is well above the warm median and yet proves no penalty."""
        is_slow = self.slowest.penalty_ms > max(_MIN_PENALTY_SHARE * total_of(self.warm), _MIN_PENALTY_MS)
        return self.slowest if is_slow and not self.is_penalised else None

    @property
    def slowest(self) -> Gap:
        """Unlike `worst`, it can be a gap that was tried only once."""
        return max(self.gaps, key=lambda gap: gap.penalty_ms)

    @property
    def is_no_slower(self) -> bool:
        return self.slowest.penalty_ms < _SLIGHT_SHARE * total_of(self.warm)


def idle_curves(run: Run) -> list[IdleCurve]:
    """Returns the curve of a program's own traffic, or those of an idle sweep."""
    curves = [_curve_of_traffic(run)] if run.seen.traffic else _curves_of_sweep(run)
    return [curve for curve in curves if curve]


def _curves_of_sweep(run: Run) -> list[IdleCurve | None]:
    """Returns the curve for the run's own method, and then that for the other kind of host memory."""
    samples = run.samples
    is_woken = samples["state"] == State.AFTER_IDLE
    woken = samples[is_woken & (samples["pass"] == Pass.CLEAN)]
    if not len(woken):
        return []
    method = Method(int(woken["method"][0]))
    stride = max(1, len(samples) // ROWS_FOR_A_MEDIAN)
    warm = samples[np.flatnonzero(run.warm)[::stride]]

    other_method = method ^ Method.PAGEABLE
    is_other = (samples["pass"] == Pass.TRIAL) & (samples["method"] == other_method)
    other_woken = samples[is_other & is_woken]
    other_warm = samples[is_other & (samples["state"] == State.WARM)]
    return [_curve(run, method, woken, warm), _curve(run, other_method, other_woken, other_warm)]


def _curve_of_traffic(run: Run) -> IdleCurve | None:
    """Sets a program's own gaps, in bands of half a decade, against the inferences that follow its shortest."""
    samples = run.samples
    is_unbiased = (samples["thinned"] == 0) | (samples["state"] == State.AFTER_IDLE)
    # Plain launches before a graph's capture are slower whatever the gap, so only the usual way of launching counts.
    is_graph = (samples["method"] & Method.GRAPH) != 0
    is_launched_as_usual = is_graph == bool(run.environment.method.get("cuda_graph"))
    is_comparable = (samples["pass"] == Pass.CLEAN) & is_unbiased & is_launched_as_usual
    positions = np.flatnonzero(is_comparable & (samples["gap_s"] >= 0))
    bands = _bands_of(samples["gap_s"][positions])
    positions_by_band = [positions[bands == band] for band in np.unique(bands)]
    if len(positions_by_band) < 2:
        return None
    back_to_back, *after_longer_gaps = positions_by_band
    woken = np.concatenate([_as_if_swept(samples, firsts, back_to_back) for firsts in after_longer_gaps])
    method = Method(int(samples["method"][-1]) & Method.PAGEABLE)
    return _curve(run, method, woken, _baseline_rows(run, back_to_back))


def _bands_of(gaps_s: Array) -> Array:
    """Numbers each gap by its half decade. All that are too short to count share the lowest band."""
    bands = np.full(len(gaps_s), -np.inf)
    is_long = gaps_s >= _SHORTEST_GAP_OF_TRAFFIC_S
    bands[is_long] = np.round(2 * np.log10(gaps_s[is_long]))
    return bands


def _as_if_swept(samples: Array, firsts: Array, back_to_back: Array) -> Array:
    """Returns the rows that end one band's gaps and those that follow at once, marked as a sweep marks them."""
    seconds = np.intersect1d(firsts + 1, back_to_back)
    rows = samples[np.concatenate([firsts, seconds])]
    usual_gap_s = np.median(samples["gap_s"][firsts])
    rows["gap_s"] = float(f"{usual_gap_s:.2g}")
    rows["since_gap"][len(firsts) :] = 1
    return np.asarray(rows)


def _baseline_rows(run: Run, back_to_back: Array) -> Array:
    """Takes all the warm runs where they agree with those after the shortest gaps, so that "warm" has one figure."""
    metric = headline_metric(run.samples)
    warm_ms = run.median_ms(metric)
    back_to_back_ms = median(run.samples[metric][back_to_back])
    positions = back_to_back
    if warm_ms and back_to_back_ms and abs(warm_ms - back_to_back_ms) < _SAME_WARM_SHARE * warm_ms:
        positions = np.flatnonzero(run.warm)
    return np.asarray(run.samples[evenly_picked(positions, ROWS_FOR_A_MEDIAN)])


def _curve(run: Run, method: Method, woken: Array, warm_rows: Array) -> IdleCurve | None:
    """Sets the rows that came after gaps against the warm ones. Returns None where either kind is missing."""
    metric = headline_metric(warm_rows)
    warm_stats = summarise(warm_rows[metric])
    warm = median_phases(warm_rows)
    gaps = _gaps(run, woken, metric, warm)
    if not gaps or not warm_stats:
        return None
    # Where gaps were repeated, a lone one from a pause or a probe does not decide anything.
    repeated = [gap for gap in gaps if gap.samples > 1]
    judged = repeated if len(repeated) > 1 else gaps
    worst = max(judged, key=lambda gap: gap.penalty_ms)
    noticeable_ms = _noticeable_ms(total_of(warm), warm_stats)
    phase = phase_that_grew(worst.phases, warm, method)
    explanation = explain_wake_up(run, worst.wake, phase, method)
    return IdleCurve(
        method=method,
        warm=warm,
        gaps=gaps,
        is_penalised=worst.penalty_ms > noticeable_ms,
        onset_s=_onset_s(judged, worst, noticeable_ms),
        worst=worst,
        phase=phase,
        cause=explanation.cause,
        cause_text=explanation.text,
        noticeable_ms=noticeable_ms,
    )


def _gaps(run: Run, woken: Array, metric: str, warm: Phases) -> list[Gap]:
    """Sums up each length of gap whose end was timed, shortest first."""
    gaps = []
    for gap_s in np.unique(woken["gap_s"][np.isfinite(woken["gap_s"])]):
        rows = woken[woken["gap_s"] == gap_s]
        firsts = rows[rows["since_gap"] == 0]
        phases = median_phases(firsts)
        if metric not in phases:
            continue
        gap = Gap(
            gap_s=float(f"{gap_s:.6g}"),  # without the digits that float32 adds
            samples=len(firsts),
            wall_ms=summarise(firsts["wall_ms"]),
            phases=phases,
            penalty_ms=total_of(phases) - total_of(warm),
            following_ms=_following_ms(rows, metric),
            wake=wake_readings(run, firsts),
        )
        gaps.append(gap)
    return gaps


def _following_ms(rows: Array, metric: str) -> list[float]:
    """Returns the median of the second run after a gap, of the third, and so on."""
    places = range(1, int(rows["since_gap"].max()) + 1)
    medians_ms = [median(rows[metric][rows["since_gap"] == place]) for place in places]
    return [ms for ms in medians_ms if ms]


def _noticeable_ms(warm_ms: float, warm_stats: Stats) -> float:
    spread_ms = (warm_stats.p90 or warm_ms) - warm_ms
    return max(_MIN_PENALTY_SHARE * warm_ms, _MIN_PENALTY_SPREADS * spread_ms, _MIN_PENALTY_MS)


def _onset_s(gaps: list[Gap], worst: Gap, noticeable_ms: float) -> float | None:
    """Returns the shortest gap from which every one up to the worst has a penalty."""
    if len(gaps) < 2:
        return None
    least_ms = max(noticeable_ms, _ONSET_SHARE * worst.penalty_ms)
    onset_s = None
    for gap in reversed(gaps[: gaps.index(worst) + 1]):
        if gap.penalty_ms <= least_ms:
            break
        onset_s = gap.gap_s
    return onset_s
