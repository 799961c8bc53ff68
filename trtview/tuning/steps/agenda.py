"""The steps that a tuning has yet to try, in their order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from trtview.analysis.findings.ranking import findings_of
from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.run import Run
from trtview.model.tuning import Tuning
from trtview.tuning.steps.baseline import Baseline
from trtview.tuning.steps.step import Recipe, Step


class Attempt(NamedTuple):
    """A step, and the recipe that it is added to."""

    parent: Recipe
    step: Step

    @property
    def recipe(self) -> Recipe:
        return self.parent.with_step(self.step)


class Agenda:
    """Holds those of the allowed steps that apply. `leading` is always the recipe of the best variant so far.

    The steps that need no build go first. They take a moment, and gaps between launches would hide a faster kernel.
    Then comes the step whose finding promises most.
    """

    def __init__(self, baseline: Baseline, allowed: Iterable[Step]) -> None:
        self._baseline = baseline
        if not baseline.settings.engine.is_onnx:
            allowed = [step for step in allowed if step.is_at_run_time]
        allowed = list(allowed)
        self._steps = [step for step in allowed if step.applies(baseline)]
        self._untried = list(self._steps)
        self._gains_ms: Mapping[str | None, float] = {}  # by finding
        self.ruled_out = {step.name: reason for step in allowed if (reason := step.why_not(baseline))}

    def read_findings(self, leading_run: Run) -> None:
        self._gains_ms = {finding.id: finding.gain_ms or 0 for finding in findings_of(RunAnalysis(leading_run))}

    def left(self, leading: Recipe, tuning: Tuning) -> list[Step]:
        """Returns the steps that could be tried next, in their order."""
        due = [step for step in self._untried if step.is_due(self._baseline, leading, tuning)]
        return self._in_order(due) or [step for step in self._steps if _is_worth_another_try(step, leading, tuning)]

    def take(self, leading: Recipe, tuning: Tuning) -> Attempt | None:
        """Strikes off the next step, and returns it."""
        steps = self.left(leading, tuning)
        if not steps:
            return None
        if steps[0] in self._untried:
            self._untried.remove(steps[0])
        return Attempt(leading, steps[0])

    def forecast(self, leading: Recipe, tuning: Tuning) -> list[Attempt]:
        """Returns what would be tried from here on, if each step did as it usually does."""
        attempts = []
        for step in self._in_order(self._untried):
            if step.is_foreseeable and step.is_due(self._baseline, leading, tuning):
                attempts.append(Attempt(leading, step))
                if step.usually_wins:
                    leading = leading.with_step(step)
        return attempts

    def _in_order(self, steps: list[Step]) -> list[Step]:
        return sorted(steps, key=lambda step: (step.tier, -self._gains_ms.get(step.finding, 0)))


def _is_worth_another_try(step: Step, leading: Recipe, tuning: Tuning) -> bool:
    """Says whether a run-time step lost on an earlier engine.

    Such a step saves a fixed time, which can be too little for one engine and enough for a faster one.
    """
    tries = [variant for variant in tuning.variants if variant.step == step.name]
    if not step.is_at_run_time or not tries or step in leading.steps:
        return False
    latest = tries[-1]
    earlier_steps = set(latest.name.split("+"))
    return not latest.problem and not leading.engine_steps <= earlier_steps
