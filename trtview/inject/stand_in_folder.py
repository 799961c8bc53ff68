"""Makes the folder that puts the stand-in in front of the driver, once it is first in LD_LIBRARY_PATH."""

from __future__ import annotations

import ctypes
import hashlib
import os
import shutil
from pathlib import Path

import platformdirs

from trtview.inject.library import REAL_DRIVER_NAME, STAND_IN_NAME, Libraries
from trtview.model.whole_files import making_folder

_OWN_NAME = "stand-in.so"
_DEVELOPERS_NAME = "libcuda.so"  # which some programs open instead
_UNSAFE_IN_A_SEARCH_PATH = set(":;$")


class _Place(ctypes.Structure):
    """`Dl_info`, which says where a symbol is."""

    _fields_ = (("file", ctypes.c_char_p), ("unread", ctypes.c_void_p * 3))


def find_driver() -> Path | None:
    """Returns the driver that a program would load here, by the link that an upgrade of the driver keeps."""
    try:
        symbol = ctypes.CDLL(STAND_IN_NAME).cuInit
    except (OSError, AttributeError):
        return None
    place = _Place()
    if not ctypes.CDLL(None).dladdr(symbol, ctypes.byref(place)):
        return None
    path = Path(os.fsdecode(place.file)).absolute()
    if path.name == REAL_DRIVER_NAME:  # this process has the stand-in too
        return path.readlink()
    return path


def stand_in_folder(built: Libraries, driver: Path) -> Path | None:
    """Returns None where it cannot be made. It holds copies, so that upgrading trtview takes nothing from a server."""
    contents = b"".join(path.read_bytes() for path in built) + os.fsencode(driver)
    folder = platformdirs.user_data_path("trtview") / f"stand-in-{hashlib.sha256(contents).hexdigest()[:16]}"
    if not _UNSAFE_IN_A_SEARCH_PATH.isdisjoint(str(folder)):
        return None
    try:
        if not folder.exists():
            _fill(folder, built, driver)
        return None if os.statvfs(folder).f_flag & os.ST_NOEXEC else folder
    except OSError:
        return None


def _fill(folder: Path, built: Libraries, driver: Path) -> None:
    with making_folder(folder) as partial:
        for source, copy in zip(built, Libraries.in_folder(partial)):
            shutil.copy(source, copy)
        (partial / REAL_DRIVER_NAME).symlink_to(driver)
        (partial / STAND_IN_NAME).rename(partial / _OWN_NAME)
        (partial / STAND_IN_NAME).symlink_to(_by_way_of(driver.parent, folder / _OWN_NAME))
        (partial / _DEVELOPERS_NAME).symlink_to(STAND_IN_NAME)


def _by_way_of(driver_folder: Path, target: Path) -> str:
    """Returns a path that breaks once that folder is gone. The loader then skips it, and finds the driver elsewhere."""
    up_to_the_root = "/.." * len(driver_folder.resolve().parts)
    return f"{driver_folder}{up_to_the_root}{target}"
