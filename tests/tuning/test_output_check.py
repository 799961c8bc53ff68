import numpy as np
import pytest

from trtview.tuning.output_check import compare_outputs, doubts_about

LOGITS = np.float32([[1, 4, 2], [3, 2.9, -8]])


def compared(found, expected=LOGITS):
    return compare_outputs({"0:y": expected}, {"0:y": np.asarray(found, expected.dtype)})


def test_the_error_is_over_the_largest_magnitude():
    outputs = compared([[1, 4, 2], [2.8, 2.9, -8]])
    assert (outputs.error, outputs.top1_agreement) == (pytest.approx(0.025), 0.5) and 0.999 < outputs.cosine < 1
    assert outputs.are_within(0.03) and not outputs.are_within(0.02)


@pytest.mark.parametrize("found", [LOGITS * [np.nan, 1, 1], LOGITS * [np.inf, 1, 1], LOGITS[:1], LOGITS * 0])
def test_broken_outputs_are_never_within_tolerance(found):
    assert not compared(found).are_within(0.9)


def test_an_infinity_that_the_baseline_has_too_is_no_error_but_a_doubt():
    masked = np.float32([-np.inf, 1])
    assert compared(masked, masked).error == 0 and "NaN or infinity" in doubts_about({"0:y": masked}, 1)[0]
    assert "the same for every" in doubts_about({"0:y": LOGITS, "1:y": LOGITS}, 2)[0]


def test_labels_count_by_the_share_that_differs():
    assert compared([7, 7, 7, 900], np.int32([7, 7, 7, 8])).error == 0.25
