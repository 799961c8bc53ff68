"""Runs a tuning's engines in workers, to time them and profile their layers."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from trtview.collect.held_recorder import HeldRecorder
from trtview.collect.interleaving import InterleavedRuns, Sides, timing_of
from trtview.collect.recorder import Recorder
from trtview.collect.turns import Progress, TimedTurns
from trtview.collect.worker_session import Job, WorkerSession
from trtview.model.paired_timing import PairedTiming
from trtview.protocol.requests import LoadPasses, Quit, RunPasses
from trtview.tuning.variant_builder import BuiltVariant

_TURN_S = 0.04
_PASS_BLOCKS = 4
_FRESH_PROCESSES = 4  # for each side
_FRESH_PROCESS_S = 0.25


@dataclass(eq=False)
class LoadedVariant:
    """A variant, and the worker that runs it."""

    built: BuiltVariant
    session: WorkerSession
    recorder: HeldRecorder
    loading_request: int  # the last that was sent to have it load something

    @property
    def lacks_its_cuda_graph(self) -> bool:
        """Whether it was to run as a CUDA graph, and could not be captured."""
        is_captured = self.session.run.environment.method.get("cuda_graph", False)
        return self.built.source.method.cuda_graph and not is_captured


class Bench:
    """Owns the workers. Each that is admitted is recorded as a run of its own, the baseline's first."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._recorded = 0
        self._loaded: list[LoadedVariant] = []
        self._retired: list[LoadedVariant] = []
        self.spare_copies = 0  # how many more of the baseline fit in memory

    def load(self, built: BuiltVariant) -> LoadedVariant:
        """Starts the variant's worker, and does not wait for it."""
        recorder = HeldRecorder(self._recorder)
        session = WorkerSession(built.job, recorder, recorded_as=0)
        variant = LoadedVariant(built, session, recorder, session.start_request)
        self._loaded.append(variant)
        return variant

    def load_passes(self, variant: LoadedVariant) -> None:
        """Has the worker load what `profile_layers` needs, and does not wait for that."""
        variant.loading_request = variant.session.send(LoadPasses())

    def await_loading(self, variant: LoadedVariant, progress: Progress) -> None:
        variant.session.await_reply(variant.loading_request, progress)
        self.spare_copies = self.spare_copies or variant.session.spare_copies

    def admit(self, variant: LoadedVariant) -> None:
        """Gives the variant its place in the recording."""
        variant.recorder.release(self._recorded)
        self._recorded += 1

    def turns(self, variants: Sequence[LoadedVariant], progress: Progress) -> TimedTurns:
        return TimedTurns([variant.session for variant in variants], _TURN_S, progress)

    def profile_layers(self, variant: LoadedVariant, progress: Progress) -> None:
        session = variant.session
        session.await_reply(session.send(RunPasses(_PASS_BLOCKS)), progress)

    def retire(self, variant: LoadedVariant) -> None:
        """Marks a worker for `close_retired`. To end it now would disturb the next variant's timing."""
        self._retired.append(variant)

    def close_retired(self) -> None:
        _close(self._retired)
        self._retired.clear()

    def time_in_fresh_processes(
        self, before: BuiltVariant, after: BuiltVariant, metrics: Sequence[str], min_effect: float, progress: Progress
    ) -> list[PairedTiming]:
        """Returns a timing for each metric, from workers of its own, which are not recorded."""

        def is_clear(sides: Sides) -> bool:
            timing = timing_of(sides, metrics[0])
            return timing.is_won(min_effect) and timing.is_clear(min_effect)

        interleaved = InterleavedRuns(
            [_clean_job(before), _clean_job(after)],
            _FRESH_PROCESS_S,
            progress,
            loads_all_at_once=self.spare_copies >= 2 * (_FRESH_PROCESSES + 1),
        )
        interleaved.measure(_FRESH_PROCESSES, is_clear)
        return [timing_of(interleaved.runs, metric) for metric in metrics]

    def end_workers(self) -> None:
        """Ends every worker that `load` has started."""
        _close(self._loaded)


def _close(variants: Sequence[LoadedVariant]) -> None:
    for variant in variants:
        variant.session.send(Quit())  # all at once, as each takes a moment to end
    for variant in variants:
        variant.session.close()


def _clean_job(built: BuiltVariant) -> Job:
    settings = built.job.settings.with_schedule(passes=["clean"], starts_alone=False)
    return dataclasses.replace(built.job, settings=settings)
