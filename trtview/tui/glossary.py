"""What the columns, marks and figures mean, by the group of keys that the help shows them under."""

GLOSSARY = {
    "tabs": (
        ("wall", "The host's clock around one inference, copies and wait included."),
        ("latency", "trtexec's figure: H2D + compute + D2H on the GPU's clock."),
        ("in, out", "In the bar at the top: the copies of inputs and outputs."),
        ("compute", "The GPU's clock from the first kernel to the last, gaps included."),
        ("gaps", "Compute time in which no kernel runs, as the GPU waits for the host."),
        ("host", "Wall time outside the GPU's work: calls, and waking from the wait."),
        ("enqueue", "The host's time in the call that launches the kernels."),
    ),
    "layers": (
        ("!", "A finding is about this row, or about a layer in it."),
        ("kind", "The layer's job in plain words. A bar's colours show kinds, or precisions."),
        ("legend", "Shares of the layers' time. Those at the top of the screen count the launch gaps too."),
        ("prec", "The type of its arithmetic. INT8>FP16 writes a wider type than it reads."),
        ("kernel", "The time that a layer's kernels run on the GPU, from CUPTI."),
        ("profiler", "TensorRT's own layer time. It includes the wait for the launch, so small layers read high."),
        ("%", "Its share of all layers. The longest bar is the largest row that is not open."),
        ("of peak", "Its floor over its time: 100% is as fast as this GPU can do that work."),
        ("bound", "What sets that floor: compute, memory, or the launch of a tiny kernel."),
        ("p99, trend", "The slowest hundredth and the recent course of the profiler time."),
        ("type", "TensorRT's layer type, in plain words. The detail has its own."),
        ("x4", "So many repeats of one role, summed."),
        ("(inferred)", "Or ~. Worked out from a name or the ONNX graph, and not stated by TensorRT."),
    ),
    "icicle": (("blocks", "Each is as wide as its time, under its module, in the colour that most of it has."),),
    "timeline": (
        ("dots", "Iterations at the time they ran. Each column keeps its slowest."),
        ("F I S T !", "First run, after idle, shape change, throttled, spike. An arrow is off the scale."),
        ("p50, p99", "Of the warm runs."),
        ("blank", "The GPU was idle, or trtview was timing layers."),
    ),
    "findings": (("gain", "What the change saves in one inference. ~ marks an estimate."),),
    "kernels": (
        ("gap", "The time before a kernel in which no stream ran anything. It includes the tracer."),
        ("grid", "How many blocks of threads it launches."),
    ),
    "roofline": (
        ("roof", "The most FLOP/s that this GPU gives: sloped where memory limits it, flat where compute does."),
        ("points", "Layers. A larger point takes more time, and a lower one has more to gain."),
    ),
    "program": (
        ("p50, p99", "Of wall time, from the first copy to the last wait. Of the enqueue where no wait is seen."),
        ("GPU", "The share of the time in which its kernels run, without pauses of over a second."),
        ("host us", "In the layers, while there are no kernel times: the host's time in each launch."),
    ),
    "diff": (
        ("delta", "B less A. Bars go left where B is faster, and right where it is slower."),
        ("changes", "What differs in the build: tactic, precision, fusion or shape."),
        ("range", "In a spread, the slowest build's time less the fastest's."),
    ),
}
