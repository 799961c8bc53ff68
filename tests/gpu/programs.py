"""Plain programs that use TensorRT and know nothing of trtview. Each prints a digest of its outputs.

usage: programs.py threads|graph|sleeper ENGINE... | turns ENGINE [graph] | ort MODEL | torch [SEED]
"""

import ctypes
import hashlib
import os
import statistics
import sys
import threading
import time
from typing import NamedTuple

import numpy as np

RUN_S = 2.5


class Buffer(NamedTuple):
    name: str
    is_input: bool
    device: int
    host: np.ndarray


class Served:
    def __init__(self, path, is_pageable=False, most_batch=None):
        from cuda.bindings import driver as cu

        try:
            import tensorrt as trt
        except ImportError:
            import tensorrt_rtx as trt

        cu.cuInit(0)
        self.cu = cu
        self.primary = cu.cuDevicePrimaryCtxRetain(cu.cuDeviceGet(0)[1])[1]
        cu.cuCtxSetCurrent(self.primary)
        self.runtime = trt.Runtime(trt.Logger(trt.Logger.ERROR))
        with open(path, "rb") as file:
            self.engine = engine = self.runtime.deserialize_cuda_engine(file.read())
        self.context = engine.create_execution_context()
        self.stream = cu.cuStreamCreate(1)[1]
        self.graph = None
        self.count = 0
        self.buffers = []
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            is_input = engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT
            if is_input and most_batch:
                self._set_batch_of(name, most_batch)
            dtype = np.dtype({"HALF": "f2", "FLOAT": "f4", "INT32": "i4"}[engine.get_tensor_dtype(name).name])
            size = self._elements_of(name) * dtype.itemsize
            memory = bytearray(size) if is_pageable else (ctypes.c_char * size).from_address(cu.cuMemAllocHost(size)[1])
            buffer = Buffer(name, is_input, cu.cuMemAlloc(size)[1], np.frombuffer(memory, dtype))
            buffer.host[:] = 1
            self.context.set_tensor_address(name, int(buffer.device))
            self.buffers.append(buffer)
        self.outputs = [buffer for buffer in self.buffers if not buffer.is_input]
        self._plan_copies()

    def _elements_of(self, name):
        return int(np.prod(tuple(self.context.get_tensor_shape(name))))

    def _set_batch_of(self, name, batch):
        self.context.set_input_shape(name, (batch, *tuple(self.engine.get_tensor_shape(name))[1:]))

    def _plan_copies(self):
        self._copies_in = []
        self._copies_out = []
        for name, is_input, device, host in self.buffers:
            size = self._elements_of(name) * host.itemsize
            if is_input:
                self._copies_in.append((device, host.ctypes.data, size))
            else:
                self._copies_out.append((host.ctypes.data, device, size))

    def set_batch(self, batch):
        for buffer in self.buffers:
            if buffer.is_input:
                self._set_batch_of(buffer.name, batch)
        self._plan_copies()

    def capture(self):
        cu = self.cu
        for _ in range(3):
            self.infer()
            time.sleep(0.2)
        cu.cuStreamBeginCapture(self.stream, cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
        self.context.execute_async_v3(int(self.stream))
        self.graph = cu.cuGraphInstantiate(cu.cuStreamEndCapture(self.stream)[1], 0)[1]

    def send(self, as_graph=False, before_enqueue=None):
        cu = self.cu
        self.count += 1
        for copy in self._copies_in:
            cu.cuMemcpyHtoDAsync(*copy, self.stream)
        if before_enqueue:
            before_enqueue()
        if as_graph:
            cu.cuGraphLaunch(self.graph, self.stream)
        else:
            self.context.execute_async_v3(int(self.stream))
        for copy in self._copies_out:
            cu.cuMemcpyDtoHAsync(*copy, self.stream)

    def infer(self, as_graph=False, before_enqueue=None):
        started = time.perf_counter()
        self.send(as_graph, before_enqueue)
        self.cu.cuStreamSynchronize(self.stream)
        return time.perf_counter() - started

    def loop(self, seconds, as_graph=False):
        self.cu.cuCtxSetCurrent(self.primary)
        return repeated(lambda: self.infer(as_graph), seconds)


def repeated(step, seconds=RUN_S):
    results, until = [step()], time.perf_counter() + seconds
    while time.perf_counter() < until:
        results.append(step())
    return results


def threads(*paths):
    served = list(map(Served, paths))
    started = [threading.Thread(target=each.loop, args=(RUN_S,)) for each in served]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, started))
    return [output.host for each in served for output in each.outputs]


def graph(path):
    served = Served(path)
    served.capture()
    served.loop(RUN_S, as_graph=True)
    return [output.host for output in served.outputs]


def sleeper(path):
    served = Served(path, is_pageable=True)
    served.loop(0.3)
    for gap_s in [0.01, 0.1, 1.0] * 4:
        time.sleep(gap_s)
        served.loop(0.03)
    return [output.host for output in served.outputs]


def turns(path, as_graph=False):
    """Each line of input is answered with the median wall time of a short turn."""
    served = Served(path)
    if as_graph:
        served.capture()
    served.loop(1, as_graph)  # long enough for a watcher to load all that it will
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # cores differ in speed
    print("ready", flush=True)
    for _ in sys.stdin:
        served.loop(0.003, as_graph)
        print(statistics.median(served.loop(0.015, as_graph)), flush=True)
    return []


def ort(model):
    import onnxruntime
    import onnxruntime_ep_nv_tensorrt_rtx as provider

    onnxruntime.register_execution_provider_library(provider.get_ep_name(), provider.get_library_path())
    options = onnxruntime.SessionOptions()
    options.add_provider_for_devices(
        [each for each in onnxruntime.get_ep_devices() if each.ep_name == provider.get_ep_name()][:1], {}
    )
    options.add_free_dimension_override_by_name("batch", 1)
    session, image = onnxruntime.InferenceSession(model, options), np.ones((1, 3, 224, 224), np.float16)
    return repeated(lambda: session.run(None, {"input": image}))[-1]


def torch(seed=0):
    """ResNet-18's pooling stays in PyTorch, which splits it into two engines."""
    import torch
    import torch_tensorrt
    import torchvision

    torch.manual_seed(int(seed))
    model, images = torchvision.models.resnet18().eval().half().cuda(), torch.ones(8, 3, 224, 224).half()
    left_out = {"torch.ops.aten.max_pool2d.default"}
    module = torch_tensorrt.compile(
        model,
        ir="dynamo",
        inputs=[images.cuda()],
        min_block_size=1,
        torch_executed_ops=left_out,
        use_explicit_typing=True,
    )
    with torch.no_grad():
        return [repeated(lambda: module(images.cuda()).cpu())[-1].numpy()]


if __name__ == "__main__":
    results = globals()[sys.argv[1]](*sys.argv[2:])
    print("digest", hashlib.sha256(b"".join(each.tobytes() for each in results)).hexdigest())
