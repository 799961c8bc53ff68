"""Why an inference was slow after an idle gap, as far as the GPU's readings tell."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from trtview.analysis.timing.phases import phase_name
from trtview.analysis.timing.spike_causes import FALLEN_SHARE, UNEXPLAINED
from trtview.model.run import Run
from trtview.model.samples import GPU_PHASES, Method
from trtview.model.stats import Array, median

Readings = dict[str, float]  # medians, by their column of the telemetry
_COLUMNS = ("sm_mhz", "memory_mhz", "pstate", "pcie_generation", "pcie_width")
_CLOCK_NAMES = {"sm_mhz": "SM", "memory_mhz": "memory"}
_PHASES_ON_THE_LINK = ("h2d_ms", "d2h_ms", "h2d_call_ms")
# A lower clock cannot account for time that went into the host's own calls.
_PHASES_ON_THE_CLOCKS = (*GPU_PHASES, "wait_ms")


class WakeCause(Enum):
    """What made a wake-up slow."""

    LINK_SLOWED = auto()
    CLOCKS_FELL = auto()
    UNEXPLAINED = auto()


class Explanation(NamedTuple):
    """A cause, and the evidence for it in words."""

    cause: WakeCause
    evidence: str

    @property
    def text(self) -> str:
        if self.cause is WakeCause.UNEXPLAINED:
            return f"{UNEXPLAINED.text}: {self.evidence}"
        return self.evidence


def busy_readings(run: Run) -> Readings:
    """Returns the usual readings while the engine runs."""
    busy = run.telemetry[np.isnan(run.telemetry["wake_gap_s"])]
    if run.seen.traffic and len(busy):  # readings go on while a program rests
        highest_mhz = np.max(np.nan_to_num(busy["sm_mhz"]))
        is_resting = busy["sm_mhz"] < highest_mhz
        busy = busy[~is_resting]
    return _medians(busy)


def wake_readings(run: Run, woken: Array) -> Readings:
    """Returns the usual readings as the gaps before these samples ended. The gaps are of one length."""
    return _medians(_readings_at_wake_up(run, woken))


def cause_of_wake_up(run: Run, position: int, phase: str) -> str:
    """Words the cause for one sample, by the reading that was taken nearest to it as a gap of its length ended."""
    row = run.samples[position]
    readings = _readings_at_wake_up(run, run.samples[position : position + 1])
    nearest_first = np.argsort(np.abs(readings["at_s"] - row["at_s"]))
    wake = _medians(readings[nearest_first[:1]])
    return explain_wake_up(run, wake, phase, Method(int(row["method"]))).evidence


def explain_wake_up(run: Run, wake: Readings, phase: str | None, method: Method) -> Explanation:
    """Names a reading that fell during the gap, where that can account for the phase that grew."""
    busy = busy_readings(run)
    fallen = {column for column in wake.keys() & busy.keys() if wake[column] < FALLEN_SHARE * busy[column]}
    if fallen & {"pcie_generation", "pcie_width"} and phase in _PHASES_ON_THE_LINK:
        evidence = f"{_link_text(wake)} at wake-up, against {_link_text(busy)} when busy"
        return Explanation(WakeCause.LINK_SLOWED, f"the PCIe link slowed: {evidence}")
    for column, clock in _CLOCK_NAMES.items():
        if column in fallen and phase in _PHASES_ON_THE_CLOCKS:
            evidence = f"{wake[column]:.0f} MHz at wake-up, against {busy[column]:.0f} when busy"
            return Explanation(WakeCause.CLOCKS_FELL, f"the clocks fell: {clock} {evidence}")
    where = f"the time is in {phase_name(phase, method)}" if phase else "no phase stands out"
    if "sm_mhz" not in wake or "sm_mhz" not in busy:
        clocks = "were not read"
    elif "sm_mhz" in fallen:
        clocks = f"fell too ({wake['sm_mhz']:.0f} MHz)"
    else:
        clocks = f"were unchanged ({wake['sm_mhz']:.0f} MHz)"
    return Explanation(WakeCause.UNEXPLAINED, f"{where}, and the clocks {clocks}")


def _link_text(readings: Readings) -> str:
    return f"gen {readings.get('pcie_generation', 0):.0f} x{readings.get('pcie_width', 0):.0f}"


def _readings_at_wake_up(run: Run, woken: Array) -> Array:
    """Returns the readings taken as these gaps ended. In real traffic, the latest in each gap's second half."""
    telemetry = run.telemetry
    if not run.seen.traffic or not len(telemetry):
        return np.asarray(telemetry[telemetry["wake_gap_s"] == woken["gap_s"][0]])
    preceding = np.searchsorted(telemetry["at_s"], woken["at_s"]) - 1
    latest = telemetry[np.maximum(preceding, 0)]
    age_s = woken["at_s"] - latest["at_s"]
    return np.asarray(latest[(age_s > 0) & (age_s < woken["gap_s"] / 2)])


def _medians(readings: Array) -> Readings:
    medians = {column: median(readings[column]) for column in _COLUMNS}
    return {column: value for column, value in medians.items() if value is not None}
