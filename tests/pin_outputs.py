"""Writes what trtview says of every sample, in every format and view, to guard a change that should alter none of it.

usage: python -m tests.pin_outputs FOLDER [TEXT...]
Run it before and after the change, and compare the folders with `diff -r`. TEXT keeps the cases whose names hold it.
"""

import asyncio
import contextlib
import io
import os
import sys
from pathlib import Path
from unittest import mock

from tests.helpers import ROOT
from tests.tui.driving import screen, send
from trtview.cli.main import main

SAMPLES = Path("sample_profiles")
INPUTS = Path("tests/data/inputs")
REPORTS = {
    "txt": [],
    "all.txt": ["--expand", "--top=0"],
    "module.txt": ["--group=module"],
    "json": [],
    "csv": [],
    "md": [],
    "html": [],
    "perfetto": ["--format=perfetto"],
}
DIFFS = [
    ("trtexec/resnet18-fp16-a", "trtexec/resnet18-fp16-b"),
    ("trtexec/resnet18-fp16-a", "trtexec/resnet18-fp32"),
    ("trtexec/resnet18-fp16-a", "trtexec/resnet18-fp16-b", "trtexec/resnet18-fp32"),
    ("recordings/resnet50-b32.trtview", "recordings/resnet50-b32-s2d.trtview"),
    ("recordings/verbosity-none.trtview", "recordings/resnet50-rtx1.6.trtview"),
    ("recordings/bert-trt8.5.trtview", "recordings/bert-rtx1.6.trtview"),
    ("recordings/vit.trtview", "recordings/vit-matmul.trtview"),
    ("programs/sleeper.trtview", "recordings/resnet50-rtx1.6.trtview"),
]
SHOWN = ("bert-idle", "vit.trtview", "lstm", "resnet18-fp16-a", "sleeper", "torch-a", "studies")
KEYS = ("down", "d", "d", "v", "v", "2", "h", "3", "4", "5", "6", "7", "8", "question_mark")


def sources():
    for folder in ("recordings", "programs", "studies", "trtexec"):
        yield from sorted((SAMPLES / folder).iterdir())
    for folder in (INPUTS, INPUTS / "reports", INPUTS / "advice", INPUTS / "odd"):
        yield from sorted(path for path in folder.iterdir() if path.name not in ("reports", "advice", "odd", "gate"))
    if corpus := os.environ.get("TRTVIEW_CORPUS"):
        yield from sorted(path for path in Path(corpus).iterdir() if path.is_dir())


def cases():
    """Yields each output's file name, and the arguments that write it. A screen's name ends in `.screen`."""
    for path in sources():
        name = f"{path.parent.name}-{path.name}"
        endings = REPORTS if SAMPLES in path.parents else ("txt", "json")
        for ending in endings:
            yield f"{name}.{ending}", ["report", str(path), *REPORTS[ending]]
        if any(word in name for word in SHOWN):
            yield f"{name}.screen", [str(path)]
    for number, sides in enumerate(DIFFS):
        for ending in ("txt", "json", "csv", "md", "html", "screen"):
            yield f"diff-{number}.{ending}", ["diff", *(str(SAMPLES / side) for side in sides)]
    for command in ("", "report", "record", "diff", "run", "capacity", "tune"):
        yield f"help-{command}.said", [*command.split(), "--help-all"]


async def views_of(app):
    views = []
    async with app.run_test(size=(120, 36)) as pilot:
        for key in KEYS:
            await send(pilot, key)
            await send(pilot)
            views.append(screen(app))
    return "\n".join(views)


def write_screens(arguments, path):
    def show(app):
        path.write_text(asyncio.run(views_of(app)))
        return 0

    with mock.patch("trtview.cli.console.has_terminal", return_value=True):  # noqa: SIM117
        with mock.patch("trtview.tui.app.TrtviewApp.show", show):
            main(arguments)


def write_output(arguments, path):
    said = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        status = main([*arguments, "-o", str(path), "--force"])
    said.seek(0)
    with path.open("a") as file:
        file.write(f"\n{said.read()}status {status}\n")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    wanted = sys.argv[2:] or [""]
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(ROOT)
    for name, arguments in cases():
        if any(text in name for text in wanted):
            write = write_screens if name.endswith(".screen") else write_output
            (folder / name).unlink(missing_ok=True)
            write(arguments, folder / name)
