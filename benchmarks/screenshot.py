"""Draws a terminal's screen as a PNG, for the README and for looking at. Needs Pillow and the DejaVu fonts."""

import re

import pyte
from PIL import Image, ImageDraw, ImageFont

from tests.helpers import COMMAND, ROOT
from tests.terminal import Terminal

_CELL = (10, 20)
_COLOURS = {"red": "#f7768e", "green": "#9ece6a", "blue": "#7aa2f7", "magenta": "#d699ff", "cyan": "#56c2e6"}
_LIGHT_COLOURS = {"red": "#c01c28", "green": "#1a7f37", "blue": "#1c4fd8", "magenta": "#9c27b0", "cyan": "#0e7490"}


def save_png(output: bytes, columns: int, rows: int, path: str, is_light: bool = False) -> None:

    screen = pyte.Screen(columns, rows)
    # pyte has no "dim", so italics stand in for it.
    output = re.sub(
        rb"\x1b\[([\d;]*)m",
        lambda m: b"\x1b[%bm" % b";".join(b"3" if c == b"2" else c for c in m[1].split(b";")),
        output,
    )
    pyte.ByteStream(screen).feed(output)
    paper, ink, faint = ("#ffffff", "#1f2328", "#818b98") if is_light else ("#16181f", "#d5d9e4", "#7d8496")
    fonts = {bold: ImageFont.truetype(f"DejaVuSansMono{'-Bold' * bold}.ttf", 16) for bold in (False, True)}
    width, height = _CELL
    image = Image.new("RGB", ((columns + 2) * width, (rows + 1) * height), paper)
    draw = ImageDraw.Draw(image)
    for y in range(rows):
        for x in range(columns):
            cell, left, top = screen.buffer[y][x], (x + 1) * width, y * height + height // 2
            colour = (_LIGHT_COLOURS if is_light else _COLOURS).get(cell.fg, faint if cell.italics else ink)
            if cell.reverse:
                draw.rectangle((left, top, left + width, top + height - 1), colour)
                colour = paper
            if cell.data and cell.data in "▁▂▃▄▅▆▇█":
                draw.rectangle(
                    (left, top + height * (0x2588 - ord(cell.data)) // 8, left + width - 1, top + height - 1), colour
                )
            elif cell.data and cell.data in "▉▊▋▌▍▎▏":
                draw.rectangle((left, top, left + width * (0x2590 - ord(cell.data)) // 8, top + height - 1), colour)
            else:
                draw.text((left, top), cell.data, colour, fonts[cell.bold])
    image.save(path, optimize=True)


def main() -> None:
    """The README's picture: the demo's recording, as the real command shows it."""
    size = (100, 30)
    with Terminal([*COMMAND, ROOT / "trtview/samples/demo.trtview"], *size) as terminal:
        terminal.wait_for("kernel us")
        terminal.read(1)
        save_png(bytes(terminal.output), *size, str(ROOT / "docs/screenshot.png"))


if __name__ == "__main__":
    main()
