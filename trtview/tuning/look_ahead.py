"""Gets variants ready side by side, before their turn comes.

Editing a model needs only the CPU, and so does TensorRT-RTX's builder, so those go on while another variant is timed.
Loading and checking use the GPU. They are done for several variants at once, and all have ended before any is timed.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from trtview.collect.turns import Progress
from trtview.model.errors import OutOfMemoryError, TrtviewError
from trtview.model.tuning import Outputs
from trtview.tuning.bench import Bench, LoadedVariant
from trtview.tuning.once import result_of
from trtview.tuning.output_judge import OutputJudge
from trtview.tuning.steps.agenda import Attempt
from trtview.tuning.steps.baseline import Baseline
from trtview.tuning.stopped import Stopped
from trtview.tuning.variant_builder import BuiltVariant, VariantBuilder

_FEWEST_CORES = 6  # with fewer, work in the background would slow the launches that are being timed
_CORES_PER_BUILD = 4
_CORES_PER_LOAD = 2
_MOST_LOADS = 8
_COPIES_PER_LOAD = 4  # in GPU memory: the engine, its profiled context, its tracer and the check of its outputs


class Ready(NamedTuple):
    """A variant whose turn can come."""

    built: BuiltVariant
    loaded: LoadedVariant | None = None  # None where its engine is its parent's, byte for byte
    outputs: Outputs | None = None


class LookAhead:
    """With few cores or little memory it readies each variant when that is asked for, on the caller's thread."""

    def __init__(self, builder: VariantBuilder, bench: Bench, judge: OutputJudge, cores: int) -> None:
        self._builder = builder
        self._bench = bench
        self._judge = judge
        self._cores = cores
        self._builders = ThreadPoolExecutor(max(1, self._cores // _CORES_PER_BUILD))
        # The kernel ends a worker with the thread that started it, so these threads last as long as the search.
        self._loaders = ThreadPoolExecutor(_MOST_LOADS)
        self._builds: list[Future[None]] = []
        self._ready: dict[Attempt, Future[Ready]] = {}
        self._compiled: set[str] = set()  # the engines that have been loaded once
        self._is_closing = threading.Event()
        self._is_memory_short = False

    @property
    def has_cores_to_spare(self) -> bool:
        return self._cores >= _FEWEST_CORES

    @property
    def _can_load_side_by_side(self) -> bool:
        return self.has_cores_to_spare and self._bench.spare_copies >= _COPIES_PER_LOAD

    def build(self, upcoming: Sequence[Attempt], baseline: Baseline) -> None:
        """Starts on those variants in the background, in place of any that were waiting."""
        if not self.has_cores_to_spare:
            return
        for waiting in self._builds:
            waiting.cancel()
        attempts = [attempt for attempt in upcoming if not attempt.step.is_at_run_time]
        self._builds = [self._builders.submit(self._build_ahead, attempt, baseline) for attempt in attempts]

    def load_passes(self, variant: LoadedVariant) -> None:
        """Has a variant that has loaded get its layer and kernel passes ready, where that takes nothing from others."""
        if self._can_load_side_by_side:
            self._bench.load_passes(variant)

    def ready(self, attempt: Attempt, upcoming: Sequence[Attempt], baseline: Baseline, progress: Progress) -> Ready:
        """Returns that variant, with the GPU left quiet. It readies those upcoming ones that cost no more waiting."""
        self.build(upcoming, baseline)
        if attempt in self._ready:
            return self._ready.pop(attempt).result()
        self._drop_all_but(upcoming)
        self._bench.close_retired()
        if companions := self._companions(attempt, upcoming, baseline):
            self._ready_together([attempt, *companions], baseline, progress)
        if attempt in self._ready:
            return self._ready.pop(attempt).result()
        return self._make_ready(attempt, baseline, progress)

    def close(self) -> None:
        """Ends all work in the background, and then every worker on the bench."""
        self._is_closing.set()
        self._builders.shutdown(cancel_futures=True)
        wait(self._ready.values())
        self._bench.end_workers()
        self._loaders.shutdown()

    def _check_not_closing(self, _text: str = "") -> None:
        if self._is_closing.is_set():
            raise Stopped

    def _build_ahead(self, attempt: Attempt, baseline: Baseline) -> None:
        with contextlib.suppress(TrtviewError):  # the builder keeps it for when the variant's turn comes
            if baseline.builds_without_the_gpu:
                self._builder.build(attempt.recipe, baseline, self._check_not_closing)
            else:
                self._builder.edit(attempt.recipe, baseline, self._check_not_closing)

    def _companions(self, attempt: Attempt, upcoming: Sequence[Attempt], baseline: Baseline) -> list[Attempt]:
        if not self.has_cores_to_spare or self._is_memory_short:
            return []
        is_built = self._builder.is_built
        if not baseline.builds_without_the_gpu and not is_built(attempt.recipe):
            return []  # its builder times tactics
        candidates = [other for other in upcoming if other not in self._ready]
        if attempt.step.is_at_run_time or not baseline.builds_without_the_gpu:
            candidates = [other for other in candidates if is_built(other.recipe)]
        room = min(_MOST_LOADS, self._cores // _CORES_PER_LOAD, self._bench.spare_copies // _COPIES_PER_LOAD)
        return candidates[: max(0, room - 1 - len(self._ready))]

    def _ready_together(self, attempts: list[Attempt], baseline: Baseline, progress: Progress) -> None:
        for attempt in attempts:
            self._ready[attempt] = self._loaders.submit(self._make_ready, attempt, baseline, self._check_not_closing)
        for attempt in attempts:
            progress(f"Getting {', '.join(each.step.name for each in attempts if not self._ready[each].done())} ready")
            try:
                result_of(self._ready[attempt], lambda: progress(""))
            except OutOfMemoryError:  # that may be the others' doing
                self._is_memory_short = True
            except TrtviewError:
                continue
        if self._is_memory_short:
            self._drop_all_but([])
            self._bench.close_retired()

    def _drop_all_but(self, upcoming: Sequence[Attempt]) -> None:
        """Unloads the variants that were readied for a turn that will not come."""
        for attempt in [attempt for attempt in self._ready if attempt not in upcoming]:
            future = self._ready.pop(attempt)
            if not future.exception() and (loaded := future.result().loaded):
                self._bench.retire(loaded)

    def _make_ready(self, attempt: Attempt, baseline: Baseline, progress: Progress) -> Ready:
        built = self._builder.build(attempt.recipe, baseline, progress)
        parent = self._builder.build(attempt.parent, baseline, progress)
        if not attempt.step.is_at_run_time and built.is_same_engine_as(parent):
            return Ready(built)
        loaded = self._bench.load(built)
        try:
            is_compiled = attempt.step.is_at_run_time or built.engine_path in self._compiled
            if not (is_compiled and self._can_load_side_by_side):
                self._bench.await_loading(loaded, progress)  # it compiles the kernels, which the other two then find
            self.load_passes(loaded)
            outputs = self._judge.judge(built, progress)
            self._bench.await_loading(loaded, progress)
        except TrtviewError:
            self._bench.retire(loaded)
            raise
        self._compiled.add(built.engine_path)
        return Ready(built, loaded, outputs)
