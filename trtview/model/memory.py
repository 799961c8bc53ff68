"""What is known of the GPU memory that an engine takes."""

from dataclasses import dataclass
from typing import Optional


@dataclass
class MemoryFacts:
    """In bytes. Each is None where its source does not tell."""

    weights: Optional[int] = None
    plan: Optional[int] = None  # where only a log tells
    activations: Optional[int] = None  # of one context, with its scratch
    scratch: Optional[int] = None  # the most that one layer takes of the workspace
    persistent: Optional[int] = None  # what one context keeps between inferences
    process: Optional[int] = None  # all that a process with one context holds, as the driver counts it
    largest_input_ratio: Optional[float] = None  # the profile's largest inputs over the largest that were run
