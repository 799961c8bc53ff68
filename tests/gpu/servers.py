"""Programs shaped like servers, which know nothing of trtview. Each prints JSON of what it saw by its own clock.

usage: servers.py MODE ENGINE...
"""

import contextlib
import hashlib
import itertools
import json
import mmap
import os
import queue
import select
import statistics
import subprocess
import sys
import threading
import time

import nvtx
from cuda.bindings import driver as cu

from tests.gpu.programs import Served

REQUESTS = 1500
FRAMES = 150
FRAMES_FOR_A_STALL = 40
PLANTS_OF_EACH = 8
REQUESTS_BETWEEN_PLANTS = 150
SPIKE_MS = 12
SPIN_PTX = """
.version 6.0
.target sm_60
.address_size 64
.visible .entry spin() {{
    .reg .u64 %now, %until;
    .reg .pred %early;
    mov.u64 %until, %globaltimer;
    add.u64 %until, %until, {ns};
again:
    mov.u64 %now, %globaltimer;
    setp.lt.u64 %early, %now, %until;
    @%early bra again;
    ret;
}}
"""


def spin(ms):
    until_s = time.perf_counter() + ms / 1000
    while time.perf_counter() < until_s:
        pass


def ms_since(started_s):
    return (time.perf_counter() - started_s) * 1000


def new_event():
    return cu.cuEventCreate(cu.CUevent_flags.CU_EVENT_DISABLE_TIMING)[1]


def handed_on(path):
    """One thread enqueues and another waits."""
    served = Served(path)
    event = new_event()
    sent = queue.SimpleQueue()
    answered = queue.SimpleQueue()

    def respond():
        cu.cuCtxSetCurrent(served.primary)
        for started_s in iter(sent.get, None):
            cu.cuEventSynchronize(event)
            answered.put(ms_since(started_s))

    threading.Thread(target=respond).start()
    took_ms = []
    for _ in range(REQUESTS):
        started_s = time.perf_counter()
        served.send()
        cu.cuEventRecord(event, served.stream)
        sent.put(started_s)
        took_ms.append(answered.get())
    sent.put(None)
    return {"median_ms": statistics.median(took_ms)}


def blocking(path):
    served = Served(path)
    addresses = [int(buffer.device) for buffer in served.buffers]
    took_ms = []
    for _ in range(REQUESTS):
        started_s = time.perf_counter()
        served.context.execute_v2(addresses)
        took_ms.append(ms_since(started_s))
    return {"median_ms": statistics.median(took_ms)}


def two_in_flight(path):
    """Each request is sent before the one before it is awaited."""
    served = Served(path)
    events = itertools.cycle([new_event(), new_event()])
    in_flight = []
    took_ms = []
    for _ in range(REQUESTS):
        event = next(events)
        in_flight.append((event, time.perf_counter()))
        served.send()
        cu.cuEventRecord(event, served.stream)
        if len(in_flight) == 2:
            event, started_s = in_flight.pop(0)
            cu.cuEventSynchronize(event)
            took_ms.append(ms_since(started_s))
    cu.cuStreamSynchronize(served.stream)
    return {"median_ms": statistics.median(took_ms)}


