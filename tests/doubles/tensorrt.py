"""Stands in for TensorRT 10.3, or for the release that DOUBLE_VERSION names."""

import enum
import json
import math
import os
import random
import re
from types import SimpleNamespace

import fake_gpu
from fake_builder import *  # noqa: F403

__version__ = fake_gpu.VERSION
fake_gpu.reach("import")

TensorIOMode = enum.Enum("TensorIOMode", "INPUT OUTPUT")
ProfilingVerbosity = enum.Enum("ProfilingVerbosity", "LAYER_NAMES_ONLY DETAILED NONE")
LayerInformationFormat = enum.Enum("LayerInformationFormat", "JSON")
TensorFormat = enum.IntEnum("TensorFormat", {"LINEAR": 0, "HWC8": 2})
EngineInspector = SimpleNamespace
ERROR = 1


class ILogger:
    pass


class IProfiler:
    pass


class IOutputAllocator:
    pass


class Runtime:
    engine_host_code_allowed = False
    num_DLA_cores = int(os.environ.get("DOUBLE_DLA_CORES", 0))

    def __init__(self, logger):
        fake_gpu.reach("runtime")
        self.logger = logger

    def deserialize_cuda_engine(self, plan):
        fake_gpu.reach("deserialize")
        os.write(1, b"Plugins and TensorRT print to standard output.\n")
        spec = json.loads(plan[28:])
        if spec.get("crashes"):
            os.abort()
        fake_gpu.clock.sleep(spec.get("hangs_s", 0))
        if spec.get("host_code") and not self.engine_host_code_allowed:
            spec["error"] = "Cannot deserialize engine with lean runtime since getEngineHostCodeAllowed() is false."
        if spec.get("error"):
            self.logger.log(ERROR, spec["error"])
            return None
        return Engine(spec, self.logger)


class Engine:
    profiling_verbosity = ProfilingVerbosity.DETAILED
    device_memory_size_v2 = 1 << 20
    num_aux_streams = 0
    if fake_gpu.RELEASE < (11,):
        has_implicit_batch_dimension = False

    def __init__(self, spec, logger):
        self.spec = spec
        self.logger = logger
        self.tensors = {tensor["name"]: tensor for tensor in spec["tensors"]}
        self.num_io_tensors = len(self.tensors)
        self.num_optimization_profiles = max(len(tensor.get("profiles", [0])) for tensor in spec["tensors"])

    def get_tensor_name(self, index):
        return list(self.tensors)[index]

    def get_tensor_mode(self, name):
        return TensorIOMode.OUTPUT if self.tensors[name].get("output") else TensorIOMode.INPUT

    def get_tensor_shape(self, name):
        return self.tensors[name]["shape"]

    def get_tensor_dtype(self, name):
        return SimpleNamespace(name=self.tensors[name].get("dtype", "FLOAT"))

    def is_shape_inference_io(self, name):
        return self.tensors[name].get("is_shape", False)

    def get_tensor_location(self, name):
        return SimpleNamespace(name="HOST" if self.is_shape_inference_io(name) else "DEVICE")

    def get_tensor_format(self, name, profile=0):
        return SimpleNamespace(name="LINEAR")

    def get_tensor_vectorized_dim(self, name, profile=0):
        return -1

    get_tensor_components_per_element = get_tensor_vectorized_dim

    def get_tensor_profile_shape(self, name, profile):
        return self.tensors[name]["profiles"][profile]

    def get_tensor_profile_values(self, profile, name):
        return self.tensors[name]["profiles"][profile]

    def create_execution_context(self):
        fake_gpu.reach("context")
        return Context(self)

    def create_engine_inspector(self):
        text = json.dumps(self.spec.get("inspector") or fake_gpu.sample(self.spec["sample"], "inspector"))
        return SimpleNamespace(get_engine_information=lambda _format: text)


