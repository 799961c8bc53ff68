"""A process's events on their way out, in windows that bound the work which is held at once."""

from __future__ import annotations

from collections.abc import Sequence

from trtview.programs.events import Enqueue, Event, GpuWork, GraphLaunch, JoinedLate, Stage, WindowStage
from trtview.programs.nsight.outside_work import OutsideSums

_USUAL_EVENTS_IN_A_WINDOW = 50_000
_FEWEST_INFERENCES_IN_A_WINDOW = 4  # the work outside the engines counts only from one inference to another
_MOST_EVENTS_IN_A_WINDOW = 400_000


class Output:
    """Gathers events until `take` is called, which is due once a window has closed."""

    def __init__(self) -> None:
        self.outside = OutsideSums()
        self.is_due = False
        self._events: list[Event] = []
        self._knows_the_start = False
        self._latest_inference_ns = 0
        self._open_window()

    def note_start_up(self) -> None:
        self._knows_the_start = True

    def add(self, event: Event, work: Sequence[GpuWork] = ()) -> None:
        self._events += [event, *work]
        self._events_in_window += 1 + len(work)
        if self._events_in_window >= _MOST_EVENTS_IN_A_WINDOW:
            self._next_window()

    def add_inference(self, launch: Enqueue | GraphLaunch, work: Sequence[GpuWork]) -> None:
        if not self._knows_the_start:
            self._knows_the_start = True
            self._events.append(JoinedLate())
        self._events += self.outside.take_events(self._latest_inference_ns)
        self._latest_inference_ns = launch.start_ns
        is_full = self._events_in_window >= _USUAL_EVENTS_IN_A_WINDOW
        if is_full and self._inferences_in_window >= _FEWEST_INFERENCES_IN_A_WINDOW:
            self._next_window()
        self._inferences_in_window += 1
        if isinstance(launch, Enqueue):
            self._events_in_window += len(launch.events or ())
        self.add(launch, work)

    def close_window(self) -> None:
        self._events.append(WindowStage(Stage.CLOSED, at_ns=0))
        self.is_due = True

    def take(self) -> list[Event]:
        taken = self._events
        self._events = []
        self.is_due = False
        return taken

    def _next_window(self) -> None:
        self.close_window()
        self._open_window()

    def _open_window(self) -> None:
        # It is open from the capture's start, as another thread's enqueue may have begun before the last one closed.
        self._events += [WindowStage(stage, at_ns=0) for stage in (Stage.OPENING, Stage.OPEN)]
        self._events_in_window = 0
        self._inferences_in_window = 0
