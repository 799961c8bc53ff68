"""One execution context and the timed inference that runs on it."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from trtview.model.errors import GpuError, OutOfMemoryError
from trtview.model.samples import Method
from trtview.worker.cuda.driver import Call, CudaGraph
from trtview.worker.cuda.nvtx_ranges import Ranges
from trtview.worker.measure.graph_nodes import count_graph_nodes
from trtview.worker.measure.timing import Infer, Timing, no_time_ms
from trtview.worker.tensorrt.buffers import Buffers
from trtview.worker.tensorrt.load_errors import is_out_of_memory
from trtview.worker.tensorrt.loader import Loader


class _Case(NamedTuple):
    """What an inference is prepared for."""

    shape: int
    method: Method


class TimedContext:
    """An execution context with its events and its CUDA graph. `buffers` has an entry for each set of shapes."""

    def __init__(
        self, loader: Loader, engine: Any, context: Any, buffers: list[Buffers], ranges: Ranges, transfers: bool
    ) -> None:
        self._loader = loader
        self._engine = engine  # a context must not outlive it
        self._buffers = buffers
        self._ranges = ranges
        self._transfers = transfers
        self._prepared: dict[_Case, Infer] = {}
        self._graph: CudaGraph | None = None
        self._is_capture_tried = False
        self._start_event = loader.driver.event(blocking=False)
        self._uploaded_event = loader.driver.event(blocking=False)
        self._computed_event = loader.driver.event(blocking=False)
        self._spun_end_event = loader.driver.event(blocking=False)
        self._blocking_end_event = loader.driver.event(blocking=True)
        self.context = context
        self.shape = 0  # an index into `buffers`
        buffers[0].bind(context)

    @property
    def has_dynamic_shapes(self) -> bool:
        return bool(self._buffers[0].dynamic_inputs)

    def use_shape(self, shape: int) -> None:
        if shape != self.shape:
            self._buffers[shape].bind(self.context)
            self.shape = shape
            self.free_graph()  # it freezes the context's state

    def free_graph(self) -> None:
        if self._graph:
            self._graph.free()
        self._graph = None
        self._is_capture_tried = False
        self._prepared = {case: infer for case, infer in self._prepared.items() if not case.method & Method.GRAPH}

    def can_use_graph(self) -> bool:
        """Returns whether there is a graph. The first call captures, and must follow a plain run at this shape."""
        if not self._is_capture_tried and not self._buffers[self.shape].has_data_dependent_output:
            self._is_capture_tried = True
            self._capture()
        return self._graph is not None

    def _capture(self) -> None:
        if self._loader.runs_on_dla(self._engine):
            return  # NVIDIA does not support the two together
        # RTX's is_stream_capturable() is no guide: it says no for engines that capture well.
        self._graph = self._loader.driver.capture(self._plain_enqueue_call())
        if self._graph is None:
            self._absorb_capture_error()

    def count_launches(self) -> int | None:
        """Returns None where the engine cannot be captured. It must follow a plain run at this shape."""
        nodes = count_graph_nodes(self._loader.driver.stream, self._plain_enqueue_call())
        if nodes is None:
            self._absorb_capture_error()
        return nodes

    def _absorb_capture_error(self) -> None:
        """Spends one enqueue on the CUDA error that a failed capture leaves behind, which clears it."""
        enqueue = self._plain_enqueue_call()
        enqueue()
        self._loader.driver.synchronize()
        self._loader.log.excuse_errors()

    def infer_call(
        self, method: Method, label: str = "iteration", transfers: bool = True, shape: int | None = None
    ) -> Infer:
        """Returns a call that runs and times one inference. `label` names its NVTX range.

        It is prepared once, so that nothing is set up between a pause and the run that follows it.
        """
        if shape is None:
            shape = self.shape
        case = _Case(shape, method)
        if case not in self._prepared:
            self._prepared[case] = self._prepare(case, label, transfers and self._transfers)
        return self._prepared[case]

    def enqueue_call(self, method: Method) -> Call:
        """Returns a call that launches the engine's work, and returns whether it could."""
        if method & Method.GRAPH and self._graph:
            return self._graph.launch
        return self._plain_enqueue_call()

    def _plain_enqueue_call(self) -> Call:
        enqueue = self.context.execute_async_v3
        stream = self._loader.driver.stream
        return lambda: enqueue(stream)

    def failure(self) -> GpuError:
        """Returns the error for an enqueue that has failed."""
        reason = self._loader.log.reason()
        kind = OutOfMemoryError if is_out_of_memory(reason) else GpuError
        return kind(f"The inference failed.{reason}")

    def _prepare(self, case: _Case, label: str, transfers: bool) -> Infer:
        """Looks everything up beforehand, so that only the calls themselves lie between the clock's readings."""
        driver = self._loader.driver
        end_event = self._spun_end_event if case.method & Method.SPIN else self._blocking_end_event
        mark_start = driver.record_call(self._start_event)
        mark_uploaded = driver.record_call(self._uploaded_event)
        mark_computed = driver.record_call(self._computed_event)
        mark_end = driver.record_call(end_event)
        compute_ms = driver.elapsed_ms_call(self._uploaded_event, self._computed_event)
        if transfers:
            buffers = self._buffers[case.shape]
            pageable = bool(case.method & Method.PAGEABLE)
            uploads = buffers.upload_calls(driver, pageable)
            downloads = buffers.download_calls(driver, pageable)
            h2d_ms = driver.elapsed_ms_call(self._start_event, self._uploaded_event)
            d2h_ms = driver.elapsed_ms_call(self._computed_event, end_event)
        else:
            uploads = []
            downloads = []
            h2d_ms = no_time_ms
            d2h_ms = no_time_ms
        enqueue = self.enqueue_call(case.method)
        wait = driver.wait_call(end_event)
        now = time.perf_counter
        push_iteration = self._ranges.push_call(label)
        push_h2d = self._ranges.push_call("h2d")
        push_enqueue = self._ranges.push_call("enqueue")
        push_d2h = self._ranges.push_call("d2h")
        push_wait = self._ranges.push_call("wait")
        pop = self._ranges.pop

        def infer() -> Timing:
            push_iteration()
            started = now()

            push_h2d()
            mark_start()
            for upload in uploads:
                upload()
            pop()

            push_enqueue()
            mark_uploaded()
            uploaded = now()
            is_enqueued = enqueue()
            enqueued = now()
            mark_computed()
            pop()
            if not is_enqueued:
                raise self.failure()

            push_d2h()
            for download in downloads:
                download()
            mark_end()
            pop()
            downloaded = now()

            push_wait()
            wait()
            pop()
            ended = now()

            pop()
            return Timing(started, uploaded, enqueued, downloaded, ended, h2d_ms(), compute_ms(), d2h_ms())

        return infer
