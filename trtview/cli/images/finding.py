"""Finds the images in a folder, and picks a sample of them."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

from trtview.model.errors import naming_file

LITTER_PREFIXES = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
# Pillow's own list has endings that raw inputs and labels have too, such as .rgb and .h5.
_ENDINGS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".bmp", ".dib", ".gif", ".tif", ".tiff", ".webp"),
    *(".avif", ".heic", ".jp2", ".j2k", ".ppm", ".pgm", ".pbm", ".pnm", ".tga", ".pcx", ".qoi", ".dds", ".psd"),
)
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


def holds_images(path: str) -> bool:
    """Returns whether this is an image, or a folder with one at any depth."""
    return any(images_at(path))


def images_at(path: str) -> Iterator[str]:
    """Yields an image itself, or the images in a folder and its sub-folders, in the order of their names."""
    if os.path.isdir(path):
        yield from _images_under(path, seen=set())
    elif _is_an_image(path):
        yield path


def mixed_order(count: int) -> list[int]:
    """Returns the numbers below `count` in a fixed order, of which any stretch is spread evenly over them all."""
    return sorted(range(count), key=lambda number: number * _GOLDEN_RATIO % 1)


def _images_under(folder: str, seen: set[str]) -> Iterator[str]:
    if os.path.realpath(folder) in seen:  # a link can lead back
        return
    seen.add(os.path.realpath(folder))
    with naming_file(folder):
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(LITTER_PREFIXES):
            continue
        if entry.is_dir():
            yield from _images_under(entry.path, seen)
        elif _is_an_image(entry.name):
            yield entry.path


def _is_an_image(path: str) -> bool:
    return path.lower().endswith(_ENDINGS)
