"""Why one of a program's inferences was slow, from its events."""

import pytest

from tests.helpers import SAMPLES
from tests.programs.simulated import COPY_BYTES, US, SimulatedProgram
from trtview import open_run, summarize
from trtview.model.evidence import ThreadCounters
from trtview.programs import events
from trtview.programs.events import Direction

SLOW_US = 10_000
OFF_THE_CPU = ThreadCounters(off_cpu_ms=10, preemptions=1, sleeps=0, minor_faults=0, major_faults=0, kernel_ms=0)


def request(program, before_enqueue=None, gpu_us=250, size_bytes=COPY_BYTES):
    program.copy(Direction.IN, size_bytes=size_bytes)
    if before_enqueue:
        before_enqueue(program)
    program.enqueue(gpu_us=gpu_us)
    program.wait(us=gpu_us - 200)
    program.sleep(100)


def the_spike_of(slow_request, program=None):
    program = program or SimulatedProgram()
    for number in range(101):
        if number == 50:
            slow_request(program)
        else:
            request(program)
    (spike,) = summarize(program.runs()[0])["spikes"]
    return spike


def throttled(program):
    program.events.append(events.HostReading(program.now_ns, 0, {}, has_stolen_time=False))
    program.stall(SLOW_US, off_cpu_ms=10, preemptions=1)
    program.events.append(events.HostReading(program.now_ns, SLOW_US * US, {}, has_stolen_time=False))


def stolen(program):
    program.events.append(events.HostReading(program.now_ns, 0, {}, has_stolen_time=True))
    program.stall(SLOW_US, off_cpu_ms=10)


def half_descheduled(program):
    program.stall(4000, off_cpu_ms=4, preemptions=1)
    program.sleep(6000)


ON_THE_HOST = {
    "descheduled": lambda program: program.stall(SLOW_US, off_cpu_ms=10, preemptions=1),
    "cpu-quota": throttled,
    "hypervisor": stolen,
    "page-faults": lambda program: program.stall(SLOW_US, minor_faults=8000, kernel_ms=9),
    "allocation": lambda program: program.allocate(SLOW_US),
    "module-load": lambda program: program.load_code(SLOW_US),
    "own-code": lambda program: program.sleep(SLOW_US),
    "unexplained": half_descheduled,
}


@pytest.mark.parametrize("cause", ON_THE_HOST)
def test_a_delay_on_the_host_gets_its_cause_and_a_cure(cause):
    spike = the_spike_of(lambda program: request(program, ON_THE_HOST[cause]))
    assert spike["cause_id"] == cause
    assert bool(spike["cure"]) == (cause != "unexplained")


def test_the_programs_code_is_not_blamed_where_stalls_cannot_be_seen():
    program = SimulatedProgram()
    program.events.remove(events.StallsWatched())
    assert the_spike_of(lambda program: request(program, ON_THE_HOST["own-code"]), program)["cause_id"] == "unexplained"


def test_another_threads_stall_is_no_cause():
    def slow(program):
        program.events.append(events.Stall(2, program.now_ns, program.now_ns + SLOW_US * US, OFF_THE_CPU))
        request(program, gpu_us=SLOW_US)

    assert the_spike_of(slow)["cause_id"] == "unexplained"


def test_a_slow_gpu_beside_another_streams_work_is_put_down_to_that():
    def slow(program):
        program.events.append(events.Launch(0, program.stream + 1, program.now_ns))
        request(program, gpu_us=SLOW_US)
        program.events.append(events.Wait(1, program.now_ns, program.now_ns, program.stream + 1))

    assert the_spike_of(slow)["cause_id"] == "another-stream"


def test_a_stream_whose_work_ended_long_ago_is_no_cause():
    program = SimulatedProgram()
    program.events.append(events.Launch(0, 9, program.now_ns - 1))
    program.events.append(events.Wait(1, program.now_ns, program.now_ns, 9))
    program.events.append(events.Launch(0, 9, program.now_ns + 1))
    program.sleep(1_000_000)
    assert the_spike_of(lambda program: request(program, gpu_us=SLOW_US), program)["cause_id"] == "unexplained"


def test_a_request_behind_a_burst_is_put_down_to_the_queue():
    program = SimulatedProgram()
    for number in range(101):
        requests = range(1, 5 if number == 50 else 2)
        program.thread = 1
        for event in requests:
            program.enqueue(us=50, gpu_us=2000)
            program.record(event)
        program.thread = 2
        for event in requests:
            program.wait(us=2000, event=event)
        program.sleep(1000)
    (spike,) = summarize(program.runs()[0])["spikes"]
    assert (spike["phase"], spike["cause_id"]) == ("wait", "queued")


def test_the_first_of_a_size_is_put_down_to_that():
    spike = the_spike_of(lambda program: request(program, gpu_us=SLOW_US, size_bytes=8 * COPY_BYTES))
    assert spike["cause_id"] == "new-input-size"


def test_a_size_that_often_comes_is_no_spike():
    program = SimulatedProgram()
    for number in range(400):
        scale = 8 if number % 10 == 9 else 1
        request(program, gpu_us=250 * scale, size_bytes=COPY_BYTES * scale)
    run = summarize(program.runs()[0])
    assert not run["spikes"]
    assert len(run["application"]["input_sizes"]) == 2


def test_a_real_recordings_planted_spikes_get_their_causes_and_the_costliest_its_cure():
    """One of eight causes made every 151st request slow, in turn."""
    planted = ["descheduled", "allocation", "page-faults", "module-load", "own-code", "another-stream"]
    planted += ["another-process", "new-input-size"]
    run = summarize(open_run(SAMPLES / "programs" / "planted-spikes.trtview"))
    assert len(run["spikes"]) == 63
    for spike in run["spikes"]:
        assert spike["cause_id"] == planted[spike["iteration"] // 151 % 8]
    titles = {finding["id"]: finding["title"] for finding in run["findings"]}
    assert titles["spike-cause"] == "Reuse the host's buffers"
    assert "unstable" not in titles


def test_sharing_the_gpu_is_measured_against_running_alone():
    program = SimulatedProgram()
    for number in range(100):
        if number % 2:
            program.events.append(events.Launch(0, program.stream + 1, program.now_ns))
        request(program, gpu_us=500 if number % 2 else 250)
        program.events.append(events.Wait(1, program.now_ns - 100 * US, program.now_ns - 100 * US, program.stream + 1))
    assert summarize(program.runs()[0])["application"]["sharing"]["slowdown"] == pytest.approx(1)
