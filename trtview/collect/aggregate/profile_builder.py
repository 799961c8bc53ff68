"""Builds a profile, by handing each message to the run and the studies that it is about."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import BinaryIO

from trtview.collect.aggregate.run_builder import RunBuilder
from trtview.collect.aggregate.study_builders import StudyBuilder, study_builders
from trtview.collect.aggregate.upgrade import upgrade
from trtview.formats import recording
from trtview.model.errors import InputError
from trtview.model.notice import NoticeKind
from trtview.model.profile import Profile
from trtview.model.run import Run
from trtview.model.studies import CapacitySearch, CheckStudy, Study
from trtview.protocol.codec import Envelope, MalformedMessageError, from_frame

_NO_END_MARK = "The recording has no end mark: its run was interrupted, or is still going."


class ProfileBuilder:
    """Takes the messages of one source, and gives its profile at any time."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.runs = {0: RunBuilder(name)}
        self._studies: dict[int, list[StudyBuilder]] = defaultdict(study_builders)  # by the run's number

    @property
    def has_ended(self) -> bool:
        return all(run.has_ended for run in self.runs.values())

    def apply(self, envelope: Envelope) -> None:
        number = envelope.run
        if number not in self.runs:
            self.runs[number] = RunBuilder(f"{self._name} #{number + 1}")
        self.runs[number].apply(envelope.message)
        try:
            for study in self._studies[number]:
                study.apply(envelope.message)
        except ValueError:
            self.runs[number].count_unusable_block()

    def snapshot(self) -> Profile:
        """Returns the profile as it stands. Later messages do not change it."""
        runs = {number: self.runs[number].snapshot() for number in sorted(self.runs)}
        engines_first = sorted(runs.values(), key=lambda run: run.is_outside_tensorrt)
        frames = [found for number, run in runs.items() if (found := self.runs[number].frames.snapshot(run))]
        frames.sort(key=lambda found: -found.count)
        return Profile(engines_first, list(self._studies_of(runs)), frames)

    def _studies_of(self, runs: dict[int, Run]) -> Iterator[Study]:
        for number, run in runs.items():
            other_runs = [other for other in runs.values() if other is not run]
            for builder in self._studies[number]:
                if study := builder.snapshot(run, other_runs):
                    yield study


def read_envelopes(file: BinaryIO, problems: list[str]) -> Iterator[Envelope]:
    """Yields every message of a recording that is whole, in today's form. What was lost is added to `problems`."""
    malformed = 0
    for frame in recording.read_frames(file, problems):
        try:
            if envelope := from_frame(frame):
                yield envelope._replace(message=upgrade(envelope.message))
        except MalformedMessageError:
            malformed += 1
    if malformed:
        problems.append(f"{malformed:,} blocks could not be used, as they are malformed.")


def read_recording(file: BinaryIO, path: str) -> Profile:
    """Returns the runs of a recording that measured anything, and its studies."""
    builder = ProfileBuilder(path)
    problems: list[str] = []
    for envelope in read_envelopes(file, problems):
        builder.apply(envelope)
    for run_builder in builder.runs.values():
        for problem in problems:
            run_builder.warn(problem, NoticeKind.CUT_SHORT)
        if not problems and not run_builder.has_ended:
            run_builder.warn(_NO_END_MARK, NoticeKind.CUT_SHORT)
    return measured_part(builder.snapshot(), path)


def measured_part(whole: Profile, path: str) -> Profile:
    """Returns the runs that measured anything and their studies, as those of the recording at `path`."""
    # These studies have results of their own.
    answered = {study.run for study in whole.studies if isinstance(study, CapacitySearch | CheckStudy)}
    measured = [run for run in whole.runs if run in answered or _has_measurements(run)]
    if not measured:
        warnings = " ".join(whole.runs[0].warnings)
        raise InputError(f"the recording holds no measurements. {warnings}".rstrip(". "))
    for run in measured:
        run.paths = [path]
    return Profile(measured, [study for study in whole.studies if study.run in measured], whole.frames)


def _has_measurements(run: Run) -> bool:
    return bool(len(run.samples) or run.layers or run.trace)
