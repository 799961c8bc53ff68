"""How often the verdict and the gate are wrong, on seeded synthetic noise whose truth is known."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.results import Result
from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.gate import PASSED, TRIPPED, check_gate, is_settled
from trtview.analysis.compare.launch_bound import launch_bound_of
from trtview.analysis.compare.verdict import Metric, judge
from trtview.model.run import Run
from trtview.model.samples import Pass, blank_rows
from trtview.model.stats import Array, Stats

Noise = Callable[[np.random.Generator], Array]
RUNS = 3000
LIMIT = 0.05


def autoregressive(correlation: float, spread: float = 0.03) -> Noise:
    def draw(generator: np.random.Generator) -> Array:
        values = generator.standard_normal(RUNS).tolist()
        fresh_share = (1 - correlation**2) ** 0.5
        for index in range(1, RUNS):
            values[index] = correlation * values[index - 1] + fresh_share * values[index]
        return 1 + spread * np.array(values)

    return draw


def two_modes(generator: np.random.Generator) -> Array:
    return (1 + 0.15 * generator.integers(0, 2, RUNS)) * generator.normal(1, 0.01, RUNS)


def clock_states(mean_stay: int) -> Noise:
    def draw(generator: np.random.Generator) -> Array:
        switches = np.cumsum(generator.random(RUNS) < 1 / mean_stay) + generator.integers(0, 2)
        return (1 + 0.15 * (switches % 2)) * generator.normal(1, 0.01, RUNS)

    return draw


QUIET = "AR(1) at 0.9"
NOISES: dict[str, Noise] = {
    "plain noise": autoregressive(0),
    QUIET: autoregressive(0.9),
    "AR(1) at 0.999": autoregressive(0.999),
    "AR(1) at 0.999, 10% spread": autoregressive(0.999, 0.1),
    "two modes": two_modes,
    "two clock states, 300 runs each": clock_states(300),
    "two clock states, 1,000 runs each": clock_states(1000),
}


def _run(compute_ms: Array) -> list[Run]:
    rows = blank_rows(len(compute_ms))
    rows["compute_ms"] = compute_ms
    return [Run("synthetic", samples=rows)]


def rates(name: str, pairs: int) -> dict[str, float]:
    """Returns each outcome's percentage, over pairs of runs with the named noise."""
    generator = np.random.default_rng(0)
    outcomes = defaultdict(list)
    for _ in range(pairs):
        a = NOISES[name](generator)
        b = NOISES[name](generator)
        same, small, large = (Comparison(_run(a), _run(b * scale)) for scale in (1, 1.05, 1.1))
        outcomes["A/A differs"].append(same.judgement.verdict != "same")
        outcomes["+10% passes"].append(_passes(large))
        outcomes["+5% is found"].append(small.judgement.verdict == "slower")
        outcomes["A/A passes"].append(_passes(same))
    return {what: 100 * np.mean(happened) for what, happened in outcomes.items()}


def _passes(comparison: Comparison) -> bool:
    return check_gate(comparison, LIMIT).exit_status == PASSED


def _rounds(generator: np.random.Generator, mean_ms: float, count: int) -> list[Run]:
    """Returns a run for each round's process. Processes differ by 3%."""
    medians_ms = generator.normal(mean_ms, 0.03, count)
    return [Run("synthetic", summary={"compute_ms": Stats(median=ms)}) for ms in medians_ms]


def live_pass_rate(change: float, pairs: int, most_rounds: int = 24) -> float:
    """Returns how often a live gate passes. The rounds double from three until the gate is settled."""
    generator = np.random.default_rng(0)
    passes = 0
    for _ in range(pairs):
        a = _rounds(generator, 1, most_rounds)
        b = _rounds(generator, 1 + change, most_rounds)
        rounds = 3
        while rounds < most_rounds and not is_settled(judge(a[:rounds], b[:rounds], Metric(), 0), LIMIT):
            rounds *= 2
        if _passes(Comparison(a[:rounds], b[:rounds])):
            passes += 1
    return 100 * passes / pairs


class Engine(NamedTuple):
    """A launch-bound engine. By default its launches take 1 ms on the quickest host."""

    launches: int = 100
    launch_ms: float = 0.01
    work_ms: float = 0.65


class Case(NamedTuple):
    """Two such engines, and the bounds on how often B passes."""

    b: Engine
    a: Engine = Engine()
    at_least: float | None = None
    at_most: float | None = None


Host = Callable[[np.random.Generator], Array]  # the pace of each of a process's enqueues
_CLEAN_RUNS = 200
_HELD_RUNS = 8


