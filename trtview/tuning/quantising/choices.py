"""Chooses the products to leave unquantised, from each one's measured gain and error."""

from __future__ import annotations

import math
from collections.abc import Mapping

_LEAST_LOSS = 0.002  # of the compute time. Less is the noise of one layer's time
_LEAST_GAIN_FROM_A_LOSS = 0.05  # that trimming must promise, where quantising was slower as a whole
_MOST_GAIN_GIVEN_UP = 1 / 3  # for a variant that stays past the tolerance
_MOST_ERROR_LEFT = 0.8  # or else such a variant is no other choice than the one there is
_TINY_MS = 1e-6


def costly_products(gains_ms: Mapping[str, float], before_ms: float, after_ms: float, min_effect: float) -> list[str]:
    """Returns the products that quantising made slower, where a build without them promises to win.

    `before_ms` and `after_ms` are the engine's times without and with quantising.
    """
    costly = [name for name, gain_ms in gains_ms.items() if gain_ms < -_LEAST_LOSS * before_ms]
    lost_ms = -sum(gains_ms[name] for name in costly)
    if lost_ms < min_effect * min(before_ms, after_ms):
        return []
    # The layers' sum can overstate either figure, so both have to show the gain.
    left_to_gain_ms = sum(gain_ms for gain_ms in gains_ms.values() if gain_ms > 0)
    promised_ms = min(left_to_gain_ms, before_ms - after_ms + lost_ms)
    if after_ms >= before_ms and promised_ms < _LEAST_GAIN_FROM_A_LOSS * before_ms:
        return []
    return costly


def fragile_products(
    errors: Mapping[str, float],
    gains_ms: Mapping[str, float],
    *,
    error: float,
    tolerance: float,
    gain_ms: float,
    least_gain_ms: float,
) -> list[str]:
    """Returns the products to widen: those with most error for the time that they gain.

    They are enough to come within the tolerance, where that leaves `least_gain_ms` of the engine's `gain_ms`.
    Otherwise they are as many as a part of the gain pays for. Independent errors add up as their squares do.
    """
    all_squares = sum(own**2 for own in errors.values())
    if not all_squares:
        return []
    even_share_ms = gain_ms / len(errors)
    costs_ms = {name: max(gains_ms.get(name, even_share_ms), _TINY_MS) for name in errors}
    all_costs_ms = sum(costs_ms.values())
    order = sorted(errors, key=lambda name: -(errors[name] ** 2) / costs_ms[name])
    compromise: list[str] = []
    for count in range(1, len(order)):
        widened = order[:count]
        error_left = error * math.sqrt(sum(errors[name] ** 2 for name in order[count:]) / all_squares)
        given_up = sum(costs_ms[name] for name in widened) / all_costs_ms
        if error_left <= tolerance and (1 - given_up) * gain_ms >= least_gain_ms:
            return widened
        if given_up <= _MOST_GAIN_GIVEN_UP and error_left <= _MOST_ERROR_LEFT * error:
            compromise = widened
    return compromise
