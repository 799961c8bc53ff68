"""Learns from each quantised variant, and chooses the products that the next one leaves out."""

from __future__ import annotations

from trtview.analysis.compare.comparison import Comparison
from trtview.analysis.compare.quantised import quantising_cost
from trtview.analysis.compare.quantised_products import gains_by_product
from trtview.collect.turns import Progress
from trtview.model.run import Run
from trtview.model.tuning import Quantisation, Tuning
from trtview.tuning.quantising.calibrator import Calibrator
from trtview.tuning.quantising.choices import fragile_products
from trtview.tuning.steps.baseline import Baseline
from trtview.tuning.steps.quantised import Refinement, Trimmed, fastest_quantised, products_to_trim
from trtview.tuning.steps.step import Recipe
from trtview.tuning.variant_builder import BuiltVariant

_LEAST_GAIN_OVER_MIN_EFFECT = 2  # a widened layer brings conversions that the estimate lacks


class Quantiser:
    """Everything about a quantised variant that needs its measured layers."""

    def __init__(self, calibrator: Calibrator) -> None:
        self._calibrator = calibrator

    def assess(self, built: BuiltVariant, run: Run, unquantised_run: Run) -> Quantisation | None:
        """Sets a variant's layers against those of the best one that is not quantised."""
        if built.quantising is None:
            return None
        products = list(dict.fromkeys(place.product for place in built.quantising.places))
        comparison = Comparison([unquantised_run], [run])
        cost = None if comparison.flaw_in_sums else quantising_cost(comparison)
        return Quantisation(
            type="FP8" if built.quantising.is_fp8 else "INT8",
            products=len(products),
            unquantised=list(built.quantising.unquantised),
            calibration_sets=self._calibrator.sets_used,
            gains_ms=gains_by_product(comparison, products),
            losses=cost.text if cost else None,
        )

    def products_to_leave_out(
        self, step: Refinement, leading: Recipe, baseline: Baseline, tuning: Tuning, progress: Progress
    ) -> list[str]:
        """Returns all that the step is to leave unquantised, or nothing where it would change too little."""
        if isinstance(step, Trimmed):
            return products_to_trim(tuning, step.refines)
        start = fastest_quantised(tuning, step.quantised_type)
        assert start and start.quantisation and start.against_parent and start.outputs
        left_out = start.quantisation.unquantised
        plan = leading.with_step(step).edit_plan(baseline.leaving_out(step.name, left_out))
        fragile = fragile_products(
            self._calibrator.errors_by_product(plan, progress),
            start.quantisation.gains_ms,
            error=start.outputs.error or 0,
            tolerance=tuning.tolerance,
            gain_ms=-start.against_parent.delta_ms,
            least_gain_ms=_LEAST_GAIN_OVER_MIN_EFFECT * tuning.min_effect * start.against_parent.before_ms,
        )
        if not fragile:
            return []
        return [*left_out, *fragile]
