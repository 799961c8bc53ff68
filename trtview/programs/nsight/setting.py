"""What a capture says of its program and its GPUs. It also holds the program's environment, which is never read."""

from __future__ import annotations

import os
from datetime import datetime, timezone

from trtview.model.command_names import has_a_scripts_ending, names_in
from trtview.model.device import DeviceFacts
from trtview.programs.events import Device
from trtview.programs.nsight.database import Database

_ID_BITS = 24  # a global id ends in a process's id, and then a thread's
_ID_MASK = (1 << _ID_BITS) - 1
_MOST_ARGUMENTS = 64
_LONGEST_NAME = 128
_GPUS = "TARGET_INFO_GPU"
_GPU_NUMBERS = ("computeMajor", "computeMinor", "smCount", "clockRate", "memoryBandwidth")
_SETTINGS = "META_DATA_CAPTURE"
_NULL_STREAMS = (("TARGET_INFO_CUDA_CONTEXT_INFO", "nullStreamId"), ("TARGET_INFO_CUDA_NULL_STREAM", "streamId"))


def pid_in(global_id: int) -> int:
    return global_id >> _ID_BITS & _ID_MASK


def pid_in_sql(global_id: str) -> str:
    return f"({global_id} >> {_ID_BITS} & {_ID_MASK})"


def command_names(database: Database, pid: int) -> list[str]:
    """Returns the program's name and its script's. Other arguments can hold secrets."""
    program = _setting(database, "PROCESS_0:COMMAND") or _process_name(database, pid)
    if not program:
        return ["the program"]
    arguments = [_setting(database, f"PROCESS_0:ARGUMENT_{number}") for number in range(_MOST_ARGUMENTS)]
    return names_in([program, *filter(None, arguments)], is_script=has_a_scripts_ending)


def device(database: Database, device_id: int) -> Device | None:
    if not database.has(_GPUS, "id", "name"):
        return None
    numbers = ", ".join(database.number(_GPUS, column) for column in _GPU_NUMBERS)
    row = database.first(f"SELECT {database.words(_GPUS, 'name')}, {numbers} FROM {_GPUS} WHERE id = :id", id=device_id)
    if row is None:
        return None
    name, major, minor, sm_count, clock_hz, bytes_per_s = row
    facts = DeviceFacts(
        compute_capability=f"{major}.{minor}" if major > 0 else None,
        sm_count=max(sm_count, 0) or None,
        sm_clock_mhz=max(clock_hz, 0) / 1e6 or None,
        memory_gbps=max(bytes_per_s, 0) / 1e9 or None,
    )
    return Device(name[:_LONGEST_NAME], pci_address="", facts=facts)


def default_streams(database: Database, pid: int) -> set[int]:
    """Returns the ids that Nsight gave the default stream, in each of a process's contexts."""
    for table, column in _NULL_STREAMS:
        if database.has(table, column, "processId"):
            query = f"SELECT {database.number(table, column)} FROM {table} WHERE processId = :pid"
            return {stream for (stream,) in database.rows(query, pid=pid)}
    return set()


def origin_ns(database: Database, first_ns: int) -> int:
    """Returns the time at which the capture began. It is 0 unless the export was asked for times since 1970."""
    epoch_ns = _epoch_ns(database)
    return epoch_ns if 0 < epoch_ns / 2 < first_ns else 0


def time_of_day(database: Database) -> str | None:
    """Returns when the capture began, in UTC."""
    epoch_ns = _epoch_ns(database)
    return datetime.fromtimestamp(epoch_ns / 1e9, timezone.utc).isoformat() if epoch_ns > 0 else None


def _epoch_ns(database: Database) -> int:
    table = "TARGET_INFO_SESSION_START_TIME"
    row = database.has(table) and database.first(f"SELECT {database.number(table, 'utcEpochNs')} FROM {table}")
    return int(row[0]) if row else 0


def duration_ns(database: Database) -> int | None:
    table = "ANALYSIS_DETAILS"
    row = database.has(table) and database.first(f"SELECT max({database.number(table, 'duration')}) FROM {table}")
    return int(row[0]) if row and (row[0] or 0) > 0 else None


def _setting(database: Database, name: str) -> str:
    if not database.has(_SETTINGS, "name", "value"):
        return ""
    row = database.first(f"SELECT {database.words(_SETTINGS, 'value')} FROM {_SETTINGS} WHERE name = :name", name=name)
    return str(row[0]) if row else ""


def _process_name(database: Database, pid: int) -> str:
    if not database.has("PROCESSES", "pid", "name"):
        return ""
    row = database.first(f"SELECT {database.words('PROCESSES', 'name')} FROM PROCESSES WHERE pid = :pid", pid=pid)
    # A process can give itself a title, with any of its arguments in it.
    return os.path.basename(row[0].partition(" ")[0]) if row else ""
