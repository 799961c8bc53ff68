"""A terminal profiler for NVIDIA TensorRT.

The names in `__all__` are the public API. Every submodule is internal and may change in any release.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trtview.api import InputError, compare, open_run, open_runs, summarize

__version__ = "0.1.0"
__all__ = ["InputError", "__version__", "compare", "open_run", "open_runs", "summarize"]


def __getattr__(name: str) -> Any:
    # Lazy, because the worker imports this package under Pythons that the viewer's code does not support.
    if name in __all__:
        from trtview import api

        return getattr(api, name)
    raise AttributeError(f"module 'trtview' has no attribute {name!r}")
