"""A tuning in progress, as a feed."""

from __future__ import annotations

import os
from pathlib import Path

from trtview.collect.feed import Status
from trtview.collect.work_feed import WorkFeed
from trtview.collect.worker_session import Job
from trtview.model.tuning import Tuning
from trtview.protocol.messages import TuningAdvanced
from trtview.results.folder import ResultFiles, rebuilding_line, write_results
from trtview.tuning.bench import Bench
from trtview.tuning.goal import Goal
from trtview.tuning.output_judge import OutputJudge
from trtview.tuning.quantising.calibrator import Calibrator
from trtview.tuning.quantising.quantiser import Quantiser
from trtview.tuning.tuner import Tools, Tuner
from trtview.tuning.variant_builder import InputSets, VariantBuilder


class TuningSession(WorkFeed):
    """Runs a tuner, with its files in `work`. `has_samples` says that there is a baseline.

    `files` are where the results would go, which trtexec's line names.
    """

    def __init__(self, job: Job, input_sets: InputSets, goal: Goal, work: Path, files: ResultFiles) -> None:
        super().__init__(job.name, work / Path(files.recording).name, TuningAdvanced)
        self._files = files
        untuned = Tuning(
            job.name,
            tolerance=goal.tolerance,
            min_effect=goal.min_effect,
            has_real_inputs=any(input_sets),
            is_of_an_engine=not job.settings.engine.is_onnx,
            input_sets=len(input_sets),
        )
        calibrator = Calibrator(job.settings.engine.path, input_sets, goal.given_scales, work)
        tools = Tools(
            VariantBuilder(job, input_sets[0], calibrator, work),
            Bench(self.recorder),
            OutputJudge(job, input_sets, goal.tolerance, calibrator, work),
            Quantiser(calibrator),
            cores=len(os.sched_getaffinity(0)),
        )
        self._tuner = Tuner(untuned, goal, tools, self._publish_tuning)
        self.status = self._tuner.status

    @property
    def tuning(self) -> Tuning:
        return self._tuner.tuning

    @property
    def progress_text(self) -> str:
        return f"{self._tuner.status.text} (at most {self._tuner.status.left_s or 0:.0f} s left)"

    @property
    def why_still_stopping(self) -> str | None:
        if self.has_ended:
            return None
        return "Stopping. The best so far is kept as soon as this step has ended."

    def ask_to_stop(self) -> None:
        self._tuner.stop.set()

    def save_results(self) -> list[str]:
        """Copies the best engine and all that goes with it to their folder, and returns their paths."""
        best = self._tuner.best
        original = self._tuner.baseline.settings.engine
        engine_path = best.engine_path if original.is_onnx else None
        edited = best.source if best.source.engine.path != original.path else None
        return write_results(self._files, self.recording, self.tuning.command, engine_path, edited)

    def _publish_tuning(self, tuning: Tuning) -> None:
        self.publish(TuningAdvanced(tuning))

    def _work_status(self) -> Status:
        return self._tuner.status

    def _work(self) -> None:
        tuner = self._tuner
        tuner.run()
        if tuner.has_baseline:
            line = rebuilding_line(tuner.best.source, tuner.baseline.settings, tuner.baseline.run, self._files)
            tuner.update(command=line.words, warnings=[*tuner.tuning.warnings, *line.gaps])
