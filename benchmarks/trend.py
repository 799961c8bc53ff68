"""How often a trend finds a change that is not there, or misses one, on seeded synthetic series."""

from collections.abc import Callable

import numpy as np

from benchmarks.results import Result
from trtview.analysis.compare.intervals import LAUNCH_BOUND_NOISE, USUAL_NOISE
from trtview.analysis.compare.shifts import Shift, find_shifts
from trtview.model.intervals import MIN_EFFECT
from trtview.model.stats import Array

Draw = Callable[[np.random.Generator, int], Array]
LENGTHS = (3, 5, 10, 30)
SERIES = 400


def normal(spread: float) -> Draw:
    return lambda generator, count: generator.normal(0, spread, count)


def with_slow_runs(generator: np.random.Generator, count: int) -> Array:
    return generator.normal(0, 0.01, count) + 0.15 * (generator.random(count) < 0.05)


def wandering(generator: np.random.Generator, count: int) -> Array:
    values = generator.normal(0, 0.01, count)
    for index in range(1, count):
        values[index] = 0.5 * values[index - 1] + 0.75**0.5 * values[index]
    return values


# Each kind of noise, and what the trend expects of such runs.
NOISES: dict[str, tuple[Draw, float]] = {
    "0.3% noise": (normal(0.003), USUAL_NOISE),
    "1% noise": (normal(0.01), USUAL_NOISE),
    "3% noise": (normal(0.03), USUAL_NOISE),
    "4% noise, launch-bound": (normal(0.04), LAUNCH_BOUND_NOISE),
    "1% noise, AR(1) at 0.5": (wandering, USUAL_NOISE),
    "1% noise, and 1 run in 20 is 15% slow": (with_slow_runs, USUAL_NOISE),
}


def _shifts_in(name: str, truth: Array, series: int) -> list[list[Shift]]:
    draw, usual_noise = NOISES[name]
    generator = np.random.default_rng(1)
    found = []
    for _ in range(series):
        times_ms = truth * np.exp(draw(generator, len(truth)))
        found.append(find_shifts(times_ms, np.zeros(len(truth)), usual_noise, MIN_EFFECT).shifts)
    return found


def false_alarms(name: str, length: int, series: int = SERIES) -> float:
    """Returns the percentage of level series in which a change is found."""
    return 100 * float(np.mean([bool(shifts) for shifts in _shifts_in(name, np.ones(length), series)]))


def misses(name: str, length: int, change: float, place: int, series: int = SERIES) -> float:
    """Returns the percentage of series, which step up at `place`, in which no slowdown is found that spans it."""
    truth = np.where(np.arange(length) < place, 1, 1 + change)
    missed = []
    for shifts in _shifts_in(name, truth, series):
        missed.append(not any(shift.change > 0 and shift.last_before < place <= shift.first_after for shift in shifts))
    return 100 * float(np.mean(missed))


def placed_exactly(name: str, length: int, change: float, series: int = SERIES) -> float:
    """Returns the percentage of series, which step up midway, in which that is put between the right neighbours."""
    place = length // 2
    found = _shifts_in(name, np.where(np.arange(length) < place, 1, 1 + change), series)
    spans = [[(shift.last_before, shift.first_after) for shift in shifts] for shifts in found]
    return 100 * float(np.mean([(place - 1, place) in each for each in spans]))


def creep_blamed_on_one(name: str, length: int, series: int = SERIES) -> float:
    """Returns the percentage of series, which slow by 0.5% at each run, in which a step is put between two runs."""
    found = _shifts_in(name, 1.005 ** np.arange(length), series)
    return 100 * float(np.mean([any(shift.first_after == shift.last_before + 1 for shift in each) for each in found]))


def measure() -> list[Result]:
    results = []
    for name in NOISES:
        for length in LENGTHS:
            what = f"{name}, {length} recordings: % of"
            results.append(Result(f"{what} level series with a change", false_alarms(name, length)))
            for change in (0.05, 0.1):
                missed = misses(name, length, change, place=length // 2)
                results.append(Result(f"{what} steps of {change:+.0%} midway that are missed", missed))
            results.append(
                Result(f"{what} steps of +10% midway that are placed exactly", placed_exactly(name, length, 0.1))
            )
            missed = misses(name, length, 0.1, place=length - 1)
            results.append(Result(f"{what} steps of +10% at the last that are missed", missed))
        results.append(Result(f"{name}: % of creeps that are called a step", creep_blamed_on_one(name, 30)))
    return results
