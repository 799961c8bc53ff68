"""Tries one step at a time on top of what has won, and confirms the winner."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

from trtview.collect.feed import Status
from trtview.model.check import Fault
from trtview.model.errors import TrtviewError
from trtview.model.run import Run
from trtview.model.tuning import BASELINE, Tuning, Variant
from trtview.tuning import referee
from trtview.tuning.bench import Bench, LoadedVariant
from trtview.tuning.goal import Goal
from trtview.tuning.look_ahead import LookAhead
from trtview.tuning.output_judge import OutputJudge
from trtview.tuning.quantising.quantiser import Quantiser
from trtview.tuning.steps.agenda import Agenda, Attempt
from trtview.tuning.steps.baseline import Baseline
from trtview.tuning.steps.quantised import Refinement
from trtview.tuning.steps.step import Recipe, Slot, Step
from trtview.tuning.stopped import Stopped
from trtview.tuning.variant_builder import BuiltVariant, VariantBuilder

_CONFIRMATION_S = 20.0
_MOST_CONFIRMATION_SHARE = 0.25  # of the time limit


class Tools(NamedTuple):
    """All that needs a GPU or a model."""

    builder: VariantBuilder
    bench: Bench
    judge: OutputJudge
    quantiser: Quantiser
    cores: int


class Tuner:
    """Decides what is tried next, on top of the best so far.

    `run` blocks, and gives each new state of the tuning to `publish`. Another thread may read `status` and set `stop`.
    """

    # These are known once `has_baseline` is true.
    baseline: Baseline
    _agenda: Agenda
    _original: LoadedVariant  # the baseline's engine
    _leader: LoadedVariant  # the best so far
    _unquantised_run: Run  # of the last leader that was not quantised

    def __init__(
        self,
        tuning: Tuning,
        goal: Goal,
        tools: Tools,
        publish: Callable[[Tuning], None],
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._goal = goal
        self._builder = tools.builder
        self._bench = tools.bench
        self._judge = tools.judge
        self._quantiser = tools.quantiser
        self._look_ahead = LookAhead(tools.builder, tools.bench, tools.judge, tools.cores)
        self._tried: dict[str, Recipe] = {}  # by the last step
        self._publish = publish
        self._clock = clock
        self._ends_at = clock() + goal.time_limit_s
        self._stops_at = math.inf  # only the search is cut short, and never the baseline or the confirmation
        self.tuning = tuning
        self.status = Status("Starting", 0.0, self._ends_at)
        self.stop = threading.Event()

    @property
    def has_baseline(self) -> bool:
        return bool(self.tuning.variants)

    @property
    def best(self) -> BuiltVariant:
        """The winner, or the baseline where nothing has won."""
        return self._leader.built if self.tuning.best else self._original.built

    def run(self) -> None:
        """Tunes until the steps or the time run out, or `stop` is set. Raises where the baseline fails."""
        with contextlib.suppress(Stopped):
            with contextlib.closing(self._look_ahead):
                self._measure_baseline()
                self._search()
            self._confirm()

    def update(self, **changes: Any) -> None:
        self.tuning = replace(self.tuning, **changes)
        self._publish(self.tuning)

    def _progress(self, text: str) -> None:
        """Notes what is being done, and raises where it is time to stop. All work that takes time calls this."""
        if self.stop.is_set() or self._clock() > self._stops_at:
            raise Stopped
        done = len(self.tuning.variants)
        fraction = done / (done + len(self.tuning.untried) + 1)
        self.status = Status(text or self.status.text, fraction, self._ends_at)

    def _measure_baseline(self) -> None:
        bench = self._bench
        original = self._load_baseline()
        self._agenda = Agenda(self.baseline, self._goal.steps)
        self._look_ahead.build(self._agenda.forecast(Recipe(), self.tuning), self.baseline)
        self._look_ahead.load_passes(original)
        start = self._judge.start(original.built, self._progress)
        bench.await_loading(original, self._progress)
        turns = bench.turns([original], self._progress)
        turns.take(2 * referee.FIRST_TURNS)
        timing = turns.timing(original.session, original.session, "compute_ms")
        variant = Variant(BASELINE, against_baseline=timing, outputs=start.baseline, build_s=original.built.build_s)
        if own_test := self._goal.own_test:
            score = own_test.score(original.built.engine_path, self._progress)
            variant = replace(variant, score=score)
            self.tuning = replace(self.tuning, least_score=own_test.max_drop.least_score(score))
        self._profile_layers(original)
        self._take_as_leader(original)

        warnings = list(start.warnings)
        if self.baseline.model.problem:
            warnings.append(self.baseline.model.problem)
        self.tuning = replace(
            self.tuning, reference=start.reference, input_sets=start.case_count, ruled_out=self._agenda.ruled_out
        )
        self._add(variant, warnings)

    def _load_baseline(self) -> LoadedVariant:
        """Builds and loads the user's own engine, and looks into the model meanwhile."""
        with ThreadPoolExecutor(1) as beside:
            model_facts = beside.submit(self._builder.survey_model)
            original = self._bench.load(self._builder.build_baseline(self._progress))
            self._bench.admit(original)
            self._bench.await_loading(original, self._progress)  # alone, as it looks for other processes on the GPU
        self._original = original
        self.baseline = self._builder.baseline_of(original.session.run, model_facts.result())
        return original

    def _take_as_leader(self, variant: LoadedVariant) -> None:
        self._leader = variant
        self._agenda.read_findings(variant.session.run)
        if not variant.built.recipe.has(Slot.QUANTISATION):
            self._unquantised_run = variant.session.run

    def _add(self, variant: Variant | None, warnings: Sequence[str] = ()) -> None:
        """Publishes the tuning with one more step behind it, which may have come to no variant."""
        tuning = self.tuning
        if variant:
            tuning = replace(tuning, variants=[*tuning.variants, variant])
        untried = [step.name for step in self._agenda.left(self._leader.built.recipe, tuning)]
        self.update(variants=tuning.variants, untried=untried, warnings=[*tuning.warnings, *warnings])

    def _search(self) -> None:
        """Tries steps for as long as that leaves time to confirm the winner."""
        reserved_s = min(_CONFIRMATION_S, _MOST_CONFIRMATION_SHARE * self._goal.time_limit_s)
        self._stops_at = self._ends_at - reserved_s
        with contextlib.suppress(Stopped):
            while attempt := self._agenda.take(self._leader.built.recipe, self.tuning):
                self._add(self._try(attempt))
                if self._original.session.has_ended or self._leader.session.has_ended:
                    break
        self._stops_at = math.inf

    def _try(self, attempt: Attempt) -> Variant | None:
        """Returns how the attempt came out, or None where there was nothing to try. A failure is its own alone."""
        step = attempt.step
        recipe = attempt.recipe
        self._tried[step.name] = recipe
        variant = Variant(recipe.name, recipe.changes, attempt.parent.name, changes_interface=recipe.changes_interface)
        try:
            self._progress("")
            if step.mends:
                variant = replace(variant, mended_fault=self._search_for_a_cure(step, self._tried[step.mends]))
            if isinstance(step, Refinement) and not self._choose_products(step):
                return None
            likely_leader = recipe if step.usually_wins else attempt.parent
            upcoming = self._agenda.forecast(likely_leader, self.tuning)
            ready = self._look_ahead.ready(attempt, upcoming, self.baseline, self._progress)
            if not step.is_at_run_time:
                variant = replace(variant, build_s=ready.built.build_s)
            if ready.loaded is None:
                return replace(variant, is_same_engine=True)
            return self._measure(ready.loaded, replace(variant, outputs=ready.outputs), step)
        except TrtviewError as error:
            return replace(variant, problem=step.failure_text(error, self.baseline))

    def _progress_of(self, step: Step) -> Callable[[str], None]:
        return lambda text: self._progress(text and f"{step.name}: {text}")

    def _search_for_a_cure(self, step: Step, failed: Recipe) -> Fault | None:
        """Finds the nodes that the step is to keep in FP32, and returns the fault that this avoids."""
        job = self._builder.job_with(step, self.baseline)
        cure = self._judge.find_cure(failed, step.precision(self.baseline), job, self._progress_of(step))
        if cure is None:
            return None
        self.baseline = self.baseline._replace(cures={**self.baseline.cures, step.name: cure.change})
        return cure.fault

    def _choose_products(self, step: Refinement) -> bool:
        """Finds the products that the step is to leave unquantised, and returns whether there are any."""
        leading = self._leader.built.recipe
        progress = self._progress_of(step)
        products = self._quantiser.products_to_leave_out(step, leading, self.baseline, self.tuning, progress)
        self.baseline = self.baseline.leaving_out(step.name, products)
        return bool(products)

    def _measure(self, challenger: LoadedVariant, variant: Variant, step: Step) -> Variant:
        """Runs the variant, and makes it the leader where it wins. Whichever of the two loses is retired."""
        self._bench.admit(challenger)
        loser = challenger
        try:
            if challenger.lacks_its_cuda_graph:
                return replace(variant, outputs=None, problem="It cannot be captured in a CUDA graph.")
            variant = self._weigh(challenger, variant, step)
            self._profile_layers(challenger)
            if step.slot is Slot.QUANTISATION:
                quantisation = self._quantiser.assess(challenger.built, challenger.session.run, self._unquantised_run)
                variant = replace(variant, quantisation=quantisation)
            if variant.was_kept:
                loser = self._leader
                self._take_as_leader(challenger)
            return variant
        finally:
            if loser is not self._original:
                self._bench.retire(loser)

    def _profile_layers(self, variant: LoadedVariant) -> None:
        """Times the layers. A stop gives those up, and keeps the variant, which has been judged and timed by then."""
        with contextlib.suppress(Stopped):
            self._bench.profile_layers(variant, self._progress)

    def _weigh(self, challenger: LoadedVariant, variant: Variant, step: Step) -> Variant:
        """Times the challenger in turn with the baseline and the leader, and says whether it is to be kept."""
        self._progress(f"{variant.name}: Measuring")
        turns = self._bench.turns([self._original, self._leader, challenger], self._progress)
        variant = referee.timed(
            variant,
            turns,
            self.tuning,
            step.metric,
            original=self._original,
            leader=self._leader,
            challenger=challenger,
        )
        return referee.decided(variant, challenger.built.engine_path, self.tuning, self._goal, self._progress_of(step))

    def _confirm(self) -> None:
        """Measures the winner against the baseline again, as the best of many tries is partly luck."""
        if self._leader is self._original:
            return
        winner = self._leader.built
        metrics = sorted({"compute_ms", *(step.metric for step in winner.recipe.steps)})
        try:
            timings = self._bench.time_in_fresh_processes(
                self._original.built,
                winner,
                metrics,
                self._goal.min_effect,
                lambda text: self._progress(f"Confirming: {text}"),
            )
        except TrtviewError as error:
            self.update(warnings=[*self.tuning.warnings, f"The winner could not be measured again. {error}"])
            return
        won = [timing for timing in timings if timing.is_won(self._goal.min_effect)]
        self.update(confirmation=(won or timings)[0])
