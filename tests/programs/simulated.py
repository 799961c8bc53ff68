"""A program that exists only as its events, on a simulated clock. Durations are in microseconds."""

import contextlib
import itertools
from collections import defaultdict

from trtview.collect.aggregate.profile_builder import ProfileBuilder
from trtview.model.evidence import ThreadCounters
from trtview.programs import events
from trtview.programs.events import Direction, Stage
from trtview.programs.inferences.builder import InferenceBuilder
from trtview.programs.runs.process import Process
from trtview.programs.runs.publisher import Publisher, Subject
from trtview.protocol.codec import Envelope

US = 1000
KERNEL_US = 20
COPY_BYTES = 1 << 20
REGION = "{ForeignNode[/a/Add.../b/Mul]}"
# A layer is a name, and a region is a name with a tuple of layers.
DETECTOR = ("/stem/Conv", "/neck/Conv", "/boxes/MatMul")
TRACKER = ("/stem/Conv", (REGION, ("__myl_AddMul_myl1_0", "/b/MatMul_myl1_1")), "/out/Softmax")
TRACKERS_LAYERS = ["/stem/Conv", "__myl_AddMul_myl1_0", "/b/MatMul_myl1_1", "/out/Softmax"]
GRAPH = 0x70
EXECUTABLE = 0x90


