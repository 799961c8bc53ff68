"""Builds changed copies of a model, and judges each on one case."""

from __future__ import annotations

import math
import shutil
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from trtview.checking.cases import Case
from trtview.checking.engine_runs import EngineRun
from trtview.checking.precision import Precision
from trtview.checking.subject import Outcome
from trtview.checking.yardstick import Yardstick
from trtview.collect.turns import Progress
from trtview.collect.worker_session import Job
from trtview.model.check import Change
from trtview.model.errors import TrtviewError
from trtview.model.tensors import sample_of

_MOST_KEPT = 3  # copies that came out right. The one with the fewest changes is likely to be handed back


class Copies:
    """Each copy has a folder of its own, with its model and its engine, so that none stays in the user's cache."""

    def __init__(self, job: Job, precision: Precision, yardstick: Yardstick, folder: Path, ways: int) -> None:
        """`job` names the user's ONNX model, and `ways` copies are built at once."""
        self._job = job
        self._precision = precision
        self._yardstick = yardstick
        self._folder = folder
        self._kept: dict[Change, Job] = {}
        self._writing = threading.Lock()  # Python writes no faster in threads, and in turn the first builds sooner
        self.ways = ways
        self.count = 0  # of the copies that were tried
        self.problems: list[str] = []  # why copies could not be built or run

    def try_on(self, case: Case, changes: Sequence[Change], progress: Progress) -> list[Outcome]:
        """Builds and runs them side by side, as nothing is timed."""
        with ThreadPoolExecutor(self.ways) as pool:
            outcomes = list(pool.map(lambda change: self._try(change, case, progress), changes))
        self.count += len(changes)
        for change in sorted(self._kept, key=lambda change: len(change.fp32_nodes))[_MOST_KEPT:]:
            shutil.rmtree(self._kept.pop(change).settings.build.cache_folder)
        return outcomes

    def job_of(self, change: Change) -> Job:
        """Returns what builds that copy. One that came out right is still there, and is not built again."""
        return self._kept.get(change) or self._write(change, Path(tempfile.mkdtemp(dir=self._folder)))

    def _write(self, change: Change, folder: Path) -> Job:
        with self._writing:
            job = self._precision.job_with(change, self._job, folder)
        settings = job.settings.with_engine(runtime_cache_folder=str(self._folder), shares_kernels=True)
        return replace(job, settings=settings.with_build(cache_folder=str(folder), save_engine=None))

    def _try(self, change: Change, case: Case, progress: Progress) -> Outcome:
        progress("")
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        try:
            job = self._write(change, folder)
            outcome = self._run(job, change, case, folder, progress)
        except TrtviewError as error:
            self.problems.append(str(error))
            outcome = Outcome(math.inf, is_right=False, samples={}, has_run=False)
        if outcome.is_right and not change.extra_outputs:
            self._kept[change] = job
        else:
            shutil.rmtree(folder)
        return outcome

    def _run(self, job: Job, change: Change, case: Case, folder: Path, progress: Progress) -> Outcome:
        own_outputs = self._yardstick.expected(case)
        inner_tensors = [name for name in change.extra_outputs if name not in own_outputs]
        (result,) = EngineRun(job, [case], folder, lambda _text: progress(""), sampled=inner_tensors)
        if result.problem:
            raise TrtviewError(result.problem)
        judged = self._yardstick.judge(case, result.outputs)
        samples = {name: sample_of(result.outputs[name]) for name in change.extra_outputs if name in result.outputs}
        return Outcome(judged.error, judged.is_right, samples)
