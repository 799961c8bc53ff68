"""A builder, a bench and a clock for a tuner, with no GPU and no process. Each test says how its variants behave."""

import threading
from dataclasses import dataclass, field
from typing import NamedTuple

from trtview.model.environment import Environment
from trtview.model.errors import BuildError, GpuError, OutOfMemoryError
from trtview.model.paired_timing import PairedTiming
from trtview.model.run import Run
from trtview.model.tuning import BASELINE, Outputs, Quantisation, Tuning
from trtview.protocol.settings import EngineSettings, Settings
from trtview.tuning.goal import Goal
from trtview.tuning.output_judge import Start
from trtview.tuning.steps.baseline import Baseline, ModelFacts
from trtview.tuning.steps.catalogue import STEPS
from trtview.tuning.steps.step import Recipe
from trtview.tuning.tuner import Tools, Tuner

BUILD_S = 10.0
TENSORS = [{"name": "x", "mode": "input", "dtype": "FLOAT"}, {"name": "y", "mode": "output", "dtype": "FLOAT"}]


def baseline_of(tensorrt="10.3.0", aux_streams=0, graph=None, model=None, is_onnx=True, **build):
    """An FP32 model with a stem, unless `model` says otherwise."""
    settings = Settings(EngineSettings("m.onnx", is_onnx)).with_build(**build)
    run = Run("baseline", environment=Environment(tensorrt=tensorrt, aux_streams=aux_streams), tensors=TENSORS)
    run.origins.graph = graph
    return Baseline(
        settings, run, model or ModelFacts(["space-to-depth"], has_fp32_weights=True), why_no_calibration="No inputs."
    )


def calibrated_baseline(tensorrt="10.3.0", **options):
    return baseline_of(tensorrt, **options)._replace(why_no_calibration=None)


def recipe(step_names):
    return Recipe(tuple(STEPS[name] for name in step_names))


def untuned():
    return Tuning("m.onnx", tolerance=0.01, min_effect=0.02, has_real_inputs=False, is_of_an_engine=False, input_sets=1)


class Behaviour(NamedTuple):
    ms: float = 8.0
    wall_ms: float | None = None
    fresh_ms: float | None = None  # in fresh processes
    noise_ms: float = 0.0  # added and taken away by turns
    error: float = 0.0
    engine: str | None = None  # variants that name the same one are the same byte for byte
    fails_at: str | None = None  # "build", "run" or "fresh processes"
    lacks_its_cuda_graph: bool = False
    gains_ms: dict | None = None  # by quantised product

    def time_ms(self, metric):
        if metric == "wall_ms" and self.wall_ms:
            return self.wall_ms
        return self.ms

    def fail_at(self, stage):
        if self.fails_at == stage:
            kind = BuildError if stage == "build" else GpuError
            raise kind(f"It failed in its {stage}.")


class Built(NamedTuple):
    recipe: Recipe
    behaviour: Behaviour
    build_s: float = BUILD_S

    @property
    def engine_path(self):
        return "+".join(sorted(self.recipe.engine_steps))

    def is_same_engine_as(self, other):
        return self.behaviour.engine is not None and self.behaviour.engine == other.behaviour.engine


@dataclass(eq=False)
class Session:
    name: str
    behaviour: Behaviour
    run: Run = field(default_factory=lambda: Run("variant"))
    has_ended: bool = False
    is_loading: bool = True
    turns: int = 0

    def close(self):
        self.has_ended = True


class Loaded(NamedTuple):
    built: Built
    session: Session

    @property
    def lacks_its_cuda_graph(self):
        return self.built.behaviour.lacks_its_cuda_graph


class Turns:
    def __init__(self, sessions):
        self._sessions = set(sessions)
        self._taken = 0

    def take(self, count):
        self._taken += count
        for session in self._sessions:
            session.turns += count

    def timing(self, before, after, metric):
        return PairedTiming.of_blocks(metric, self._blocks_ms(before, metric), self._blocks_ms(after, metric))

    def _blocks_ms(self, session, metric):
        behaviour = session.behaviour
        return [behaviour.time_ms(metric) + behaviour.noise_ms * (-1) ** turn for turn in range(self._taken)]


