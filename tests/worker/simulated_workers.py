"""Runs the real worker's code in this process, on the stand-ins and on a clock that only they move.

A worker is a thread that runs only while whoever started it waits, so a test is quick and never varies.
"""

import ctypes
import functools
import gc
import importlib
import os
import select
import sys
import tempfile
import threading
import time
from itertools import count
from types import SimpleNamespace

import pytest

from tests.helpers import ROOT, api_sample
from trtview.collect import ask_installation, worker_session  # noqa: F401  (loaded, so that they get patched)
from trtview.protocol.codec import PROTOCOL_VERSION, Envelope, known_envelopes, to_frame
from trtview.protocol.framing import Decoder, encode
from trtview.protocol.requests import Quit, Start
from trtview.worker import launcher
from trtview.worker.channel import Channel
from trtview.worker.cuda.driver import BACKENDS
from trtview.worker.main import serve

_STAND_INS = (
    *("fake_gpu", "fake_builder", "tensorrt", "tensorrt_lean", "pynvml"),
    *("cuda", "cuda.bindings", "cuda.bindings.driver", "pycuda", "pycuda.driver"),
    *BACKENDS.values(),
)
_TICK_S = 1e-6
# The viewer sees a wait this long as a silence, which lasts for two of its reads.
_LONG_WAIT_S = 3.0
_READS_IN_A_SILENCE = 2
_cached_sample = functools.cache(api_sample)


class Clock:
    """Stands in for the `time` module."""

    def __init__(self):
        self._now_s = 1000.0

    def perf_counter(self):
        self._now_s += _TICK_S
        return self._now_s

    def monotonic(self):
        return self._now_s

    def thread_time(self):
        """Stands still, so that the real thread's stalls are no evidence about simulated inferences."""
        return 0.0

    def sleep(self, seconds):
        if seconds >= _LONG_WAIT_S:
            threading.current_thread().fall_silent()
        self._now_s += seconds

    def select(self, to_read, to_write, to_watch, timeout_s):
        ready = select.select(to_read, to_write, to_watch, 0)
        if not any(ready):
            self.sleep(timeout_s)
        return ready


class _Killed(BaseException):
    """Ends a worker that does not answer."""


class _YieldingChannel(Channel):
    """Hands control back where a real worker would wait for a request."""

    def next_request(self):
        while not self.requests:
            self.poll()
            if not self.requests:
                threading.current_thread().hand_back()
        return self.requests.popleft()


class SimulatedWorker(threading.Thread):
    """Has the methods of a `WorkerProcess`."""

    def __init__(self, role, environment, clock):
        super().__init__(daemon=True)
        self._environment = environment or {}
        self._requests_out, self._requests_in = os.pipe()
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        self._read_bytes = 0
        self._decoder = Decoder()
        self._request_ids = count(1)
        self._one_at_a_time = threading.Lock()
        self._may_run = threading.Semaphore(0)
        self._has_handed_back = threading.Semaphore(0)
        self._has_news = threading.Event()
        self._silent_reads_left = 0
        self._is_killed = False
        self.has_ended = False
        self.pid = os.getpid()
        self.started_at = time.perf_counter()
        self.start()
        self.send(Start(PROTOCOL_VERSION, clock.perf_counter(), os.getpid()))
        self.start_request = self.send(role)

    # In the worker's thread

    def run(self):
        self._may_run.acquire()
        try:
            serve(_YieldingChannel(self._requests_out, self._messages.fileno()))
        except _Killed:
            pass
        finally:
            self.has_ended = True
            self._has_handed_back.release()

    def hand_back(self):
        self._has_handed_back.release()
        self._may_run.acquire()
        if self._is_killed:
            raise _Killed

    def fall_silent(self):
        self._silent_reads_left = _READS_IN_A_SILENCE
        self.hand_back()

    # In the threads of whoever started it

    def _let_it_run(self):
        with self._one_at_a_time:
            if self.has_ended:
                return
            with pytest.MonkeyPatch.context() as patch:
                for name, value in self._environment.items():
                    patch.setenv(name, value)
                self._may_run.release()
                self._has_handed_back.acquire()
            self._has_news.set()

    def send(self, request):
        request_id = next(self._request_ids)
        if not self.has_ended:
            os.write(self._requests_in, encode(to_frame(Envelope(request, request=request_id))))
            self._let_it_run()
        return request_id

    def read(self, timeout_s):
        self._has_news.clear()
        had_ended = self.has_ended
        chunk = os.pread(self._messages.fileno(), 1 << 20, self._read_bytes)
        self._read_bytes += len(chunk)
        if chunk:
            return list(known_envelopes(self._decoder.feed(chunk)))
        if had_ended:
            return None
        self._has_news.wait(timeout_s)
        if self._silent_reads_left:
            self._silent_reads_left -= 1
            if not self._silent_reads_left:
                self._let_it_run()
                return self.read(timeout_s)
        return []

    def stop(self, grace_s=0.0):
        self._is_killed = self._silent_reads_left > 0
        self.send(Quit())

    def close(self):
        self.stop()
        if not self._messages.closed:
            self._messages.close()
            os.close(self._requests_out)
            os.close(self._requests_in)


def _take_out_stand_ins():
    """Removes them, and the backends that hold them, from the loaded modules. Returns what was there."""
    return {name: sys.modules.pop(name) for name in _STAND_INS if name in sys.modules}


class SimulatedWorkers:
    """While it is entered, every worker that would be a process is a `SimulatedWorker`."""

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        self._clock = Clock()
        self._workers = []
        self._real_loader = ctypes.CDLL

    def __enter__(self):
        self._real_modules = _take_out_stand_ins()
        self._monkeypatch.setattr(sys, "path", [str(ROOT / "tests" / "doubles"), *sys.path])
        self._monkeypatch.setattr(os, "sched_getaffinity", lambda _pid: {0})  # as only one of them can run at a time
        # Collecting the tests' own garbage would take longer than all the rest.
        no_collector = SimpleNamespace(collect=lambda _generation=2: 0, disable=lambda: None)
        ours = [name for name in sys.modules if name.startswith("trtview.")]
        ours.remove(launcher.__name__)
        for name in ours:
            module = sys.modules[name]
            self._replace(module, "WorkerProcess", launcher.WorkerProcess, self._start)
            if name.startswith("trtview.worker."):
                self._replace(module, "time", time, self._clock)
                self._replace(module, "select", select, self._clock)
                self._replace(module, "gc", gc, no_collector)

    def __exit__(self, *_error):
        for worker in self._workers:
            worker.close()
        ctypes.CDLL = self._real_loader
        _take_out_stand_ins()
        sys.modules.update(self._real_modules)

    def _replace(self, module, name, real, simulated):
        if vars(module).get(name) is real:
            self._monkeypatch.setattr(module, name, simulated)

    def _start(self, role, _python=None, environment=None):
        is_a_child = isinstance(threading.current_thread(), SimulatedWorker)
        if not is_a_child and all(worker.has_ended for worker in self._workers):
            self._load_stand_ins_anew()
        worker = SimulatedWorker(role, environment, self._clock)
        self._workers.append(worker)
        return worker

    def _load_stand_ins_anew(self):
        """Does what a fresh process would, as they read the environment when they are imported."""
        ctypes.CDLL = self._real_loader
        _take_out_stand_ins()
        fake_gpu = importlib.import_module("fake_gpu")
        fake_gpu.clock = self._clock
        fake_gpu.sample = _cached_sample
