"""Styled lines of text, laid out in terminal cells. The text report and the interface both draw with these."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from trtview.wording.escaping import printable

Span = tuple[str, str]  # text, and the name of a style
Line = list[Span]
Cell = str | Span

LEVELS = " ▁▂▃▄▅▆▇█"
_EIGHTHS = " ▏▎▍▌▋▊▉"
_ASCII = str.maketrans("▁▂▃▄▅▆▇█▏▎▍▌▋▊▉▸▾▲▼…│─·░▒±", "..--==##...==##>v^v~|-..:~")


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # most reports never need it

    return cell_len(text)


def line_width(line: Line) -> int:
    return sum(width_of(text) for text, _ in line)


def _take(text: str, width: int) -> str:
    if text.isascii():
        return text[: max(width, 0)]
    for position, char in enumerate(text):
        width -= width_of(char)
        if width < 0:
            return text[:position]
    return text


def shorten(text: str, width: int) -> str:
    """From the middle, since names differ at both ends."""
    text = printable(text)
    if width_of(text) <= width:
        return text
    head = _take(text, width * 3 // 5)
    return head + "…" + _take(text[::-1], width - 1 - width_of(head))[::-1] if width > 2 else _take(text, width)


def pad(text: str, width: int, right_aligned: bool = False) -> str:
    text = shorten(text, width)
    gap = " " * (width - width_of(text))
    return gap + text if right_aligned else text + gap


def fit(line: Line, width: int) -> Line:
    """Exactly that wide, and safe to print."""
    fitted: Line = []
    for text, style in line:
        text = printable(text)
        size = width_of(text)
        if size > width:
            text = _take(text, width - 1) + ("…" if width > 0 else "")
            fitted.append((text, style))
            width -= width_of(text)
            break
        fitted.append((text, style))
        width -= size
    return [*fitted, (" " * width, "")] if width > 0 else fitted


def spread_apart(left: Line, right: Line, width: int) -> Line:
    return fit(left, max(0, width - line_width(right))) + right


def wrap(text: str, width: int, style: str = "", lead: Span = ("", "")) -> list[Line]:
    room = max(width - len(lead[0]), 10)
    text = printable(text)
    room = room if width_of(text) == len(text) else room // 2
    pieces = textwrap.wrap(text, room, break_on_hyphens=False) or [""]
    return [[lead if number == 0 else (" " * len(lead[0]), ""), (piece, style)] for number, piece in enumerate(pieces)]


def heading(title: str, note: str = "") -> list[Line]:
    return [[], [(title, "title"), (f"  {note}" if note else "", "dim")]]


def table(header: Sequence[str], rows: Sequence[Sequence[Cell]], left_columns: Sequence[int] = (0,)) -> list[Line]:
    """Each column as wide as it needs. Those not listed are right-aligned."""
    cells = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
    if any(header):
        cells.insert(0, [(title, "dim") for title in header])
    widths = (
        [max(width_of(printable(row[column][0])) for row in cells) for column in range(len(header))] if cells else []
    )
    return [
        [
            ("  " + pad(text, widths[column], column not in left_columns), style)
            for column, (text, style) in enumerate(row)
        ]
        for row in cells
    ]


def bar(share: float, width: int) -> str:
    eighths = round(min(max(share, 0.0), 1.0) * width * 8) if share == share else 0
    return ("█" * (eighths // 8) + _EIGHTHS[eighths % 8]).ljust(width)[:width]


def to_ascii(text: str, keep_width: bool = True) -> str:
    text = text.translate(_ASCII)
    if text.isascii() or not keep_width:
        return text.encode("ascii", "backslashreplace").decode()
    return "".join(char if char.isascii() else "?" * width_of(char) for char in text)


def plain_text(lines: Sequence[Line], is_ascii: bool = False) -> str:
    text = "".join(printable("".join(text for text, _ in line)).rstrip() + "\n" for line in lines)
    return to_ascii(text, keep_width=False) if is_ascii else text
