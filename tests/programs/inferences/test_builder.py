"""Which calls make an inference, and whose it is."""

import pytest

from tests.programs.simulated import DETECTOR, REGION, TRACKER, TRACKERS_LAYERS, US, SimulatedProgram
from trtview.programs import events
from trtview.programs.events import Direction
from trtview.programs.inferences.builder import InferenceBuilder
from trtview.programs.inferences.engines import MOST_ENGINES
from trtview.programs.inferences.results import Inference, LayersLearned, LayersTimedOnHost


@pytest.fixture
def program():
    return SimulatedProgram()


def flights_of(program):
    return [inference.calls for inference in program.built(Inference)]


def phases_us(flight):
    enqueue_ns = flight.launch.end_ns - flight.launch.start_ns
    return [ns // US for ns in (flight.copy_in_ns, enqueue_ns, flight.copy_out_ns, flight.wait_ns)]


def wall_us(flight):
    return (flight.end_ns - flight.start_ns) // US


def engines_of(program):
    return [flight.engines[0] for flight in flights_of(program)]


def test_an_inference_is_its_copies_its_enqueue_and_its_wait(program):
    program.infer()
    (inference,) = flights_of(program)
    assert phases_us(inference) == [10, 240, 10, 50]
    assert wall_us(inference) == 310
    assert inference.is_awaited


def test_results_do_not_depend_on_how_the_events_are_batched(program):
    for _ in range(3):
        program.infer()
    builder = InferenceBuilder()
    results = []
    for event in program.events:
        results += builder.take([event])
    singly = [result.calls for result in results + builder.finish() if isinstance(result, Inference)]
    assert list(map(phases_us, singly)) == list(map(phases_us, flights_of(program))) == [[10, 240, 10, 50]] * 3


@pytest.mark.parametrize(("pause_us", "copy_in_us"), [(10_000, 10), (10_001, 0)])
def test_a_copy_long_before_an_enqueue_is_not_its_input(program, pause_us, copy_in_us):
    program.copy(Direction.IN)
    program.sleep(pause_us)
    program.enqueue()
    assert phases_us(flights_of(program)[0]) == [copy_in_us, 240, 0, 0]


@pytest.mark.parametrize(("pause_us", "copy_out_us"), [(2000, 10), (2001, 0)])
def test_a_copy_long_after_the_wait_is_not_its_output(program, pause_us, copy_out_us):
    program.enqueue()
    program.wait()
    program.sleep(pause_us)
    program.copy(Direction.OUT)
    assert phases_us(flights_of(program)[0]) == [0, 240, copy_out_us, 50]


def test_a_wait_before_the_enqueue_counts_with_the_copy_before_it(program):
    program.copy(Direction.IN)
    program.wait()
    program.enqueue()
    assert phases_us(flights_of(program)[0]) == [60, 240, 0, 0]


def test_a_stall_after_the_usual_input_is_not_cut_off(program):
    program.infer()
    program.copy(Direction.IN)
    program.sleep(50_000)
    program.enqueue()
    program.wait()
    assert wall_us(flights_of(program)[1]) == 50_300


def test_a_blocking_copy_is_a_wait(program):
    program.enqueue()
    program.copy(Direction.OUT, is_blocking=True)
    assert flights_of(program)[0].is_awaited


def test_freeing_memory_waits_for_the_whole_device(program):
    program.enqueue()
    program.free()
    (inference,) = flights_of(program)
    assert phases_us(inference) == [0, 240, 0, 100]
    assert inference.waits_for_the_device


def test_allocations_count_but_for_those_that_load_the_engine(program):
    for _ in range(2):
        program.allocate(us=100)
        program.infer()
        program.free(us=30)
    assert [inference.allocation_ns // US for inference in flights_of(program)] == [30, 130]


def test_a_wait_ends_all_that_its_stream_was_given(program):
    for _ in range(3):
        program.enqueue()
    program.wait()
    assert list(map(wall_us, flights_of(program))) == [770, 530, 290]


def test_one_wait_for_two_engines_ends_both_and_says_so(program):
    program.enqueue(TRACKER)
    program.enqueue(DETECTOR)
    program.wait()
    assert [flight.waits_for_another_engine for flight in flights_of(program)] == [True, True]


def test_a_wait_counts_whichever_thread_makes_it(program):
    program.enqueue()
    program.thread = 2
    program.wait()
    assert phases_us(flights_of(program)[0]) == [0, 240, 0, 50]


def test_a_wait_for_another_stream_ends_nothing(program):
    program.enqueue()
    program.stream += 1
    program.wait()
    assert not flights_of(program)[0].is_awaited


def test_of_two_in_flight_each_ends_at_the_wait_for_its_own_event(program):
    for event in (1, 2):
        program.enqueue()
        program.record(event)
    program.wait(event=1)
    program.wait(us=1000, event=2)
    first, second = flights_of(program)
    assert [wall_us(first), wall_us(second)] == [530, 1290]
    assert second.is_behind_its_own


def test_an_inference_is_followed_from_its_inputs_stream_to_its_outputs(program):
    program.stream = 1
    program.copy(Direction.IN)
    program.record(event=1)
    program.stream = 2
    program.follow(event=1)
    program.enqueue()
    program.record(event=2)
    program.stream = 3
    program.follow(event=2)
    program.copy(Direction.OUT)
    program.wait()
    assert list(map(phases_us, flights_of(program))) == [[10, 240, 10, 50]]


def test_each_gpu_has_its_own_default_stream(program):
    for program.stream in (0, 1 << 56):
        program.enqueue()
    program.wait()
    assert sorted(flight.is_awaited for flight in flights_of(program)) == [False, True]


def test_a_kernel_that_a_device_wide_wait_has_ended_feeds_no_inference(program):
    program.launch("post-process")
    program.wait(is_device_wide=True)
    program.sleep(8000)
    program.enqueue()
    program.wait(is_device_wide=True)
    assert wall_us(flights_of(program)[0]) == 290


def test_inferences_whose_waits_are_never_seen_come_soon_all_the_same(program):
    for _ in range(30):
        program.enqueue()
        program.sleep(100_000)
    builder = InferenceBuilder()
    builder.take(program.events)
    assert len(builder.finish_quiet(program.now_ns)) == 11


def test_a_stray_inference_holds_nothing_back_for_long(program):
    program.enqueue(DETECTOR)
    program.stream += 1
    program.sleep(3_000_000)
    start_ns = program.now_ns
    program.infer()
    builder = InferenceBuilder()
    builder.take(program.events)
    assert builder.settled_ns == start_ns


def test_with_ranges_alone_an_inference_is_complete_at_once():
    program = SimulatedProgram(sees_calls=False)
    program.enqueue()
    assert isinstance(InferenceBuilder().take(program.events)[-1], Inference)


@pytest.mark.parametrize(("is_awaited", "silence_us"), [(True, 200_000), (False, 60_000_000)])
def test_silence_completes_an_inference(program, is_awaited, silence_us):
    program.enqueue()
    if is_awaited:
        program.wait()
    builder = InferenceBuilder()
    builder.take(program.events)
    assert not builder.finish_quiet(program.now_ns + silence_us * US)
    assert len(builder.finish_quiet(program.now_ns + silence_us * US + 1)) == 1


def test_a_gap_is_an_idle_spell_unless_it_is_the_programs_pace(program):
    for _ in range(5):
        program.infer()
        program.sleep(60_000)
    arrivals = [inference.arrival for inference in flights_of(program)]
    assert [arrival.gap_ns // US for arrival in arrivals] == [0, 60_000, 60_000, 60_000, 60_000]
    assert [arrival.is_after_idle for arrival in arrivals] == [False, True, False, False, False]


def test_a_pause_of_over_a_second_stays_out_of_the_pace(program):
    program.infer()
    program.sleep(2_000_000)
    program.infer()
    first, second = flights_of(program)
    assert second.arrival.paced_ns - first.arrival.paced_ns == 310 * US


def test_a_loss_drops_the_open_inference_and_is_no_idle_spell(program):
    program.infer()
    program.events.append(events.Loss(5))
    program.sleep(500_000)
    program.infer()
    (inference,) = flights_of(program)
    assert inference.arrival.gap_ns == 0


@pytest.mark.parametrize(("start_ns", "end_ns"), [(5, 2000), (3000, 2000), (2000, 1 << 63)])
def test_a_call_with_impossible_times_is_ignored(start_ns, end_ns):
    enqueue = events.Enqueue(1, start_ns, end_ns, events.RangeSequence(), [events.RangePushed("layer")])
    assert InferenceBuilder(started_ns=1000).take([enqueue]) == []


def test_engines_are_told_apart_by_their_layers(program):
    for layers in (TRACKER, DETECTOR, TRACKER):
        program.infer(layers)
    first, second, third = engines_of(program)
    assert first is third
    assert first is not second
    assert [learned.names for learned in program.built(LayersLearned)] == [TRACKERS_LAYERS, list(DETECTOR)]


@pytest.mark.parametrize(("inner", "engines"), [(("a",), 1), (("a", "b", "c"), 1), (("a", "c"), 2)])
def test_a_branch_is_the_same_engine_and_another_build_is_not(program, inner, engines):
    program.infer(((REGION, ("a", "b")),))
    program.infer(((REGION, inner),))
    assert len(set(engines_of(program))) == engines


@pytest.mark.parametrize(
    ("changes", "engines"),
    [
        pytest.param({"kernel": "another tactic", "owner": 100}, 2, id="another build"),
        pytest.param({"kernel": "another tactic", "owner": 3, "stream": 9}, 2, id="another build's stream"),
        pytest.param({"kernel": "specialised", "owner": 3}, 1, id="a new shape"),
        pytest.param({"kernel": "specialised"}, 1, id="the same context"),
        pytest.param({"owner": 100, "stream": 9}, 1, id="another context"),
    ],
)
def test_engines_with_the_same_layers_are_told_apart_by_their_launches(program, changes, engines):
    program.infer()
    vars(program).update(changes)
    program.infer()
    assert len(set(engines_of(program))) == engines


def test_an_engine_whose_shape_has_changed_can_change_its_kernels(program):
    for program.owner in (1, 15):
        program.infer(DETECTOR)
    program.owner = 29
    program.kernel = "for a larger shape"
    program.infer(DETECTOR)
    assert len(set(engines_of(program))) == 1


def test_two_models_with_their_own_copies_of_the_same_kernels_are_two_engines(program):
    program.infer(DETECTOR)
    program.load_kernels_anew()
    program.owner = 15
    program.stream = 9
    program.infer(DETECTOR)
    assert len(set(engines_of(program))) == 2


def test_engines_beyond_the_cap_are_left_out(program):
    for number in range(MOST_ENGINES + 1):
        program.enqueue((f"layer {number}",))
    assert len(engines_of(program)) == MOST_ENGINES


def test_stamped_ranges_time_each_layer_unless_launches_are_watched(program):
    program.enqueue(is_stamped=True)
    with program.window():
        program.enqueue(is_stamped=True)
    assert [timed.host_ns for timed in program.built(LayersTimedOnHost)] == [[5 * US] * 4]


def test_a_capture_is_no_inference_and_each_replay_is_one(program):
    program.capture(TRACKER)
    program.replay()
    program.enqueue_own_graph()
    assert [inference.is_graph for inference in flights_of(program)] == [True, True]
    assert len(set(engines_of(program))) == 1


def test_a_graph_with_no_engine_gives_no_inference(program):
    program.capture()
    program.replay()
    assert not flights_of(program)
