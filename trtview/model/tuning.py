"""A tuning: the variants that were tried, and how each came out."""

from dataclasses import dataclass, field
from typing import Dict, List, Optional

from trtview.model.check import ONNX_RUNTIME, Fault, Verdict
from trtview.model.paired_timing import PairedTiming

BASELINE = "baseline"  # the name of the variant that has no steps

# The bounds of what a recording may hold, as it is untrusted.
_SHORTEST_MS = 1e-9
_LONGEST_MS = 1e12
_LARGEST_ERROR = 1e100


@dataclass(frozen=True)
class Outputs:
    """A variant's outputs against the right ones, at their worst over every output and set of inputs."""

    error: Optional[float] = None  # None where none can be taken
    cosine: Optional[float] = None
    top1_agreement: Optional[float] = None
    non_finite: int = 0  # NaNs and infinities that were not expected
    small_part_error: float = 0.0  # only a tuning with no `reference` has this apart from `error`
    verdict: Optional[Verdict] = None  # and only such a tuning lacks this
    input_sets: Optional[int] = None  # fewer than the tuning's, for a variant that was calibrated on the others
    top1_samples: Optional[int] = None

    def are_within(self, tolerance: float) -> bool:
        if self.error is None or self.non_finite:
            return False
        return max(self.error, self.small_part_error) <= tolerance

    def are_right(self, tolerance: float) -> bool:
        if self.verdict is None:
            return self.are_within(tolerance)
        return self.verdict is Verdict.RIGHT


@dataclass(frozen=True)
class Quantisation:
    """The Q/DQ nodes that a tuning gave a variant, and what they did to its layers."""

    type: str  # "INT8" or "FP8"
    products: int  # the convolutions and matrix products that are quantised
    unquantised: List[str]  # those that were left out on purpose
    calibration_sets: Optional[int]  # None where a calibration cache gave the scales
    gains_ms: Dict[str, float] = field(default_factory=dict)  # by product, over the best variant without Q/DQ
    losses: Optional[str] = None  # where it loses time, in words


@dataclass(frozen=True)
class Variant:
    """The baseline with some steps taken, and what was measured of it."""

    name: str  # its steps, joined by "+"
    changes: List[str] = field(default_factory=list)  # from the baseline
    parent: Optional[str] = None  # the best so far, when it was tried
    against_baseline: Optional[PairedTiming] = None
    against_parent: Optional[PairedTiming] = None
    outputs: Optional[Outputs] = None
    build_s: Optional[float] = None
    problem: Optional[str] = None
    is_same_engine: bool = False  # as its parent's, byte for byte
    changes_interface: bool = False
    costs_accuracy: bool = False  # it gains little, with many times its parent's error
    mended_fault: Optional[Fault] = None  # what its nodes in FP32 avoid
    was_kept: bool = False
    quantisation: Optional[Quantisation] = None
    score: Optional[float] = None  # in the user's own test

    @property
    def step(self) -> str:
        """The name of the step that it adds to its parent."""
        return self.name.rpartition("+")[2]

    def is_wrong(self, tolerance: float) -> bool:
        """Says whether its outputs were checked, and failed."""
        return self.outputs is not None and not self.outputs.are_right(tolerance)

    def has_failed_its_check(self, tuning: "Tuning") -> bool:
        """Says whether it may not win. The user's own test decides where it was run, and otherwise the outputs do."""
        if self.score is None or tuning.least_score is None:
            return self.is_wrong(tuning.tolerance)
        return self.score < tuning.least_score


@dataclass(frozen=True)
class Tuning:
    """A tuning as it stands."""

    name: str
    tolerance: float
    min_effect: float
    has_real_inputs: bool
    is_of_an_engine: bool
    input_sets: int
    variants: List[Variant] = field(default_factory=list)  # the baseline first
    confirmation: Optional[PairedTiming] = None  # of the last that was kept, in fresh processes
    untried: List[str] = field(default_factory=list)
    command: List[str] = field(default_factory=list)  # trtexec's, for the best
    warnings: List[str] = field(default_factory=list)
    reference: Optional[str] = None  # whose outputs are right. With none, it was the baseline's, by their largest
    least_score: Optional[float] = None  # that passes the user's own test
    ruled_out: Dict[str, str] = field(default_factory=dict)  # why, by the step

    @property
    def leader(self) -> Optional[Variant]:
        """The last variant that was kept."""
        for variant in reversed(self.variants):
            if variant.was_kept:
                return variant
        return None

    @property
    def best(self) -> Optional[Variant]:
        """The winner. None where nothing won, or the leader did not win again."""
        if self.confirmation and not self.confirmation.is_won(self.min_effect):
            return None
        return self.leader

    @property
    def is_baseline_unsteady(self) -> bool:
        """Whether the baseline fails to repeat its own outputs, which sets a floor under every variant's error."""
        if self.reference == ONNX_RUNTIME or not self.variants:
            return False
        return self.variants[0].is_wrong(self.tolerance)

    @property
    def is_sound(self) -> bool:
        """Whether its figures could have been measured."""
        timings = [self.confirmation]
        errors = [self.tolerance]
        for variant in self.variants:
            timings += [variant.against_baseline, variant.against_parent]
            if variant.outputs:
                errors.append(variant.outputs.error or 0)
        is_scored = any(variant.score is not None for variant in self.variants)
        if is_scored and None in (self.least_score, self.variants[0].score):
            return False
        are_times_sound = all(_is_sound(timing) for timing in timings if timing)
        return are_times_sound and all(0 <= error < _LARGEST_ERROR for error in errors)


def _is_sound(timing: PairedTiming) -> bool:
    times_ms = (timing.before_ms, timing.after_ms)
    margins_ms = (timing.margin_ms, timing.before_margin_ms or 0, timing.after_margin_ms or 0)
    are_times_sound = all(_SHORTEST_MS < ms < _LONGEST_MS for ms in times_ms)
    return are_times_sound and all(0 <= ms < _LONGEST_MS for ms in margins_ms)
