"""Films the README's animation: the real viewer, on a real recording. Needs Pillow and the DejaVu fonts."""

from __future__ import annotations

from typing import NamedTuple

from PIL import Image

from benchmarks.screenshot import picture
from tests.helpers import COMMAND, ROOT, SAMPLES
from tests.terminal import Terminal

_RECORDING = SAMPLES / "recordings/bert-idle-trt8.5.trtview"
_ANIMATION = ROOT / "docs/viewer.gif"
_COLUMNS = 100
_ROWS = 26
_SETTLING_S = 1.5
_COLOURS = 64
_CAPTION_STYLE = "\x1b[0;1;30;47m"


class Shot(NamedTuple):
    """What is pressed, and how the screen that follows is shown."""

    keys: str
    caption: str
    shown_ms: int


_SHOTS = (
    Shot("", "Where the time goes: one ForeignNode row, opened into its kernels", 4500),
    Shot("4", "Press 4: what to change, and what that would save", 4000),
    Shot("3", "Press 3: the first run, and the first after idle time", 4000),
    Shot("2", "Press 2: every inference, with its spikes", 3000),
    Shot("6", "Press 6: one inference, kernel by kernel", 3000),
)


def _captioned(output: bytes, caption: str) -> Image.Image:
    """Draws the screen, with the caption on one more row below it."""
    last_row = f"\x1b[{_ROWS + 1};1H{_CAPTION_STYLE}{caption.center(_COLUMNS)}"
    return picture(output + last_row.encode(), _COLUMNS, _ROWS + 1)


def _film() -> list[Image.Image]:
    frames = []
    with Terminal([*COMMAND, _RECORDING, "--theme=dark"], _COLUMNS, _ROWS, {"COLORTERM": "truecolor"}) as terminal:
        terminal.wait_for("q quit")
        for shot in _SHOTS:
            terminal.press(shot.keys)
            terminal.read(_SETTLING_S)
            frames.append(_captioned(bytes(terminal.output), shot.caption))
    return frames


def main() -> None:
    first, *others = (frame.quantize(_COLOURS, Image.Quantize.FASTOCTREE) for frame in _film())
    durations_ms = [shot.shown_ms for shot in _SHOTS]
    first.save(_ANIMATION, save_all=True, append_images=others, duration=durations_ms, loop=0, optimize=True)


if __name__ == "__main__":
    main()
