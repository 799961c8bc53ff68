"""C++ symbols, read by the C++ runtime's own demangler."""

from __future__ import annotations

import ctypes
import re
import sys
from functools import cache

_RUNTIME = "libc++abi.dylib" if sys.platform == "darwin" else "libstdc++.so.6"
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")


@cache
def _runtime() -> ctypes.CDLL:
    library = ctypes.CDLL(_RUNTIME)
    library.__cxa_demangle.restype = ctypes.c_void_p
    return library


def demangled(symbol: str) -> str:
    """The qualified name, without return, template or argument types. Any other text is given back."""
    if not symbol.startswith("_Z") or not symbol.isascii():
        return symbol
    address = ctypes.c_void_p(_runtime().__cxa_demangle(symbol.encode(), None, None, None))
    if not address:
        return symbol
    name = ctypes.string_at(address).decode(errors="replace").replace("(anonymous namespace)::", "")
    _runtime().free(address)
    # CUTLASS's entry point is a template whose argument carries the real name.
    name, count = re.sub(r"\b(Kernel2?)<(\w+)>", r"\1::\2", name), 1
    while count:
        name, count = _TEMPLATE_ARGUMENTS.subn("", name)
    return name.partition("(")[0].strip().rpartition(" ")[2] or symbol
