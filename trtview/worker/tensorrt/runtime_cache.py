"""TensorRT-RTX compiles an engine's kernels for its first context. This keeps them, in memory and on disk."""

from __future__ import annotations

import contextlib
import hashlib
import struct
import zlib
from pathlib import Path
from typing import Any

from trtview.model.errors import InputError
from trtview.worker.cuda.driver import Device
from trtview.worker.tensorrt.cache_files import write_whole

_HEADER = struct.Struct("<Id")  # the CRC-32 of the rest, and how many ms the first context took with no cache
_HASHED_BYTES = 1 << 20


class RuntimeCache:
    """One engine's compiled kernels, which all its contexts share. With no folder, they are not kept on disk."""

    def __init__(self, trt: Any, folder: str, device: Device) -> None:
        self._trt = trt
        self._folder = folder
        self._device = device
        self._path: Path | None = None
        self._cache: Any = None
        self._configs: list[Any] = []  # a context does not keep its config alive
        self._saved_bytes = 0
        self._uncached_ms: float | None = None
        self.spared_ms: float | None = None  # what the first context took before, where the file served this one

    def name_after(self, plan: bytes) -> None:
        """Chooses the file for that plan. Its two ends are enough, as the cache itself tells kernels apart."""
        if not self._folder:
            return
        platform = (self._trt.__version__, self._device.name, self._device.driver_cuda, len(plan))
        key = hashlib.sha256(repr(platform).encode() + plan[:_HASHED_BYTES] + plan[-_HASHED_BYTES:]).hexdigest()
        self._path = Path(self._folder, f"{key[:24]}.kernels")

    def share(self) -> None:
        """Chooses the one file that all the folder's engines use. Of two that save at once, the last is kept."""
        self._path = Path(self._folder, "shared.kernels")

    def config_for(self, engine: Any, needs_final_kernels: bool) -> Any:
        """Returns the configuration for a new context that uses this cache."""
        config = engine.create_runtime_config()
        if needs_final_kernels:
            eager = self._trt.DynamicShapesKernelSpecializationStrategy.EAGER
            config.dynamic_shapes_kernel_specialization_strategy = eager
        if self._cache is None:
            self._cache = config.create_runtime_cache()
            self._read()
        config.set_runtime_cache(self._cache)
        self._configs.append(config)
        return config

    def _read(self) -> None:
        """Fills the cache from its file, unless that is absent or damaged."""
        if self._path is None:
            return
        with contextlib.suppress(OSError, struct.error):
            data = self._path.read_bytes()
            checksum, uncached_ms = _HEADER.unpack_from(data)
            kernels = data[_HEADER.size :]
            if checksum == zlib.crc32(kernels) and self._cache.deserialize(kernels):
                self._uncached_ms = uncached_ms
                self.spared_ms = uncached_ms
                self._saved_bytes = len(kernels)

    def save(self, first_context_ms: float = 0.0) -> None:
        """Writes the cache where it has grown. One that cannot be written only costs time."""
        self._uncached_ms = self._uncached_ms or first_context_ms
        if self._path is None or not self._cache:
            return
        kernels = bytes(self._cache.serialize() or b"")
        if len(kernels) > self._saved_bytes:
            self._saved_bytes = len(kernels)
            with contextlib.suppress(InputError):
                write_whole(self._path, _HEADER.pack(zlib.crc32(kernels), self._uncached_ms) + kernels)

    def forget(self) -> None:
        """Lets go of TensorRT's objects, before their engine goes."""
        self._cache = None
        self._configs = []