def unequal_processes(most_slowdown: float) -> Host:
    def draw(generator: np.random.Generator) -> Array:
        drift = np.linspace(0, generator.normal(0, most_slowdown / 5), _CLEAN_RUNS)
        return (1 + generator.uniform(0, most_slowdown) + drift) * generator.normal(1, 0.02, _CLEAN_RUNS)

    return draw


def two_paces(generator: np.random.Generator) -> Array:
    """Spends any share of its time at a pace that is half as slow again, as a real virtual machine did."""
    is_slow = generator.random(_CLEAN_RUNS) < generator.uniform(0, 1.1)
    return generator.normal(1, 0.03) * (1 + 0.5 * is_slow) * generator.normal(1, 0.02, _CLEAN_RUNS)


NOISY_HOST = "processes up to 25% apart"
HOSTS: dict[str, Host] = {
    NOISY_HOST: unequal_processes(0.25),
    "two paces": two_paces,
    "processes up to 8% apart": unequal_processes(0.08),
}
LAUNCH_BOUND_CASES = {
    "equal": Case(Engine(), at_least=95),
    "+10% launches": Case(Engine(launches=110), at_most=5),
    "+10% GPU work that the launches hide": Case(Engine(work_ms=0.715), at_least=95),
    "+10% GPU work that they do not hide": Case(Engine(work_ms=1.65), a=Engine(work_ms=1.5), at_most=5),
    "+10% launches and -30% GPU work": Case(Engine(launches=110, work_ms=0.45), at_most=5),
    "-30% launches and +130% GPU work": Case(Engine(launches=70, work_ms=1.5)),
    "+30% launches in the same time": Case(Engine(launches=130, launch_ms=0.01 / 1.3)),
    "+10% enqueue at an equal count": Case(Engine(launch_ms=0.011)),
    "+30% enqueue at an equal count": Case(Engine(launch_ms=0.013), at_most=5),
}


def held_process(generator: np.random.Generator, engine: Engine, host: Host) -> Run:
    """Returns one process's clean and held inferences. Its GPU work is steady to 1%."""
    work_ms = engine.work_ms * generator.normal(1, 0.01)
    clean = blank_rows(_CLEAN_RUNS)
    clean["enqueue_ms"] = engine.launches * engine.launch_ms * host(generator)
    clean["compute_ms"] = np.maximum(clean["enqueue_ms"], work_ms)
    held = blank_rows(_HELD_RUNS)
    held["pass"] = Pass.HELD
    held["compute_ms"] = work_ms
    held["launches"] = engine.launches
    return Run("synthetic", samples=np.concatenate([clean, held]), was_interleaved=True)


def launch_bound_rates(case: Case, host: Host, pairs: int, most_rounds: int = 24) -> dict[str, float]:
    """Returns how often a live gate passes, trips, and is settled by its first three rounds."""
    generator = np.random.default_rng(0)
    outcomes = defaultdict(list)
    for _ in range(pairs):
        a: list[Run] = []
        b: list[Run] = []
        while not a or (len(a) < most_rounds and not _is_settled_when_held(a, b)):
            for _ in range(len(a) or 3):
                a.append(held_process(generator, case.a, host))
                b.append(held_process(generator, case.b, host))
        status = check_gate(Comparison(a, b), LIMIT).exit_status
        outcomes["passes"].append(status == PASSED)
        outcomes["trips"].append(status == TRIPPED)
        outcomes["is settled at once"].append(len(a) == 3)
    return {what: 100 * np.mean(happened) for what, happened in outcomes.items()}


def _is_settled_when_held(a: list[Run], b: list[Run]) -> bool:
    return is_settled(judge(a, b, Metric(), 0), LIMIT, launch_bound_of(a, b))


def _launch_bound_results(pairs: int) -> list[Result]:
    results = []
    for host_name, host in HOSTS.items():
        for name, case in LAUNCH_BOUND_CASES.items():
            percent = launch_bound_rates(case, host, pairs)
            note = f"{percent['trips']:.1f}% trip; {percent['is settled at once']:.1f}% are settled in three rounds"
            what = f"launch-bound, {host_name}, {name}: passes, % of {pairs:,}"
            results.append(Result(what, percent["passes"], case.at_least, case.at_most, note))
    return results


def measure(pairs: int = 1000) -> list[Result]:
    results = []
    for name in NOISES:
        least = 95 if name == QUIET else None
        bounds = [(None, 10), (None, 5), (least, None), (least, None)]
        results += [
            Result(f"{name}: {what}, % of {pairs:,} pairs", percent, *bound)
            for (what, percent), bound in zip(rates(name, pairs).items(), bounds)
        ]
    results += [
        Result(f"two live engines, {change:+.0%}: passes, %", live_pass_rate(change, pairs), *bound)
        for change, bound in ((0, (95, None)), (0.05, (None, None)), (0.1, (None, 5)))
    ]
    return results + _launch_bound_results(pairs // 4)
