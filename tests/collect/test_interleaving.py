"""How rounds of workers load and take turns, with stand-ins for the workers."""

import pytest

from trtview.collect import interleaving
from trtview.collect.worker_session import Job
from trtview.model.errors import OutOfMemoryError
from trtview.model.run import Run
from trtview.protocol.requests import TakeTurn
from trtview.protocol.settings import EngineSettings, Settings


class Gpu:
    """Has room for so many workers, and notes whose turn it was."""

    def __init__(self, room):
        self.room = room
        self.loaded = 0
        self.turns = ""
        self.loaded_at_each_wait = []


class Worker:
    start_request = 0
    spare_copies = 99

    def __init__(self, gpu, job):
        self._gpu = gpu
        self.run = Run(job.name)
        gpu.loaded += 1

    def send(self, request):
        if isinstance(request, TakeTurn):
            self._gpu.turns += self.run.name

    def await_reply(self, request, progress):
        self._gpu.loaded_at_each_wait.append(self._gpu.loaded)
        if self._gpu.loaded > self._gpu.room:
            raise OutOfMemoryError("It does not fit.")

    def close(self):
        self._gpu.loaded -= 1


def measured(monkeypatch, gpu, round_s=0.0, is_clear=None, **options):
    monkeypatch.setattr(interleaving, "WorkerSession", lambda job, *_: Worker(gpu, job))
    jobs = [Job(name, Settings(EngineSettings(name))) for name in "ab"]
    interleaved = interleaving.InterleavedRuns(jobs, round_s, lambda text: None, **options)
    interleaved.measure(2, is_clear)
    return interleaved.runs


@pytest.mark.parametrize(
    ("room", "turns", "was_interleaved"),
    [(4, "abba abba", True), (2, "ab ba ba ab", True), (1, "aa bb aa bb", False)],
    ids=["all rounds", "one round", "one engine"],
)
@pytest.mark.parametrize("loads_all_at_once", [False, True])
def test_as_many_workers_take_turns_as_fit(monkeypatch, room, turns, was_interleaved, loads_all_at_once):
    gpu = Gpu(room)
    a_runs, b_runs = measured(monkeypatch, gpu, loads_all_at_once=loads_all_at_once)
    assert gpu.turns == turns.replace(" ", "")
    assert [run.was_interleaved for run in a_runs + b_runs] == [was_interleaved] * 4


@pytest.mark.parametrize(("loads_all_at_once", "loading"), [(False, 2), (True, 4)])
def test_the_first_round_loads_alone_unless_all_are_to_load_at_once(monkeypatch, loads_all_at_once, loading):
    gpu = Gpu(4)
    measured(monkeypatch, gpu, loads_all_at_once=loads_all_at_once)
    assert gpu.loaded_at_each_wait[0] == loading


def test_engines_that_ran_one_after_the_other_say_so_once(monkeypatch):
    a_runs, _ = measured(monkeypatch, Gpu(1))
    assert [len(run.warnings) for run in a_runs] == [1, 0]


@pytest.mark.parametrize(("is_clear", "turns_each"), [(True, 4), (False, 12)])
def test_a_clear_result_ends_the_turns_after_a_third(monkeypatch, is_clear, turns_each):
    gpu = Gpu(4)
    measured(monkeypatch, gpu, round_s=0.6, is_clear=lambda sides: is_clear)
    assert len(gpu.turns) == 4 * turns_each
