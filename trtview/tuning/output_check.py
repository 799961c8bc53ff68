"""Sets a variant's outputs against the baseline's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from trtview.model.stats import Array
from trtview.model.tuning import Outputs

_CLIFF = 10
_FEWEST_IN_A_SLICE = 8


def compare_outputs(expected: Mapping[str, Array], found: Mapping[str, Array]) -> Outputs:
    if set(expected) != set(found):
        return Outputs()
    errors, cosines, agreements, non_finite = [0.0], [], list[bool](), 0
    small_errors, is_comparable = [0.0], True
    for name in expected:
        ours, theirs = expected[name], found[name]
        if ours.shape != theirs.shape:
            return Outputs()
        if ours.dtype.kind != "f":  # indices and labels, whose differences have no size
            errors.append(float(np.mean(ours != theirs)) if ours.size else 0.0)
            continue
        if ours.ndim == 2 and ours.shape[1] > 1:
            agreements += (ours.argmax(1) == theirs.argmax(1)).tolist()
        is_alike = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
        is_finite = np.isfinite(ours) & np.isfinite(theirs)
        non_finite += int((~np.isfinite(theirs) & ~is_alike).sum())
        is_comparable &= bool((is_finite | is_alike).all())
        a, b = ours[is_finite].astype(np.float64), theirs[is_finite].astype(np.float64)
        small_errors += _errors_of_small_parts(*(np.where(is_finite, each, 0) for each in (ours, theirs)))
        if a.any() or b.any():
            errors.append(float(np.abs(a - b).max() / (np.abs(a).max() or np.abs(b).max())))
            cosines.append(float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1)))
    agreement = float(np.mean(agreements)) if agreements else None
    error = max(errors) if is_comparable else None
    return Outputs(error, min(cosines, default=None), agreement, non_finite, max(small_errors))


def _errors_of_small_parts(ours: Array, theirs: Array) -> Iterator[float]:
    """A detector puts pixels and scores in one tensor, and a wrong score would vanish beside the pixels."""
    ours, theirs = np.atleast_2d(ours, theirs)
    for axis in {1, ours.ndim - 1} if ours.size else ():
        slices, others = (np.moveaxis(each, axis, 0).reshape(ours.shape[axis], -1) for each in (ours, theirs))
        sizes = np.abs(slices).max(1).astype(np.float64)
        ranked = np.sort(sizes)[::-1]
        cliffs = np.flatnonzero(ranked[:-1] > _CLIFF * ranked[1:])
        if not len(cliffs):
            continue
        is_small = sizes <= (size := ranked[cliffs[0] + 1])
        # A few values can be near 0 by chance, but not half of them, as beside a masked logit.
        if slices.shape[1] >= _FEWEST_IN_A_SLICE or is_small.sum() >= max(2, len(sizes) / 2):
            difference = np.abs(slices[is_small].astype(np.float64) - others[is_small]).max()
            yield float(difference / max(size, min(1.0, ranked[0] / _CLIFF)))  # scores near 0 count against 1


def doubts_about(expected: Mapping[str, Array], input_sets: int) -> list[str]:
    """Why agreeing with these outputs would prove little."""
    names = [key.partition(":")[2] for key in expected if key.startswith("0:")]
    is_constant = input_sets > 1 and all(
        np.array_equal(expected[f"0:{name}"], expected[f"{number}:{name}"])
        for name in names
        for number in range(1, input_sets)
    )
    doubts = {
        "The baseline's own outputs hold NaN or infinity.": not all(
            np.isfinite(expected[key]).all() for key in expected
        ),
        "The baseline's outputs are the same for every set of inputs, so the check proves little.": is_constant,
    }
    return [text for text, applies in doubts.items() if applies]
