"""Says in little room how a layer differs between two builds."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from trtview.analysis.compare.comparison import Comparison, Group
from trtview.report.diff_phrases import UNCHANGED, ChangeDetail, change_names, rank_of_change

_WIDEST_CHANGES = 19
_WIDEST_WHOLE_DETAIL = 63  # what is left of 80 columns
_FEWEST_WORDS_LEFT_OUT = 3
_MOST_WORDS_COMPARED = 100
_AFTER_AN_UNDERSCORE = re.compile(r"(?<=_)")


def brief_changes(comparison: Comparison, group: Group) -> str:
    return brief_list(change_names(comparison, group)) or UNCHANGED


def brief_list(changes: Iterable[str]) -> str:
    """Names as many changes as fit a narrow column, the gravest first, and counts the others."""
    names = sorted(changes, key=rank_of_change)
    text = ""
    for count in range(len(names), 0, -1):
        text = ", ".join(names[:count])
        if count < len(names):
            text += f" +{len(names) - count}"
        if len(text) <= _WIDEST_CHANGES:
            break
    return text


def without_shared_words(detail: ChangeDetail) -> ChangeDetail:
    """Shortens two long tactic names to the words in which they differ."""
    if max(len(detail.before), len(detail.after)) <= _WIDEST_WHOLE_DETAIL:
        return detail
    a_words = _AFTER_AN_UNDERSCORE.split(detail.before, maxsplit=_MOST_WORDS_COMPARED)
    b_words = _AFTER_AN_UNDERSCORE.split(detail.after, maxsplit=_MOST_WORDS_COMPARED)
    before = ""
    after = ""
    for verdict, a_start, a_end, b_start, b_end in SequenceMatcher(None, a_words, b_words).get_opcodes():
        if verdict == "equal" and a_end - a_start >= _FEWEST_WORDS_LEFT_OUT:
            shared = f"{a_words[a_start]}…"
            before += shared
            after += shared
        else:
            before += "".join(a_words[a_start:a_end])
            after += "".join(b_words[b_start:b_end])
    return ChangeDetail(detail.kind, before, after)
