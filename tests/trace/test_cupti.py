import os

from tests.helpers import write
from trtview.trace import cupti


def test_the_cupti_chosen_is_no_newer_than_the_driver(tmp_path, monkeypatch):
    monkeypatch.delenv("TRTVIEW_CUPTI", raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    for version in ("10.2", "11.8", "12", "13", "14"):
        write(tmp_path, f"libcupti.so.{version}", "")
    assert [os.path.basename(cupti.find_library(cuda)) for cuda in (11040, 12080, 14000)] == [
        f"libcupti.so.{v}" for v in ("11.8", "12", "13")
    ]
