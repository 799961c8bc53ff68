"""Runs each of the other shapes for a moment, and times the change to it."""

from __future__ import annotations

from trtview.model.errors import InputError, OutOfMemoryError
from trtview.model.samples import MOST_SHAPE_SETS, Method, Pass
from trtview.model.size_ladder import FEWEST_SIZES, shapes_between
from trtview.protocol.messages import ShapesAdded
from trtview.worker.measure.block_runner import BlockRunner
from trtview.worker.measure.layer_timer import LayerTimer
from trtview.worker.measure.warmth import Activity

_BLOCK_S = 0.05
_PROFILED_RUNS = 5
_CAPTURE_FAILED = "One of the shapes cannot be captured in a CUDA graph, so it runs with plain launches."


def add_the_profiles_sizes(runner: BlockRunner) -> None:
    """Adds sets of shapes from the profile's smallest to its largest. One that the model refuses is left out."""
    model = runner.model
    low, high = model.profile_range()
    if obstacle := _obstacle_to_a_sweep(runner, is_dynamic=low != high):
        runner.channel.warn(f"Sizes cannot be swept, as {obstacle}.")
        return
    known = len(model.shape_sets)
    for shapes in shapes_between(low, high):
        if shapes in model.shape_sets or len(model.shape_sets) >= MOST_SHAPE_SETS:
            continue
        try:
            model.add_shapes(shapes)
        except (InputError, OutOfMemoryError) as error:
            runner.loader.log.excuse_errors()
            runner.channel.warn(f"The sweep leaves out a size. {error}")
    runner.channel.send(ShapesAdded(model.shape_sets[known:]))
    if runner.method & Method.GRAPH:
        runner.infer_call(runner.method & ~Method.GRAPH)()  # a capture must follow a plain run
        model.timed_context.can_use_graph()


def _obstacle_to_a_sweep(runner: BlockRunner, is_dynamic: bool) -> str | None:
    method = runner.settings.method
    if not is_dynamic:
        return "the engine's profile allows only one"
    if runner.settings.engine.input_files:
        return "the files of --loadInputs have one size"
    if method.is_paced or method.in_flight > 1:
        return "that needs one inference in flight, with no pauses"
    return None


def profile_each_shape(runner: BlockRunner, timer: LayerTimer | None) -> None:
    """Has the profiler time the layers at every set of shapes, where there are enough for a sweep."""
    shape_count = len(runner.model.shape_sets)
    if timer is None or shape_count < FEWEST_SIZES:
        return
    with runner.channel.cancellable_as(None):
        for shape in [*range(1, shape_count), 0]:
            timer.use_shape(shape)
            activity = Activity(Pass.LAYERS, timer.method, shape)
            rows = runner.warmth.block(timer.infer, activity, _BLOCK_S, _PROFILED_RUNS, on_settled=timer.discard)
            timer.send_for_the_shape()
            runner.send(rows)


def tour_shapes(runner: BlockRunner) -> None:
    """Visits each of the other shapes, and comes back to the first."""
    shape_count = len(runner.model.shape_sets)
    if shape_count == 1:
        return
    # A tour that stopped halfway would leave the run at another shape.
    with runner.channel.cancellable_as(None):
        for shape in [*range(1, shape_count), 0]:
            _change_shape(runner, shape)
            if runner.method & Method.GRAPH and not runner.model.timed_context.can_use_graph():
                runner.channel.warn(_CAPTURE_FAILED)
            runner.block(_BLOCK_S)


def _change_shape(runner: BlockRunner, shape: int) -> None:
    timed_context = runner.model.timed_context
    old_shape = timed_context.shape
    infer_at_new_shape = timed_context.infer_call(runner.method & ~Method.GRAPH, shape=shape)
    settling = runner.warmth.settle(runner.infer_call(), runner.activity())  # so that the change follows a run
    timed_context.use_shape(shape)
    first = infer_at_new_shape()
    runner.send(runner.warmth.reshaped(settling, first, runner.activity(), old_shape))