class SimulatedProgram:
    """Each method is a call that the program makes."""

    def __init__(self, sees_calls=True):
        self.events = [events.StallsWatched()]
        self.now_ns = 1_000_000_000
        self.thread = 1
        self.stream = 0x5000 if sees_calls else None
        self.is_pageable = False
        self.kernel = "gemm"
        self.owner = 1
        self.correlations = itertools.count(1)
        self._timers = itertools.count(1)
        self._sequences = defaultdict(events.RangeSequence)
        self._nodes = []
        self._work = None  # a list while a window is open

    def sleep(self, us):
        self.now_ns += us * US

    def copy(self, direction, us=10, is_blocking=False, size_bytes=COPY_BYTES):
        copy = events.Copy(*self._call(us), direction, size_bytes, self.stream, is_blocking, self.is_pageable)
        self.events.append(copy)

    def wait(self, us=50, is_device_wide=False, event=None):
        stream = None if is_device_wide or event else self.stream
        self.events.append(events.Wait(*self._call(us), stream, event, is_device_wide=is_device_wide))

    def record(self, event):
        self.events.append(events.EventRecorded(event, self.stream))

    def follow(self, event):
        self.events.append(events.EventFollowed(event, self.stream))

    def load_kernels_anew(self):
        """Gives the same kernels other handles."""
        self._sequences.clear()

    def load_code(self, us):
        self.events.append(events.CodeLoad(*self._call(us)))

    def stall(self, us, **counters):
        """Loses so much time, of which the thread's counters say this."""
        grown = ThreadCounters(0, 0, 0, 0, 0, 0)._replace(**counters)
        self.events.append(events.Stall(*self._call(us), grown))

    @contextlib.contextmanager
    def own_range(self, name):
        start_ns = self.now_ns
        yield
        self.events.append(events.OwnRange(self.thread, start_ns, self.now_ns, name))

    def work(self, name, us):
        with self.own_range(name):
            self.sleep(us)

    def allocate(self, us=100):
        self.events.append(events.Allocation(*self._call(us)))

    def free(self, us=100):
        self.events.append(events.Free(*self._call(us)))

    def launch(self, kernel):
        """Launches a kernel of its own."""
        self.events += self._launch(kernel)

    def enqueue(self, layers=TRACKER, us=240, is_stamped=False, gpu_us=None):
        """As in a ring, its events are left out where they say nothing new."""
        key = layers, self.kernel
        has_news = key not in self._sequences or is_stamped or self._work is not None
        inside = list(self._ranges(layers, lambda: self._launch(self.kernel), is_stamped))
        enqueue = events.Enqueue(*self._call(us), self._sequences[key], inside if has_news else None)
        enqueue.stream = self.stream
        enqueue.owner = self.owner
        self.events.append(enqueue)
        if gpu_us:
            enqueue.timer = next(self._timers)
            self.events.append(events.GpuTime(enqueue.timer, gpu_us * US))

    def infer(self, layers=TRACKER, copy_in_us=10):
        self.copy(Direction.IN, copy_in_us)
        self.enqueue(layers)
        self.copy(Direction.OUT)
        self.wait()

    def capture(self, *engines):
        """Captures the engines into one graph, whose executable runs clones of its nodes."""
        self.events.append(events.GraphCreated(GRAPH))
        for layers in engines:
            inside = list(self._ranges(layers, self._capture_node, is_stamped=False))
            self.events.append(events.Enqueue(*self._call(240), events.RangeSequence(), inside))
        self.events += [events.NodeCloned(100 + node, GRAPH + 1, original=node) for node in self._nodes]
        self.events.append(events.GraphInstantiated(EXECUTABLE, GRAPH))

    def replay(self):
        self.events.append(self._launch_graph())

    def enqueue_own_graph(self):
        """Runs an engine that replays the graph by itself."""
        launch = self._launch_graph()
        inside = [events.RangePushed("{ForeignNode[x...y]}"), launch, events.RangePopped()]
        ranges = self._sequences["own graph"]
        call = self.thread, launch.start_ns, launch.end_ns
        self.events.append(events.Enqueue(*call, ranges, inside, EXECUTABLE, stream=self.stream))

    @contextlib.contextmanager
    def window(self, is_by_events=False):
        """Gives the list of the GPU's work, which arrives as the window closes."""
        self.events.append(events.WindowStage(Stage.OPENING, self.now_ns, is_by_events))
        self._reach(Stage.OPEN)
        self._work = []
        yield self._work
        self._reach(Stage.CLOSING)
        self.events += self._work
        self._work = None
        self._reach(Stage.CLOSED)

    def built(self, kind):
        """Returns the results of that class."""
        builder = InferenceBuilder()
        return [result for result in [*builder.take(self.events), *builder.finish()] if isinstance(result, kind)]

    def process(self):
        process = Process(pid=7, started_ns=0)
        process.take(self.events)
        process.finish()
        return process

    def runs(self, **subject):
        """Returns the runs that the viewer would show."""
        return self.profile(**subject).runs

    def profile(self, **subject):
        builder = ProfileBuilder("app")
        publisher = Publisher(Subject(["app"], 7, **subject), lambda run, said: builder.apply(Envelope(said, 0, run)))
        publisher.report(self.process(), None, self.now_ns, are_facts_due=True, has_ended=True)
        return builder.snapshot()

    def _call(self, us):
        self.sleep(us)
        return self.thread, self.now_ns - us * US, self.now_ns

    def _reach(self, stage):
        self.events.append(events.WindowStage(stage, self.now_ns))

    def _ranges(self, layers, launch, is_stamped):
        stamp_ns = self.now_ns if is_stamped else 0
        for layer in layers:
            name, inner = (layer, ()) if isinstance(layer, str) else layer
            yield events.RangePushed(name, stamp_ns)
            yield from self._ranges(inner, launch, is_stamped) if inner else launch()
            yield events.RangePopped(stamp_ns + 5 * US if is_stamped else 0)

    def _launch(self, kernel):
        if self.stream is None:
            return []
        correlation = 0 if self._work is None else next(self.correlations)
        self._run_on_gpu("kernel", kernel, correlation)
        return [events.Launch(correlation, self.stream, self.now_ns, kernel)]

    def _capture_node(self):
        self._nodes.append(len(self._nodes) + 1)
        return [events.NodeCreated(self._nodes[-1], GRAPH)]

    def _launch_graph(self):
        correlation = next(self.correlations)
        for node in self._nodes:
            self._run_on_gpu("kernel", "graph_gemm", correlation, node=100 + node)
        return events.GraphLaunch(*self._call(100), EXECUTABLE, correlation, self.stream)

    def _run_on_gpu(self, kind, name, correlation, **fields):
        if self._work is not None:
            start_ns = max(self.now_ns, self._work[-1].end_ns if self._work else 0)
            self._work.append(events.GpuWork(kind, name, correlation, start_ns, start_ns + KERNEL_US * US, **fields))
