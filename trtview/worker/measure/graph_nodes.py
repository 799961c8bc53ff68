"""Counts an inference's launches with no CUPTI, as the nodes of a CUDA graph that is captured and never run."""

from __future__ import annotations

import ctypes

from trtview.worker.cuda.driver import CAPTURE_THREAD_LOCAL, LIBCUDA, Call


def count_graph_nodes(stream: int, enqueue: Call) -> int | None:
    """Returns None where the work cannot be captured. The driver's functions return 0 for success."""
    libcuda = ctypes.CDLL(LIBCUDA)
    handle = ctypes.c_void_p(stream)
    graph = ctypes.c_void_p()
    nodes = ctypes.c_size_t()
    if libcuda.cuStreamBeginCapture_v2(handle, CAPTURE_THREAD_LOCAL):
        return None
    is_enqueued = enqueue()
    if libcuda.cuStreamEndCapture(handle, ctypes.byref(graph)):
        return None
    failed = libcuda.cuGraphGetNodes(graph, None, ctypes.byref(nodes))
    libcuda.cuGraphDestroy(graph)
    if failed or not is_enqueued:
        return None
    return nodes.value
