"""What the columns, marks and figures mean, by the group of keys that the help shows them under."""

GLOSSARY = {
    "tabs": (
        ("End to end", "Or wall. The host's clock around one inference, copies and wait included."),
        ("Latency", "trtexec's figure: H2D + compute + D2H on the GPU's clock."),
        ("in, out", "In the bar at the top: the copies of inputs and outputs."),
        ("compute", "The GPU's clock from the first kernel to the last, gaps included."),
        ("gaps", "Compute time in which no kernel runs, as the GPU waits for the host."),
        ("host", "Wall time outside the GPU's work: calls, and waking from the wait."),
        ("enqueue", "The host's time in the call that launches the kernels."),
        ("faded tab", "That view has no data. Open it to see how to get some."),
    ),
    "layers": (
        ("Slow runs", "At the top, where spikes are regular or take three times as long as a warm run."),
        ("!", "A finding is about this row, or about a layer in it."),
        ("kind", "The layer's job in plain words. A bar's colours show kinds, or precisions."),
        ("prec", "The type of its arithmetic. INT8>FP16 writes a wider type than it reads."),
        ("kernel", "The time that a layer's kernels run on the GPU, from CUPTI."),
        ("profiler", "TensorRT's own layer time. It includes the wait for the launch, so small layers read high."),
        ("%", "Its share of all layers. The longest bar is the largest row that is not open."),
        ("of peak", "How close it comes to this GPU's peak. At 100% that work cannot be done faster."),
        ("bound", "What limits it: compute, memory, or the launch of a tiny kernel."),
        ("p99, trend", "The 99th percentile of the profiler time, and how that time has moved lately."),
        ("type", "TensorRT's layer type, in plain words. The detail has its own."),
        ("x4", "Four layers that do the same job in different blocks, added up."),
        ("(inferred)", "Or ~. Worked out from a name or the ONNX graph, and not stated by TensorRT."),
    ),
    "icicle": (("blocks", "Each is as wide as its time, under its module, in the colour that most of it has."),),
    "timeline": (
        ("dots", "Iterations at the time they ran. Each column keeps its slowest."),
        ("F I S T !", "First run, after idle, shape change, throttled, spike. An arrow is off the scale."),
        ("p50, p99", "The median and the 99th percentile of the warm runs. max is the slowest of them in view."),
        ("shading", "The engine was idle, or trtview ran another pass. Zoom in to read a narrow stretch."),
    ),
    "findings": (("saves", "What the change saves in one inference. ~ marks an estimate."),),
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
        ("delta", "B minus A. Bars go left where B is faster, and right where it is slower."),
        ("changes", "What differs in the build: tactic, precision, fusion or shape."),
        ("range", "In a spread, the slowest build's time minus the fastest's."),
    ),
}
