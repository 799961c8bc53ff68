"""A step, which is one change that a tuning tries, and a recipe, which is the steps of one variant."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from trtview.checking.precision import Precision, with_change
from trtview.edits.plan import EditPlan
from trtview.model.check import Change
from trtview.model.errors import TrtviewError
from trtview.model.tuning import BASELINE, Tuning
from trtview.protocol.settings import Settings
from trtview.tuning.steps.baseline import Baseline


class Tier(IntEnum):
    """When a step has its turn. Within a tier, findings decide."""

    RUN_TIME = auto()  # it leaves the engine as it is
    MODEL = auto()
    QUANTISATION = auto()  # of the model as those steps have left it
    BUILDER = auto()


class Slot(Enum):
    """A recipe has at most one step in each slot, so a new one takes the place of the old."""

    PRECISION = auto()
    QUANTISATION = auto()


class Step:
    """Says where a change applies, how it edits the graph, and how it configures the builder or the run."""

    name: str  # for --steps, and in recordings
    change: str  # for people
    finding: str | None = None  # the one that predicts its gain
    metric = "compute_ms"  # in which it has to gain
    tier = Tier.MODEL
    slot: Slot | None = None
    usually_wins = False  # so the steps after it are built ahead on top of it
    is_foreseeable = True  # it can be built ahead: it needs no search first, and not every core
    changes_interface = False  # the engine's inputs or outputs get another type
    mends: str | None = None  # the precision step whose wrong outputs it puts right, once a search has found how
    narrow_type: str | None = None  # of a precision: "FP16" or "BF16"
    edit_order = 0  # lower ones edit first, in whichever order the steps were kept

    @property
    def is_at_run_time(self) -> bool:
        return self.tier is Tier.RUN_TIME

    def applies(self, baseline: Baseline) -> bool:
        """Says whether the step is possible for this model on this TensorRT."""
        raise NotImplementedError

    def why_not(self, baseline: Baseline) -> str | None:
        """Returns why the step does not apply, where a user would expect it to."""
        return None

    def failure_text(self, error: TrtviewError, baseline: Baseline) -> str:
        return str(error)

    def precision(self, baseline: Baseline) -> Precision:
        """Returns how the step's narrow type gets into a build."""
        return Precision(self.narrow_type, baseline.is_typed, has_scales=baseline.has_scales)

    def is_due(self, baseline: Baseline, leading: Recipe, tuning: Tuning) -> bool:
        """Says whether the step is worth trying yet, after what has been tried and kept."""
        return True

    def edit(self, plan: EditPlan, baseline: Baseline) -> None:
        """Adds to the plan what the step does to the graph."""

    def configure(self, settings: Settings, baseline: Baseline) -> Settings:
        """Returns the settings with what the step changes in them."""
        return settings


def with_switch(settings: Settings, switch: str) -> Settings:
    return settings.with_build(switches=[*settings.build.switches, switch])


class Recipe(NamedTuple):
    """The steps that lead from the baseline to a variant, in the order in which they were kept."""

    steps: tuple[Step, ...] = ()

    @property
    def name(self) -> str:
        return "+".join(step.name for step in self.steps) or BASELINE

    @property
    def changes(self) -> list[str]:
        return [step.change for step in self.steps]

    @property
    def changes_interface(self) -> bool:
        return any(step.changes_interface for step in self.steps)

    @property
    def engine_steps(self) -> frozenset[str]:
        """The names of the steps that make its engine what it is."""
        return frozenset(step.name for step in self.steps if not step.is_at_run_time)

    def has(self, slot: Slot) -> bool:
        return any(step.slot is slot for step in self.steps)

    def with_step(self, new: Step) -> Recipe:
        kept = self.steps
        if new.slot:
            kept = tuple(step for step in kept if step.slot is not new.slot)
        return Recipe((*kept, new))

    def edit_plan(self, baseline: Baseline) -> EditPlan:
        plan = EditPlan()
        for step in sorted(self.steps, key=lambda step: step.edit_order):
            step.edit(plan, baseline)
        return plan

    def settings(self, baseline: Baseline, fp32_nodes: Sequence[str] = ()) -> Settings:
        """Returns the variant's settings. `fp32_nodes` are those that its edit has chosen to keep in FP32."""
        settings = baseline.settings
        for step in self.steps:
            settings = step.configure(settings, baseline)
        return with_change(settings, Change(tuple(fp32_nodes)), baseline.is_typed)
