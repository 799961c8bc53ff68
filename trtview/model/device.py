"""The GPU as a run found it. What the source does not say is None."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class DeviceFacts:
    compute_capability: str | None = None  # "9.0"
    sm_count: int | None = None
    # The nominal clocks that CUDA reports, which on a Jetson follow the power mode.
    sm_clock_mhz: float | None = None
    memory_clock_mhz: float | None = None
    bus_width_bits: int | None = None
    is_integrated: bool | None = None
    highest_sm_clock_mhz: float | None = None
    power_limit_w: float | None = None
    power_mode: int | None = None  # a Jetson's nvpmodel

    def completed_by(self, other: DeviceFacts) -> DeviceFacts:
        known = {name: value for name, value in dataclasses.asdict(self).items() if value is not None}
        return dataclasses.replace(other, **known)


def device_from(data: dict[str, Any]) -> DeviceFacts:
    """From JSON. What is unknown here or is no plain figure is left out."""
    names = {field.name for field in dataclasses.fields(DeviceFacts)} - {"compute_capability"}
    figures: dict[str, Any] = {
        name: value
        for name, value in data.items()
        if name in names and isinstance(value, (int, float)) and 0 <= value < 1e9
    }
    capability = data.get("compute_capability")
    return DeviceFacts(capability if isinstance(capability, str) else None, **figures)