def pipeline(*paths):
    """Thirty frames a second, of which a few are slow to decode."""
    engines = list(map(Served, paths))
    took_ms = []
    for number in range(1, FRAMES + 1):
        started_s = time.perf_counter()
        with nvtx.annotate("frame"):
            with nvtx.annotate("decode"):
                spin(3 if number % FRAMES_FOR_A_STALL else 28)
            for served in engines:
                served.infer()
                with nvtx.annotate("crop"):
                    spin(1)
        took_ms.append(ms_since(started_s))
        time.sleep(max(33 - took_ms[-1], 0) / 1000)
    return {"median_ms": statistics.median(took_ms), "stalls": FRAMES // FRAMES_FOR_A_STALL}


def in_turn(*paths):
    engines = list(map(Served, paths))
    for _ in range(REQUESTS // 3):
        for served in engines:
            served.infer()
    return {}


def many_sizes(path):
    served = Served(path, most_batch=32)
    until_s = time.perf_counter() + 5  # for TensorRT-RTX to compile kernels for each
    while time.perf_counter() < until_s:
        for batch in (1, 8, 32):
            served.set_batch(batch)
            served.infer()
    return {}


def steady(path):
    """Serves until its input ends, and answers each line with what it has seen since the last."""
    served = Served(path)
    while True:
        took_ms = []
        digests = set()
        while not took_ms or not select.select([sys.stdin], [], [], 0)[0]:
            took_ms.append(served.infer() * 1000)
            digests.add(hashlib.sha256(served.outputs[0].host).hexdigest())
        if not sys.stdin.readline():
            return {}
        print(json.dumps({"median_ms": statistics.median(took_ms), "digests": sorted(digests)}), flush=True)


def spinning_kernel(ns):
    module = cu.cuModuleLoadData(SPIN_PTX.format(ns=ns).encode() + b"\0")[1]
    return cu.cuModuleGetFunction(module, b"spin")[1]


def fill_the_gpu(kernel, stream):
    attribute = cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
    blocks = 2 * cu.cuDeviceGetAttribute(attribute, 0)[1]
    cu.cuLaunchKernel(kernel, blocks, 1, 1, 1024, 1, 1, 0, stream, 0, 0)


def cpu_hog():
    print(flush=True)
    for _ in sys.stdin:
        spin(SPIKE_MS)
    return {}


def gpu_hog():
    cu.cuInit(0)
    cu.cuCtxSetCurrent(cu.cuDevicePrimaryCtxRetain(0)[1])
    kernel = spinning_kernel(SPIKE_MS * 10**6)
    print(flush=True)
    for _ in sys.stdin:
        fill_the_gpu(kernel, 0)
        print(flush=True)
        cu.cuCtxSynchronize()
    return {}


class Planter:
    """Each method makes one request slow, and is named for the cause."""

    CAUSES = (
        "descheduled",
        "allocation",
        "page-faults",
        "module-load",
        "own-code",
        "another-stream",
        "another-process",
        "new-input-size",
    )

    def __init__(self, served, stack):
        self.served = served
        self._gpu_hog = stack.enter_context(self._started("gpu-hog"))
        self._kernel = spinning_kernel(SPIKE_MS * 10**6)
        self._other_stream = cu.cuStreamCreate(1)[1]
        self._larger_batches = itertools.count(24)
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
        self._cpu_hog = stack.enter_context(self._started("cpu-hog"))
        os.nice(19)

    def _started(self, mode):
        command = [sys.executable, "-m", __spec__.name, mode]
        started = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        started.stdout.readline()
        return started

    def descheduled(self):
        def lose_the_cpu():
            self._cpu_hog.stdin.write(b"\n")
            os.sched_yield()

        self.served.infer(before_enqueue=lose_the_cpu)

    def allocation(self):
        self.served.infer(before_enqueue=lambda: cu.cuMemAllocHost(32 << 20))

    def page_faults(self):
        with mmap.mmap(-1, 32 << 20) as memory:

            def touch():
                memory[:: mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)

            self.served.infer(before_enqueue=touch)

    def module_load(self):
        self.served.infer(before_enqueue=lambda: spinning_kernel(time.time_ns()))

    def own_code(self):
        self.served.infer(before_enqueue=lambda: spin(SPIKE_MS))

    def another_stream(self):
        fill_the_gpu(self._kernel, self._other_stream)
        self.served.infer()
        cu.cuStreamSynchronize(self._other_stream)

    def another_process(self):
        self._gpu_hog.stdin.write(b"\n")
        self._gpu_hog.stdout.readline()
        self.served.infer()

    def new_input_size(self):
        self.served.set_batch(next(self._larger_batches))
        self.served.infer()
        self.served.set_batch(1)


def spikes(path):
    """Gives the cause of each request that it made slow, by the request's number."""
    served = Served(path, most_batch=32)
    served.set_batch(1)
    planted = {}
    with contextlib.ExitStack() as stack:
        planter = Planter(served, stack)
        for cause in Planter.CAUSES * PLANTS_OF_EACH:
            for _ in range(REQUESTS_BETWEEN_PLANTS):
                served.infer()
                time.sleep(0.0005)
            planted[served.count] = cause
            getattr(planter, cause.replace("-", "_"))()
            time.sleep(2 * SPIKE_MS / 1000)  # for the hogs to end
    return {"planted": planted}


if __name__ == "__main__":
    seen = globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
    if seen:
        print(json.dumps(seen))
