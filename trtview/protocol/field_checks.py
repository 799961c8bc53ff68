"""Checks decoded JSON against a type hint, and rebuilds the records in it. Recordings are untrusted."""

import dataclasses
import typing
from enum import Enum
from functools import lru_cache
from typing import Any, Callable, Iterable, Union

import numpy as np

from trtview.model.stats import Array

# Returns the value as the hinted type, or raises where it is not of that type.
Check = Callable[[Any], Any]


@lru_cache(maxsize=None)
def check_for(hint: Any) -> Check:
    """Returns the check for values of that type."""
    if hint is Any:
        return _unchecked
    if hint == Array:
        return _instance_check(np.ndarray)
    if container := typing.get_origin(hint):
        return _container_check(container, typing.get_args(hint))
    if dataclasses.is_dataclass(hint):
        return _dataclass_check(hint)
    if hint is float:
        return _check_float
    if issubclass(hint, Enum):
        return typing.cast(Check, hint)  # calling an enum looks the value up, or raises
    if issubclass(hint, tuple):
        return _named_tuple_check(hint)
    return _instance_check(hint)


def _unchecked(value: Any) -> Any:
    return value


def _instance_check(*kinds: type) -> Check:
    def check(value: Any) -> Any:
        if not isinstance(value, kinds):
            raise TypeError(f"expected {kinds[0].__name__}, and got {type(value).__name__}")
        return value

    return check


_check_sequence = _instance_check(list, tuple)
_check_number = _instance_check(float, int)


def _check_float(value: Any) -> float:
    return float(_check_number(value))


def _container_check(container: Any, inner_hints: Any) -> Check:
    """Returns the check for a hint such as `list[int]`, which is given as `list` and `(int,)`."""
    if container is Union:  # the only unions in messages are `Optional`
        return _optional_check(check_for(inner_hints[0]))
    if container is list:
        check_item = check_for(inner_hints[0])
        return lambda items: list(map(check_item, _check_sequence(items)))
    if container is dict:
        check_value = check_for(inner_hints[1])
        return lambda entries: {key: check_value(value) for key, value in entries.items()}
    if container is tuple and inner_hints[-1] is Ellipsis:
        check_list = _container_check(list, inner_hints)
        return lambda items: tuple(check_list(items))
    if container is tuple:
        return _tuple_check(inner_hints)
    raise TypeError(f"a message cannot hold a {container}")


def _optional_check(check_present: Check) -> Check:
    def check(value: Any) -> Any:
        if value is None:
            return None
        return check_present(value)

    return check


def _tuple_check(item_hints: Iterable[Any]) -> Check:
    """Returns the check for a tuple of a fixed length. Items beyond that length are passed over."""
    item_checks = [check_for(hint) for hint in item_hints]

    def check(value: Any) -> Any:
        items = _check_sequence(value)
        return tuple(check_item(items[place]) for place, check_item in enumerate(item_checks))

    return check


def _named_tuple_check(kind: Any) -> Check:
    """Returns the check for a named tuple, which travels as a list."""
    check_items = _tuple_check(typing.get_type_hints(kind).values())
    return lambda value: kind(*check_items(value))


def _dataclass_check(kind: Any) -> Check:
    """Returns the check for a dataclass, which travels as an object. Unknown fields are passed over."""
    hints = typing.get_type_hints(kind)
    field_checks = {field.name: check_for(hints[field.name]) for field in dataclasses.fields(kind)}

    def check(value: Any) -> Any:
        fields = {name: check_field(value[name]) for name, check_field in field_checks.items() if name in value}
        return kind(**fields)

    return check
