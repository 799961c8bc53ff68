"""Runs each of the other shapes for a moment, and times the change to it."""

from __future__ import annotations

from trtview.model.samples import Method
from trtview.worker.measure.block_runner import BlockRunner

_BLOCK_S = 0.05


def tour_shapes(runner: BlockRunner) -> None:
    others = list(range(1, len(runner.model.shape_sets)))
    # A tour that stopped halfway would leave the run at another shape.
    with runner.channel.cancellable_as(None):
        for shape in [*others, 0] if others else []:
            _change_shape(runner, shape)
            if runner.method & Method.GRAPH and not runner.model.timed_context.can_use_graph():
                runner.channel.warn(
                    "One of the shapes cannot be captured in a CUDA graph, so it runs with plain launches."
                )
            runner.block(_BLOCK_S)


def _change_shape(runner: BlockRunner, shape: int) -> None:
    timed_context = runner.model.timed_context
    old_shape, step = timed_context.shape, timed_context.step(runner.method & ~Method.GRAPH, shape=shape)
    settling = runner.warmth.settle(runner.step(), runner.activity())  # so that the change follows a run
    timed_context.use_shape(shape)
    runner.send(runner.warmth.reshaped(settling, step(), runner.activity(), old_shape))
