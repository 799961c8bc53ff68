"""What a window gives."""

import itertools
from dataclasses import replace

import pytest

from tests.programs.simulated import (
    DETECTOR,
    REGION,
    TRACKER,
    TRACKERS_LAYERS,
    US,
    SimulatedProgram,
)
from trtview.programs import events
from trtview.programs.events import Holding
from trtview.programs.inferences.results import Inference, Window


@pytest.fixture
def program():
    return SimulatedProgram()


def layers_of(traced):
    return [placed.place.layer.name for placed in traced.work]


def only_traced(program):
    (window,) = program.built(Window)
    (traced,) = window.traced
    return traced


@pytest.mark.parametrize("call", ["enqueue", "replay", "enqueue_own_graph"])
def test_every_kernel_is_placed_in_its_layer_and_region(program, call):
    program.capture(TRACKER)
    with program.window():
        getattr(program, call)()
    traced = only_traced(program)
    assert layers_of(traced) == TRACKERS_LAYERS
    assert [placed.place.region for placed in traced.work] == [None, REGION, REGION, None]


def test_each_engine_in_one_graph_gets_its_own_kernels(program):
    program.capture(TRACKER, DETECTOR)
    with program.window():
        program.replay()
    (window,) = program.built(Window)
    assert [layers_of(traced) for traced in window.traced] == [TRACKERS_LAYERS, list(DETECTOR)]


def test_inferences_in_and_just_after_a_window_are_marked(program):
    program.infer()
    program.sleep(1)
    with program.window():
        program.infer()
    program.infer()
    program.sleep(1000)
    program.infer()
    assert [inference.is_in_window for inference in program.built(Inference)] == [False, True, True, False]


def test_what_events_add_comes_off_each_launch(program):
    """Four launches take 80 us with an event after each, and 68 us without."""
    with program.window(is_by_events=True) as work:
        program.enqueue(gpu_us=68)
        program.events[-1].holding = Holding.HELD
        work.clear()
        program.enqueue(gpu_us=80)
        program.events[-1].holding = Holding.MARKED
    assert [placed.work.end_ns - placed.work.start_ns for placed in only_traced(program).work] == [17 * US] * 4


def test_an_inference_with_an_untimed_kernel_is_left_out(program):
    with program.window() as work:
        program.enqueue()
        work[0] = replace(work[0], start_ns=0)
    assert not program.built(Window)[0].traced


def test_a_window_that_lost_events_gives_no_work(program):
    with program.window():
        program.infer()
        program.events.append(events.Loss(1))
    assert not program.built(Window)[0].traced


def test_work_outside_the_engines_is_that_of_whole_periods(program):
    with program.window():
        for number in range(3):
            program.infer()
            program.launch(f"kernel {number}")
            program.sleep(1)
    outside = program.built(Window)[0].outside
    assert outside.periods == 2
    assert [work.name for work in outside.work] == ["kernel 0", "kernel 1"]


def test_windows_are_left_out_once_cupti_repeats_a_correlation_id(program):
    program.correlations = itertools.repeat(9)
    with program.window():
        program.infer()
        program.infer()
    with program.window():
        program.enqueue()
    assert [(window.traced, window.outside) for window in program.built(Window)] == [([], None)] * 2
