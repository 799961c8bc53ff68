"""Turns on a held stream, whose compute times are the GPU's work alone, whatever the speed of the host."""

from __future__ import annotations

import numpy as np

from trtview.model.samples import Method, Pass, is_held
from trtview.worker.measure.block_runner import BlockRunner
from trtview.worker.measure.held_layers import Holder, hold_for
from trtview.worker.measure.timing import Timing

_FEWEST_RUNS = 6


def take_held_turn(runner: BlockRunner, seconds: float, counts_launches: bool) -> None:
    """Runs held inferences for that long, and sends them. None of them is warm where the engine cannot be held."""
    hold = hold_for(runner)
    if hold is None or runner.method & Method.GRAPH or runner.settings.method.in_flight > 1:
        return
    holder = Holder(hold)
    infer = runner.infer_call()
    timings: list[Timing] = []
    were_held: list[bool] = []
    while len(timings) < _FEWEST_RUNS or timings[-1].ended - timings[0].started < seconds:
        timing, was_held = holder.infer(infer)
        timings.append(timing)
        were_held.append(was_held)
        if holder.is_hopeless and not was_held:
            break
    rows = runner.warmth.held(timings, were_held, runner.activity(in_pass=Pass.HELD))
    if counts_launches and is_held(rows).any():
        rows["launches"] = runner.model.timed_context.count_launches() or np.nan
    runner.send(rows)
