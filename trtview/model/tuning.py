"""A tuning: the variants that were tried, and how each came out."""

from dataclasses import dataclass, field
from typing import List, Optional, Tuple


@dataclass(frozen=True)
class Outputs:
    """A variant's against the baseline's, at their worst over every output and set of inputs."""

    error: Optional[float] = None  # the largest difference over the largest magnitude. None where none can be taken
    cosine: Optional[float] = None
    top1_agreement: Optional[float] = None
    non_finite: int = 0  # NaNs and infinities that the baseline does not have
    small_part_error: float = 0.0  # of channels far smaller than the rest, such as scores beside boxes

    def are_within(self, tolerance: float) -> bool:
        return self.error is not None and max(self.error, self.small_part_error) <= tolerance and not self.non_finite


@dataclass(frozen=True)
class Race:
    """Two engines that took turns."""

    metric: str  # compute_ms, latency_ms or wall_ms
    before_ms: float
    after_ms: float
    margin_ms: float  # half of the 95% interval of their difference

    @property
    def change(self) -> float:
        return self.after_ms / self.before_ms - 1

    @property
    def interval_ms(self) -> Tuple[float, float]:
        return self.after_ms - self.margin_ms, self.after_ms + self.margin_ms

    def is_won(self, min_effect: float) -> bool:
        return self.interval_ms[1] < self.before_ms and self.change <= -min_effect

    def is_undecided(self, min_effect: float) -> bool:
        """Not won, and the noise could hide a gain of twice the least that counts."""
        is_promising = self.change <= -min_effect or self.interval_ms[0] < (1 - 2 * min_effect) * self.before_ms
        return is_promising and not self.is_won(min_effect)


@dataclass(frozen=True)
class Variant:
    name: str
    changes: List[str] = field(default_factory=list)  # from the baseline
    parent: Optional[str] = None  # the best so far, when it was tried
    against_baseline: Optional[Race] = None
    against_parent: Optional[Race] = None
    outputs: Optional[Outputs] = None
    build_s: Optional[float] = None
    problem: Optional[str] = None
    is_same_engine: bool = False  # as its parent's, byte for byte
    changes_interface: bool = False
    was_kept: bool = False

    @property
    def step(self) -> str:
        """The one that it adds to its parent."""
        return self.name.rpartition("+")[2]


@dataclass(frozen=True)
class Tuning:
    name: str
    tolerance: float
    min_effect: float
    has_real_inputs: bool
    is_of_an_engine: bool
    input_sets: int
    variants: List[Variant] = field(default_factory=list)  # the baseline first
    confirmation: Optional[Race] = None  # of the last that was kept, in fresh processes
    untried: List[str] = field(default_factory=list)
    command: List[str] = field(default_factory=list)  # trtexec's, for the best
    warnings: List[str] = field(default_factory=list)

    @property
    def leader(self) -> Optional[Variant]:
        return next((each for each in reversed(self.variants) if each.was_kept), None)

    @property
    def best(self) -> Optional[Variant]:
        """None where nothing won, or the leader did not win again."""
        return None if self.confirmation and not self.confirmation.is_won(self.min_effect) else self.leader

    @property
    def is_baseline_unsteady(self) -> bool:
        """Its outputs do not repeat themselves, which sets a floor under every variant's error."""
        own = self.variants[0].outputs if self.variants else None
        return own is not None and not own.are_within(self.tolerance)

    @property
    def is_sound(self) -> bool:
        """A recording is untrusted."""
        races = [
            self.confirmation,
            *(race for each in self.variants for race in (each.against_baseline, each.against_parent)),
        ]
        times_ms = [ms for race in races if race for ms in (race.before_ms, race.after_ms, race.margin_ms + 1)]
        errors = [self.tolerance, *(each.outputs.error or 0 for each in self.variants if each.outputs)]
        return all(1e-9 < ms < 1e12 for ms in times_ms) and all(0 <= error < 1e100 for error in errors)
