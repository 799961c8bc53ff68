"""When a window is asked for."""

import pytest

from tests.programs.simulated import TRACKER, US, SimulatedProgram
from trtview.programs import events
from trtview.programs.runs.window_schedule import Tracing, WindowRequest


@pytest.fixture
def program():
    return SimulatedProgram()


def serve(program, count, period_us=1000):
    for _ in range(count):
        program.sleep(period_us - 310)
        program.infer()


def next_window(program):
    return program.process().next_window(program.now_ns, Tracing.AS_NEEDED)


@pytest.mark.parametrize(("count", "request_"), [(6, None), (7, WindowRequest(inferences=6, longest_ms=20))])
def test_the_first_window_comes_after_a_few_inferences(program, count, request_):
    serve(program, count)
    assert next_window(program) == request_


def test_an_engine_that_has_stopped_gets_none(program):
    serve(program, 10)
    program.sleep(23_000)
    assert next_window(program) is None


def test_a_slow_program_waits_until_it_can_afford_one(program):
    serve(program, 40, period_us=100_000)
    assert next_window(program) is None
    serve(program, 11, period_us=100_000)
    assert next_window(program) == WindowRequest(inferences=6, longest_ms=244)


def test_an_engine_with_kernels_rests_for_a_second(program):
    with program.window():
        serve(program, 6)
    serve(program, 1000)
    assert next_window(program) is None
    serve(program, 1)
    assert next_window(program)


def test_after_an_empty_window_the_next_outlasts_the_pause_between_bursts(program):
    program.sleep(10_000_000)
    serve(program, 10)
    with program.window():
        program.sleep(100_000 - 690)
    serve(program, 10)
    assert next_window(program).longest_ms == 138


def test_one_is_asked_for_once_unless_its_answer_may_be_lost(program):
    serve(program, 10)
    process = program.process()
    assert process.next_window(program.now_ns, Tracing.AS_NEEDED)
    program.events.clear()
    serve(program, 10)
    process.take(program.events)
    assert process.next_window(program.now_ns, Tracing.AS_NEEDED) is None
    process.take([events.Loss(1)])
    assert process.next_window(program.now_ns + US, Tracing.AS_NEEDED)


def replay(program, count):
    for _ in range(count):
        program.sleep(850)
        program.replay()
        program.wait()


def test_cupti_is_loaded_for_a_graph_once_there_are_figures_without_it(program):
    program.capture(TRACKER)
    replay(program, 49)
    assert next_window(program) is None
    replay(program, 1)
    assert next_window(program).is_by_cupti


def test_cupti_is_not_loaded_unasked_where_only_events_are_allowed(program):
    program.capture(TRACKER)
    replay(program, 100)
    assert not program.process().next_window(program.now_ns, Tracing.EVENTS).is_by_cupti


def test_events_go_on_once_cupti_has_failed(program):
    serve(program, 100)
    program.events.append(events.CuptiState(35))
    assert not program.process().next_window(program.now_ns, Tracing.CUPTI).is_by_cupti
