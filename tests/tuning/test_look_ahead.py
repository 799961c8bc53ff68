"""Variants that are got ready side by side, on a simulated machine with many cores."""

import random

import pytest

from tests.tuning.simulated import Behaviour, Simulation, baseline_of

STEPS = "graph spin-wait fp16 space-to-depth bf16 level-5 aux-streams"
AS_USUAL = {
    "graph": Behaviour(7),
    "graph+fp16": Behaviour(5),
    "graph+fp16+space-to-depth": Behaviour(3),
}


class RandomBehaviours(dict):
    """Gives each variant a time of its own, and some a wrong output or a failed build."""

    def __init__(self, seed):
        super().__init__(baseline=Behaviour())
        self._seed = seed

    def get(self, name, _default):
        draw = random.Random(f"{self._seed} {name}")
        fails_at = draw.choice([None] * 8 + ["build", "run"])
        return super().get(name, Behaviour(draw.uniform(3, 10), error=draw.choice([0, 0, 0, 0.5]), fails_at=fails_at))


def simulation(behaviours, steps=STEPS, tensorrt="RTX 1.6.1", cores=16):
    return Simulation(steps, behaviours, baseline_of(tensorrt), cores=cores)


@pytest.mark.parametrize("tensorrt", ["RTX 1.6.1", "10.3.0"])
@pytest.mark.parametrize("seed", range(10))
def test_looking_ahead_changes_no_result_and_disturbs_no_timing(seed, tensorrt):
    in_turn = simulation(RandomBehaviours(seed), tensorrt=tensorrt, cores=1)
    ahead = simulation(RandomBehaviours(seed), tensorrt=tensorrt)
    assert ahead.run() == in_turn.run()
    assert ahead.workshop.recorded == in_turn.workshop.recorded
    assert not ahead.workshop.was_timed_while_loading
    assert ahead.workshop.loaded() == []


def test_variants_that_come_out_as_usual_are_loaded_together_and_once():
    tuned = simulation({"fp16": Behaviour(5), "fp16+space-to-depth": Behaviour(3)}, "fp16 space-to-depth level-5")
    tuned.run()
    assert len(tuned.workshop.loaded_at_each_timing[1]) == 4
    assert len(tuned.workshop.sessions) == 4


def test_a_builder_that_times_tactics_builds_only_what_has_its_turn():
    tuned = simulation({}, "fp16 space-to-depth level-5", tensorrt="10.3.0")
    tuned.run()
    assert tuned.workshop.built == [set(), {"fp16"}, {"space-to-depth"}, {"level-5"}]
    assert tuned.workshop.loaded_at_each_build[1:] == [["baseline"]] * 3


def test_with_little_memory_one_variant_is_loaded_at_a_time():
    tuned = simulation(AS_USUAL)
    tuned.workshop.spare_copies = 3
    tuned.run()
    assert max(map(len, tuned.workshop.loaded_at_each_timing)) == 3


def test_memory_that_runs_out_side_by_side_fails_no_variant():
    tuned = simulation(AS_USUAL)
    tuned.workshop.most_loaded = 3
    tuning = tuned.run()
    assert not any(variant.problem for variant in tuning.variants)
    assert tuning.best.name == "graph+fp16+space-to-depth"
