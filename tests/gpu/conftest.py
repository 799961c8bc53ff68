import importlib.util

import pytest

from trtview.worker.cuda.driver import has_nvidia_driver


@pytest.fixture(scope="session")
def engine():
    """A function from a name to a real engine's path."""
    if not has_nvidia_driver() or not any(map(importlib.util.find_spec, ("tensorrt", "tensorrt_rtx"))):
        pytest.skip("needs a GPU and TensorRT")
    from tests.gpu import workshop

    def built(name):
        return workshop.engine(name) or pytest.skip(f"this TensorRT cannot build {name}")

    return built


@pytest.fixture(params=["cuda-bindings", "pycuda"])
def cuda(request, engine):
    if not importlib.util.find_spec({"cuda-bindings": "cuda", "pycuda": "pycuda"}[request.param]):
        pytest.skip(f"needs {request.param}")
    return f"--cuda={request.param}"