class Workshop:
    """Stands in for the builder, the bench, the judge and the quantiser. Only builds take time."""

    def __init__(self, behaviours, baseline):
        self._behaviours = behaviours
        self._baseline = baseline
        self._building = threading.Lock()
        self._retired = []
        self.now_s = 0.0
        self.cure = None
        self.fragile_products = []
        self.spare_copies = 100
        self.most_loaded = 100  # beyond which memory runs out
        self.built = []  # the steps of each engine
        self.sessions = []
        self.recorded = []
        self.loaded_at_each_build = []
        self.loaded_at_each_timing = []
        self.was_timed_while_loading = False
        self.on_build = lambda name: None
        self.on_profile = lambda name: None

    def loaded(self):
        return [session.name for session in self.sessions if not session.has_ended]

    def build_baseline(self, progress):
        return self.build(Recipe(), None, progress)

    def survey_model(self):
        return self._baseline.model

    def baseline_of(self, run, model):
        return self._baseline

    def is_built(self, recipe):
        return recipe.engine_steps in self.built

    def edit(self, recipe, baseline, progress):
        pass

    def build(self, recipe, baseline, progress):
        behaviour = self._behaviours.get(recipe.name, Behaviour())
        with self._building:
            if not self.is_built(recipe):
                self.loaded_at_each_build.append(self.loaded())
                self.on_build(recipe.name)
                self.now_s += BUILD_S
                progress("Building")
                self.built.append(recipe.engine_steps)
        behaviour.fail_at("build")
        return Built(recipe, behaviour)

    def load(self, built):
        session = Session(built.recipe.name, built.behaviour)
        self.sessions.append(session)
        return Loaded(built, session)

    def load_passes(self, variant):
        variant.session.is_loading = True

    def await_loading(self, variant, progress):
        variant.session.is_loading = False
        if len(self.loaded()) > self.most_loaded:
            raise OutOfMemoryError("Out of memory.")

    def admit(self, variant):
        self.recorded.append(variant.session.name)

    def retire(self, variant):
        self._retired.append(variant.session)
        variant.session.is_loading = False

    def close_retired(self):
        for session in self._retired:
            session.close()

    def assess(self, built, run, unquantised_run):
        quantised_type = next(step.quantised_type for step in built.recipe.steps if hasattr(step, "quantised_type"))
        return Quantisation(quantised_type, 3, [], 6, built.behaviour.gains_ms or {})

    def products_to_leave_out(self, step, leading, baseline, tuning, progress):
        return self.fragile_products if "mixed" in step.name else ["costly"]

    def start(self, baseline, progress):
        return Start(BASELINE, 1, self.judge(baseline, progress), [])

    def judge(self, built, progress):
        built.behaviour.fail_at("run")
        return Outputs(built.behaviour.error)

    def job_with(self, step, baseline):
        return None

    def find_cure(self, failed, precision, job, progress):
        return self.cure

    def turns(self, variants, progress):
        self.loaded_at_each_timing.append(self.loaded())
        self.was_timed_while_loading |= any(session.is_loading for session in self.sessions)
        return Turns(variant.session for variant in variants)

    def profile_layers(self, variant, progress):
        self.on_profile(variant.session.name)
        progress("Profiling")

    def time_in_fresh_processes(self, before, after, metrics, min_effect, progress):
        progress("Measuring")
        after.behaviour.fail_at("fresh processes")
        timings = []
        for metric in metrics:
            after_ms = after.behaviour.fresh_ms or after.behaviour.time_ms(metric)
            timings.append(PairedTiming(metric, before.behaviour.time_ms(metric), after_ms, margin_ms=0.01))
        return timings

    def end_workers(self):
        for session in self.sessions:
            session.close()


class Simulation:
    """A tuner in a workshop. `behaviours` go by the variant's whole name, and any other takes 8 ms and is right."""

    def __init__(
        self, steps, behaviours, baseline=None, time_limit_s=600.0, may_change_interface=False, cores=1, **goal
    ):
        allowed = [STEPS[name] for name in steps.split()]
        goal = Goal(0.01, 0.02, time_limit_s, allowed, may_change_interface, **goal)
        self.workshop = Workshop(behaviours, baseline or baseline_of())
        self.published = []
        tools = Tools(self.workshop, self.workshop, self.workshop, self.workshop, cores)
        self.tuner = Tuner(untuned(), goal, tools, self.published.append, clock=lambda: self.workshop.now_s)

    def run(self):
        self.tuner.run()
        return self.tuner.tuning
