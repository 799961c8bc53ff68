"""Work that several threads may ask for, and that only the first does."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

_Result = TypeVar("_Result")
_POLL_S = 0.05


class Once(Generic[_Result]):
    """Keeps a result, or a failure, for each key."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._futures: dict[Hashable, Future[_Result]] = {}

    def is_done(self, key: Hashable) -> bool:
        return key in self._futures and self._futures[key].done()

    def get(self, key: Hashable, make: Callable[[], _Result], while_waiting: Callable[[], None]) -> _Result:
        ours: Future[_Result] = Future()
        with self._lock:
            future = self._futures.setdefault(key, ours)
        if future is ours:
            try:
                future.set_result(make())
            except BaseException as error:
                future.set_exception(error)
        return result_of(future, while_waiting)


def result_of(future: Future[_Result], while_waiting: Callable[[], None]) -> _Result:
    """Waits for the future. `while_waiting` can end that by raising."""
    while not wait([future], _POLL_S).done:
        while_waiting()
    return future.result()
