"""Opens the captures of Nsight Systems among the paths. They come last, as the other files describe their engines."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Callable, Sequence

from trtview.model.errors import naming_file
from trtview.model.profile import Profile
from trtview.model.run import Run
from trtview.model.stretch import Stretch
from trtview.opening.one_file import Capture, shown_name
from trtview.programs.capture import Captured, Reading, read_capture
from trtview.programs.descriptions import Description, unused_notice
from trtview.programs.nsight.export import exported


def with_captures(
    others: Profile, captures: Sequence[Capture], stretch: Stretch, progress: Callable[[str], None]
) -> Profile:
    """Returns the captures' runs, and then the others. A run of layers alone only describes, and is not kept."""
    describing = [run for run in others.plain_runs if run.layers and not run.program]
    reading = Reading(stretch, [Description.of_run(run) for run in describing], progress)
    profile = Profile()
    unused = {run.name for run in describing}
    for capture in captures:
        captured = _read(capture, reading)
        for run in captured.profile.runs:
            run.paths = [shown_name(capture.path)]
            if len(captures) > 1:
                run.name = f"{run.paths[0]}: {run.name}"
        profile.add(captured.profile)
        unused.intersection_update(captured.unused)

    untimed = list(filter(_is_untimed, describing))
    for run in untimed:
        if run.name in unused:
            profile.runs[0].notices.append(unused_notice(run.name))
    profile.add(Profile([run for run in others.runs if run not in untimed], others.studies, others.frames))
    return profile


def _is_untimed(run: Run) -> bool:
    return not run.bases and not len(run.samples) and not run.summary


def _read(capture: Capture, reading: Reading) -> Captured:
    with naming_file(shown_name(capture.path)), contextlib.ExitStack() as stack:
        path = capture.path
        if capture.unpacked is not None:  # SQLite and nsys read only files
            file = stack.enter_context(tempfile.NamedTemporaryFile())
            file.write(capture.unpacked)
            file.flush()
            path = file.name
        if capture.is_a_report:
            path = exported(path, reading.progress)
        return read_capture(path, reading)
