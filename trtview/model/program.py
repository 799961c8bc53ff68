"""An engine as someone else's program uses it. What could not be seen is None."""

from dataclasses import dataclass, field
from typing import List, Optional

from trtview.model.command_names import has_a_scripts_ending, names_in

NSIGHT = "Nsight Systems"


@dataclass(frozen=True)
class ProgramFacts:
    """How a program uses one engine, with the facts of its process that a report on that engine gives.

    Recordings and the JSON store these fields by their names, and in this order.
    """

    command: List[str] = field(default_factory=list)
    pid: int = 0
    threads: int = 0
    streams: Optional[int] = None
    level: str = "ranges"  # the most that was seen: "ranges", "calls" or "kernels"
    is_outside: bool = False  # this run holds the kernels that belong to no engine
    is_busiest: bool = False  # in its process, so findings about the whole process are told here
    inferences: int = 0
    rate_hz: Optional[float] = None  # with pauses of over a second left out
    # Shares of the inferences.
    graph_share: Optional[float] = None
    awaited_share: Optional[float] = None
    chained_share: Optional[float] = None  # the wait also covers another engine's work
    device_wait_share: Optional[float] = None
    allocating_share: Optional[float] = None
    # Per inference.
    allocation_ms: Optional[float] = None
    copied_bytes: Optional[float] = None
    pageable_bytes: Optional[float] = None
    pageable_ms: Optional[float] = None
    uses_default_stream: Optional[bool] = None
    keeps_several_in_flight: Optional[bool] = None
    # Shares of the time.
    gpu_share: Optional[float] = None
    process_gpu_share: Optional[float] = None
    outside_share: Optional[float] = None  # of the process's time on the GPU
    window_share: Optional[float] = None
    # The command is only names, or whole on request. Without this, a recording holds every argument unasked.
    is_command_vetted: bool = False
    captured_by: Optional[str] = None  # another tool, where trtview did not watch the program itself
    has_whole_graphs: bool = False  # that tool timed each CUDA graph as one, without its kernels
    is_whole_capture: bool = False  # no inference showed, so each kernel's time is its total
    has_cupti: bool = False  # trtview loaded it into the process, which slows the launches
    follows_streams: bool = False  # an early recording timed an inference only to the next wait of its own thread

    @property
    def shareable_command(self) -> List[str]:
        """The command with no argument that the user did not ask to keep."""
        if self.is_command_vetted or not self.command:
            return self.command
        return names_in(self.command, is_script=has_a_scripts_ending)
