import pytest

from trtview.tui.widgets.remarks import Keep, Remark


@pytest.mark.parametrize(
    ("remark", "room", "shown"),
    [
        (Remark("after fused attention", Keep.START), 12, "after fused…"),
        (Remark("after norm/layer.3/query", Keep.END), 12, "…yer.3/query"),
        (Remark("layer.3/query", Keep.END, is_inferred=True), 24, "layer.3/query (inferred)"),
        (Remark("layer.3/query", Keep.END, is_inferred=True), 14, "~layer.3/query"),
        (Remark("layer.3/query", Keep.END, is_inferred=True), 10, "~….3/query"),
        (Remark("layer.3/query", Keep.END), 9, ""),
        (Remark("{ForeignNode[bert.embeddings.../Gather]}", Keep.BOTH_ENDS), 16, "ForeignNode"),
    ],
)
def test_a_remark_is_cut_by_its_kind_and_not_by_its_words(remark, room, shown):
    assert remark.cut_to(room) == shown
