"""Draws a terminal's screen as a PNG, for the README and for looking at. Needs Pillow and the DejaVu fonts."""

from __future__ import annotations

import re

import pyte
from PIL import Image, ImageDraw, ImageFont

_CELL_WIDTH = 9
_CELL_HEIGHT = 18
_DIM_INK = "#818b98"
_LOWER_BLOCKS = range(0x2581, 0x2589)  # an eighth of the cell to all of it
_LEFT_BLOCKS = range(0x2589, 0x2590)  # seven eighths to one
_BRAILLE = range(0x2800, 0x2900)
_STYLE = re.compile(rb"\x1b\[(?P<codes>[\d;]*)m")
_STYLE_CODE = re.compile(rb"[34]8;2(?:;\d+){3}|[34]8;5;\d+|\d+")  # a true colour, one of 256, or a plain code
_KEYBOARD_MODE = re.compile(rb"\x1b\[[<>=][\d;]*u")
_SIXTEEN = {
    "black": "#000000", "red": "#d1404f", "green": "#3f9b4f", "brown": "#b8901f", "blue": "#4a7fe8",
    "magenta": "#b060d0", "cyan": "#1fa3b5", "white": "#c8c8c8", "brightblack": "#7d8496", "brightred": "#f07850",
    "brightbrown": "#c9a94a", "brightmagenta": "#e07ac0", "bfightmagenta": "#e07ac0", "brightcyan": "#5cc0d8",
}  # fmt: skip
_BRAILLE_PLACES = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))


def _dim_as_italic(style: re.Match) -> bytes:
    """Rewrites "dim", which pyte lacks, as italic."""
    codes = _STYLE_CODE.sub(lambda code: {b"2": b"3"}.get(code[0], code[0]), style["codes"])
    return b"\x1b[%bm" % codes


def picture(output: bytes, columns: int, rows: int, is_light: bool = False) -> Image.Image:
    """Draws the screen that a terminal shows after this output. `is_light` is about the terminal's own colours."""
    screen = pyte.Screen(columns, rows)
    pyte.ByteStream(screen).feed(_STYLE.sub(_dim_as_italic, _KEYBOARD_MODE.sub(b"", output)))
    fonts = {
        False: ImageFont.truetype("DejaVuSansMono.ttf", 15),
        True: ImageFont.truetype("DejaVuSansMono-Bold.ttf", 15),
    }
    image = Image.new("RGB", (columns * _CELL_WIDTH, rows * _CELL_HEIGHT))
    draw = ImageDraw.Draw(image)
    for y in range(rows):
        for x in reversed(range(columns)):
            character = screen.buffer[y][x]
            ink, paper = _ink_and_paper(character, is_light)
            _draw_cell(draw, x, y, character.data, ink, paper, fonts[character.bold])
            if character.underscore:
                bottom = (y + 1) * _CELL_HEIGHT - 1
                draw.line((x * _CELL_WIDTH, bottom, (x + 1) * _CELL_WIDTH, bottom), ink)
    return image


def _ink_and_paper(character, is_light: bool) -> tuple[str, str]:
    default_ink, default_paper = ("#1f2328", "#ffffff") if is_light else ("#d5d9e4", "#16181f")
    if character.italics:
        default_ink = _DIM_INK
    ink = _colour(character.fg, default_ink)
    paper = _colour(character.bg, default_paper)
    if character.reverse:
        return paper, ink
    return ink, paper


def _colour(name: str, default: str) -> str:
    if name == "default":
        return default
    return _SIXTEEN.get(name, f"#{name}")


def _draw_cell(draw, x, y, glyph, ink, paper, font) -> None:
    width = _CELL_WIDTH
    height = _CELL_HEIGHT
    left = x * width
    top = y * height
    code = ord(glyph[:1] or " ")
    right = left + width - 1
    bottom = top + height - 1
    draw.rectangle((left, top, right, bottom), paper)
    if code in _LOWER_BLOCKS:
        draw.rectangle((left, top + height * (_LOWER_BLOCKS[-1] - code) // 8, right, bottom), ink)
    elif code in _LEFT_BLOCKS:
        draw.rectangle((left, top, left + max(width * (_LEFT_BLOCKS.stop - code) // 8 - 1, 0), bottom), ink)
    elif code in _BRAILLE:
        for across, down in (place for bit, place in enumerate(_BRAILLE_PLACES) if code >> bit & 1):
            corner = (left + 1 + across * 4.5, top + 1 + down * 4.5)
            draw.rectangle((*corner, corner[0] + 1.5, corner[1] + 1.5), ink)
    else:
        draw.text((left, top), glyph, ink, font)
