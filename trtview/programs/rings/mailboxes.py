"""Finds the processes in which the library lies dormant, and wakes them."""

from __future__ import annotations

import contextlib
import ctypes
import os
import secrets
from typing import NamedTuple

from trtview.inject.records import MAILBOX_BYTES, MAILBOX_MAGIC, Directory, Mailbox
from trtview.programs.rings.channel import Channel
from trtview.programs.segment import NoSharedMemoryError, Segment, all_segments


class Sleeper(NamedTuple):
    """A process of this user's that has loaded TensorRT, and the library with it."""

    pid: int
    mailbox: int
    is_of_this_version: bool
    watched_by: int | None  # the pid of a viewer that is attached, which is 0 in another PID namespace


def find_sleepers() -> list[Sleeper]:
    segments = [segment for segment in all_segments() if segment.uid == os.geteuid()]
    viewers = {each.id: each.creator for each in segments if each.size_bytes == ctypes.sizeof(Directory)}
    found = []
    for listed in segments:
        if listed.size_bytes != MAILBOX_BYTES or not listed.creator:
            continue
        with contextlib.suppress(NoSharedMemoryError), contextlib.closing(Segment.attached(listed.id)) as segment:
            mailbox = Mailbox.from_address(segment.address)
            if _without_version(mailbox.magic) == _without_version(MAILBOX_MAGIC):
                is_current = mailbox.magic == MAILBOX_MAGIC
                found.append(Sleeper(listed.creator, listed.id, is_current, viewers.get(mailbox.directory)))
    return sorted(found)


def wake(sleeper: Sleeper, channel: Channel) -> None:
    """Tells it of the channel. It claims a ring at its next call, and sleeps again once the channel is closed."""
    with contextlib.suppress(NoSharedMemoryError), contextlib.closing(Segment.attached(sleeper.mailbox)) as segment:
        mailbox = Mailbox.from_address(segment.address)
        mailbox.directory = channel.id
        mailbox.token = channel.token
        mailbox.number = secrets.randbits(63) + 1  # last, as a new one is the signal


def _without_version(magic: int) -> int:
    return magic & 0xFFFFFF
