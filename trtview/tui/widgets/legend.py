"""What the colours of kinds and precisions stand for."""

from __future__ import annotations

from collections.abc import Mapping

from trtview.report.hues import hue_of
from trtview.report.lines import Line, line_width


def legend(shares: Mapping[str, float], width: int, with_shares: bool = True) -> Line:
    """Largest first, and as many as fit."""
    line: Line = []
    for name, share in sorted(shares.items(), key=lambda pair: -pair[1]):
        item = [(" ■", hue_of(name)), (f" {name}{f' {share:.0%}' * with_shares} ", "dim")]
        if share < 0.005 or line_width(line + item) > width:
            break
        line += item
    return line
