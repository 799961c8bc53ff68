"""Plans for the stand-in TensorRT in tests/doubles."""

import json
import struct

TOKENS = {"name": "input_ids", "dtype": "INT32", "shape": [-1, 128], "profiles": [[[1, 128], [8, 128], [16, 128]]]}
OUTPUT = {"name": "output", "output": True, "shape": [8, 128, 10]}


def plan_bytes(sample="trt8.5-encoder", tensors=(TOKENS, OUTPUT), version=(10, 3, 0, 26), **spec):
    body = json.dumps({"sample": sample, "tensors": tensors, **spec}).encode()
    return struct.pack("<4sIQQ4B", b"ftrt", 0, 2, 28 + len(body), *version) + body


def write_plan(folder, name="model.engine", **spec):
    (folder / name).write_bytes(plan_bytes(**spec))
    return folder / name
