"""A profile: the runs that were opened or recorded together, and what spans them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from trtview.model.frames import Frames
from trtview.model.run import Run
from trtview.model.studies import CapacitySearch, Study

_Study = TypeVar("_Study", bound=Study)


class Process(NamedTuple):
    """A process of a program."""

    pid: int
    runs: list[Run]  # its engines, and its kernels that belong to none


class Program(NamedTuple):
    """Someone else's program, as `trtview run` watched it."""

    command: list[str]
    shareable_command: list[str]  # with no argument that the user did not ask to keep
    processes: list[Process]

    @property
    def engines(self) -> list[Run]:
        runs = [run for process in self.processes for run in process.runs]
        return [run for run in runs if not run.is_outside_tensorrt]


@dataclass
class Profile:
    """The runs that were opened or recorded together, and the studies that they were made for."""

    runs: list[Run] = field(default_factory=list)
    studies: list[Study] = field(default_factory=list)
    frames: list[Frames] = field(default_factory=list)  # of each process that has them, the busiest first

    @classmethod
    def of_study(cls, study: Study) -> Profile:
        """Returns the profile of a study for which nothing was measured."""
        return cls([], [study])

    @property
    def program(self) -> Program | None:
        """The program that was watched, where the first run is one of its own."""
        facts = self.runs[0].program if self.runs else None
        if facts is None or facts.is_whole_capture:
            return None
        runs_by_pid: dict[int, list[Run]] = {}
        for run in self.runs:
            if run.program:
                runs_by_pid.setdefault(run.program.pid, []).append(run)
        processes = [Process(pid, runs) for pid, runs in runs_by_pid.items()]
        return Program(facts.command, facts.shareable_command, processes)

    @property
    def plain_runs(self) -> list[Run]:
        """The runs that are part of no study."""
        studied = {run for study in self.studies for run in study.runs}
        return [run for run in self.runs if run not in studied]

    def studies_of(self, kind: type[_Study]) -> list[_Study]:
        return [study for study in self.studies if isinstance(study, kind)]

    def add(self, other: Profile) -> None:
        self.runs += other.runs
        self.studies += other.studies
        self.frames += other.frames

    def narrowed_to(self, run: Run) -> Profile:
        """Returns the profile of one run. A capacity search stays, as it is all that its run measured."""
        return Profile([run], [search for search in self.studies_of(CapacitySearch) if search.run is run])
