"""Draws a terminal's screen as a PNG, for the README and for looking at. Needs Pillow and the DejaVu fonts."""

from __future__ import annotations

import re

import pyte
from PIL import Image, ImageDraw, ImageFont

from tests.helpers import COMMAND, ROOT
from tests.terminal import Terminal

_CELL = (9, 18)
_SIXTEEN = {
    "black": "#000000", "red": "#d1404f", "green": "#3f9b4f", "brown": "#b8901f", "blue": "#4a7fe8",
    "magenta": "#b060d0", "cyan": "#1fa3b5", "white": "#c8c8c8", "brightblack": "#7d8496", "brightred": "#f07850",
    "brightbrown": "#c9a94a", "brightmagenta": "#e07ac0", "bfightmagenta": "#e07ac0", "brightcyan": "#5cc0d8",
}  # fmt: skip
_BRAILLE_PLACES = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))


def _dim_as_italic(match: re.Match) -> bytes:
    """pyte has no "dim"."""
    return b"\x1b[%bm" % re.sub(
        rb"[34]8;2(;\d+){3}|[34]8;5;\d+|\d+", lambda m: b"3" if m[0] == b"2" else m[0], match[1]
    )


def picture(output: bytes, columns: int, rows: int, is_light: bool = False) -> Image.Image:
    """`is_light` is about the terminal's own colours."""
    screen = pyte.Screen(columns, rows)
    pyte.ByteStream(screen).feed(
        re.sub(rb"\x1b\[([\d;]*)m", _dim_as_italic, re.sub(rb"\x1b\[[<>=][\d;]*u", b"", output))
    )
    defaults = ("#1f2328", "#ffffff") if is_light else ("#d5d9e4", "#16181f")
    fonts = {bold: ImageFont.truetype(f"DejaVuSansMono{'-Bold' * bold}.ttf", 15) for bold in (False, True)}
    image = Image.new("RGB", (columns * _CELL[0], rows * _CELL[1]))
    draw = ImageDraw.Draw(image)
    for y in range(rows):
        for x in reversed(range(columns)):
            cell = screen.buffer[y][x]
            ink, paper = (
                default if name == "default" else _SIXTEEN.get(name, f"#{name}")
                for name, default in zip((cell.fg, cell.bg), defaults)
            )
            ink = "#818b98" if cell.italics and cell.fg == "default" else ink
            _draw_cell(draw, x, y, cell.data, *((paper, ink) if cell.reverse else (ink, paper)), fonts[cell.bold])
            if cell.underscore:
                draw.line(
                    (x * _CELL[0], (y + 1) * _CELL[1] - 1, (x + 1) * _CELL[0], (y + 1) * _CELL[1] - 1),
                    paper if cell.reverse else ink,
                )
    return image


def _draw_cell(draw, x, y, glyph, ink, paper, font) -> None:
    width, height = _CELL
    left, top, code = x * width, y * height, ord(glyph[:1] or " ")
    right, bottom = left + width - 1, top + height - 1
    draw.rectangle((left, top, right, bottom), paper)
    if 0x2581 <= code <= 0x2588:
        draw.rectangle((left, top + height * (0x2588 - code) // 8, right, bottom), ink)
    elif 0x2589 <= code <= 0x258F:
        draw.rectangle((left, top, left + max(width * (0x2590 - code) // 8 - 1, 0), bottom), ink)
    elif code >> 8 == 0x28:
        for across, down in (place for bit, place in enumerate(_BRAILLE_PLACES) if code >> bit & 1):
            corner = (left + 1 + across * 4.5, top + 1 + down * 4.5)
            draw.rectangle((*corner, corner[0] + 1.5, corner[1] + 1.5), ink)
    else:
        draw.text((left, top), glyph, ink, font)


def main() -> None:
    """The README's picture: a real recording, as the real command shows it."""
    size = (124, 36)
    recording = ROOT / "sample_profiles/recordings/vit-trt8.5.trtview"
    with Terminal([*COMMAND, recording, "--theme=dark"], *size, {"COLORTERM": "truecolor"}) as terminal:
        terminal.wait_for("q quit")
        terminal.read(1)
        picture(bytes(terminal.output), *size).quantize(128).save(ROOT / "docs/screenshot.png", optimize=True)


if __name__ == "__main__":
    main()