def _as_10_3_names_it(record):
    """The samples are named as TensorRT 11 does. On 10.3 a range lacks the ending of its layer's name."""
    if record["kind"] != "marker" or not record["name"]:
        return record
    name = re.sub(r"_myl\d+_\d+$", "", record["name"])
    return {**record, "name": name.replace("::enqueueV3", "::enqueue")}


def _second_inference(records):
    """Returns the CUPTI records of a sample's second inference, named as this release does."""
    enqueues = [record for record in records if (record.get("name") or "").startswith("ExecutionContext::enqueue")]
    called_at = {}
    for record in records:
        if record["kind"] in ("driver", "runtime"):
            called_at[record["correlation"]] = record["start"]

    def is_inside(record):
        at = record.get("t") or called_at[record["correlation"]]
        return enqueues[1]["t"] <= at < enqueues[2]["t"]

    inside = list(filter(is_inside, records))
    if fake_gpu.RELEASE < (11,):
        return list(map(_as_10_3_names_it, inside))
    return inside


class Context:
    profiler = None

    def __init__(self, engine):
        self.engine = engine
        self.shapes = {}
        self.addresses = {}
        self.allocators = {}
        self.runs = 0
        # `spread` makes each process differ, as real ones do.
        self.run_s = engine.spec.get("run_ms", 1) / 1000 * (1 + engine.spec.get("spread", 0) * random.random())
        self.run_s *= next(fake_gpu.host_paces)
        self.layer_times = fake_gpu.sample(engine.spec["sample"], "iprofiler")
        self.records = _second_inference(fake_gpu.sample(engine.spec["sample"], "cupti"))
        kernels = [record for record in self.records if record["kind"] == "kernel"]
        added = kernels[-1:] * engine.spec.get("added_launches", 0)
        self.records += added
        self.launches = len(kernels) + len(added)

    def set_optimization_profile_async(self, _profile, _stream):
        return True

    def set_input_shape(self, name, shape):
        self.shapes[name] = shape
        return True

    def set_tensor_address(self, name, address):
        self.addresses[name] = address
        return bool(address)

    def get_tensor_strides(self, name):
        shape = self.get_tensor_shape(name)
        return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]

    def set_output_allocator(self, name, allocator):
        self.allocators[name] = allocator

    def infer_shapes(self):
        return []

    def get_tensor_shape(self, name):
        return self.shapes.get(name, self.engine.get_tensor_shape(name))

    def _stage(self):
        if self.runs == 1:
            return "first"
        if self.runs <= 300:
            return "warm-up"
        return "running"

    def execute_async_v3(self, stream):
        self.runs += 1
        fake_gpu.reach(self._stage())
        assert set(self.addresses) | set(self.allocators) == set(self.engine.tensors)
        for name, allocator in self.allocators.items():
            columns = 0 if self.engine.tensors[name].get("is_empty") else 7
            assert allocator.reallocate_output_async(name, 0, columns * 1024, 256, 0)
            allocator.notify_shape(name, [2, columns])
        fake_gpu.output = self.engine.spec.get("output", [])
        fake_gpu.cupti.trace(self.records)
        fake_gpu.launches += self.launches
        starts_at = fake_gpu.stream_ends_at(stream)
        if self.engine.spec.get("reads_a_shape_back"):
            fake_gpu.clock.sleep(max(starts_at - fake_gpu.clock.perf_counter(), 0))
        fake_gpu.clock.sleep(0.03 if self.runs == 1 else self.run_s)
        if "work_ms" in self.engine.spec:  # which runs while it is being launched
            fake_gpu.busy_until[stream] = starts_at + self.engine.spec["work_ms"] / 1000
        if "gpu_ms" in self.engine.spec:
            batch_ms, sample_ms = self.engine.spec["gpu_ms"]
            batch = next(iter(self.shapes.values()), [1])[0]
            fake_gpu.queue(stream, (batch_ms + batch * sample_ms) / 1000)
        return True

    def report_to_profiler(self):
        for name, ms in self.layer_times[self.runs % len(self.layer_times)]:
            self.profiler.report_layer_time(name, ms)
        return True
