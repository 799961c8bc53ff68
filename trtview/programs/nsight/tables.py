"""Streams a capture's rows in order of time. SQLite does the sorting and the joining, on disk where it must."""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from trtview.model.stretch import Stretch
from trtview.programs.events import Direction, GpuWork
from trtview.programs.nsight import setting
from trtview.programs.nsight.database import Database
from trtview.programs.nsight.rows import (
    NEVER_NS,
    WHOLE_GRAPH,
    Call,
    GraphMade,
    NodeMade,
    Range,
    Role,
    Row,
    role_of,
)

CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"
RANGES = "NVTX_EVENTS"
KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
WHOLE_GRAPHS = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
_COPIES = "CUPTI_ACTIVITY_KIND_MEMCPY"
_WORK_TABLES = {"kernel": KERNELS, "copy": _COPIES, "memset": "CUPTI_ACTIVITY_KIND_MEMSET", WHOLE_GRAPH: WHOLE_GRAPHS}
_EVENT_RECORDS = "CUPTI_ACTIVITY_KIND_CUDA_EVENT"
_WAITS = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION"
_ORDER_COLUMNS = ("globalPid", "correlationId", "streamId", "eventId")
_ORDER = "order"  # the kind of a row of those two in the table of work, with its event as its node
_NO_ID = 0xFFFFFFFF
_GRAPHS = "CUDA_GRAPH_EVENTS"
_NODES = ("CUDA_GRAPH_NODE_EVENTS", _GRAPHS)  # early schemas had the nodes under the name that graphs have now
_PUSHED_AND_POPPED = 59
_DOMAIN_CREATED = 75
_DIRECTIONS = {1: Direction.IN, 2: Direction.OUT}
_PAGEABLE = 0
_CALL_COLUMNS = 6  # in a row of a call that is joined to its work
_SIZES = ("gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ")


class Domain(NamedTuple):
    """An NVTX domain of one process."""

    pid: int
    id: int
    name: str


class Tables:
    """The rows of one stretch, and before them those that built the graphs which it may launch."""

    def __init__(self, database: Database, stretch: Stretch) -> None:
        self._database = database
        self.has_calls = database.has_rows(CALLS, "start", "end", "globalTid", "correlationId", "nameId")
        self.has_ranges = database.has_rows(RANGES, "start", "end", "globalTid", "eventType")
        # Nsight can be told to leave out the events, and then no stream can be followed.
        self.has_orders = all(database.has_rows(table, *_ORDER_COLUMNS) for table in (_WAITS, _EVENT_RECORDS))
        self._origin_ns = setting.origin_ns(database, self._first_ns())
        self.from_ns = _in_ns(stretch.from_s or 0)
        self.to_ns = NEVER_NS if stretch.to_s is None else _in_ns(stretch.to_s)
        self._roles = self._roles_by_name_id()
        self._graphs_built_ns = self._last_graph_built_ns()

    def in_order(self) -> Iterator[Row]:
        """Yields the rows by their starts. A range comes before a call that starts with it."""
        return heapq.merge(self._ranges(), self._calls(), self._nodes(), self._graphs(), key=itemgetter(0))

    @cached_property
    def domains(self) -> list[Domain]:
        if not self.has_ranges:
            return []
        columns = self._numbers(RANGES, "globalTid", "domainId", "textId")
        text = self._database.words(RANGES, "text")
        query = f"SELECT DISTINCT {columns}, {text} FROM {RANGES} WHERE eventType = {_DOMAIN_CREATED}"
        return [
            Domain(setting.pid_in(thread), domain, name or self._database.text(name_id))
            for thread, domain, name_id, name in self._database.rows(query)
        ]

    def time(self, table: str, column: str) -> str:
        """Returns the SQL for a time since the capture began."""
        return f"({self._database.number(table, column)} - {self._origin_ns})"

    def kernel_name_id(self) -> str:
        """Returns the SQL for a kernel's name. The mangled one is what CUPTI gives a live run."""
        mangled = self._database.number(KERNELS, "mangledName")
        demangled = self._database.number(KERNELS, "demangledName")
        return f"ifnull(nullif({mangled}, 0), {demangled})"

    def _numbers(self, table: str, *columns: str) -> str:
        return ", ".join(self._database.number(table, column) for column in columns)

    def _is_wanted(self, table: str, last_column: str = "start") -> str:
        start = self.time(table, "start")
        is_in_the_stretch = f"{self.time(table, last_column)} >= {self.from_ns} AND {start} < {self.to_ns}"
        return f"({is_in_the_stretch} OR {start} < {self._graphs_built_ns})"

    def _first_ns(self) -> int:
        for table in (CALLS, RANGES, KERNELS):
            if self._database.has(table, "start"):
                row = self._database.first(f"SELECT {self._numbers(table, 'start')} FROM {table}")
                if row:
                    return int(row[0])
        return 0

    def _roles_by_name_id(self) -> dict[int, Role]:
        name = self._database.words("StringIds", "value")
        query = f"SELECT {self._numbers('StringIds', 'id')}, {name} FROM StringIds WHERE value GLOB 'cu[A-Zd]*'"
        return {name_id: role for name_id, name in self._database.rows(query) if (role := role_of(name))}

    def _has_a_role(self, *roles: Role) -> str:
        name_ids = [str(name_id) for name_id, role in self._roles.items() if role in roles]
        return f"{CALLS}.nameId IN ({', '.join(name_ids)})"

    def _last_graph_built_ns(self) -> int:
        """Returns the time up to which the rows before the stretch are needed, for the graphs that they built."""
        if not self.has_calls or not self.from_ns:
            return -NEVER_NS
        builds = self._has_a_role(Role.BEGIN_CAPTURE, Role.END_CAPTURE, Role.INSTANTIATE)
        last = self._database.first(f"""
            SELECT {self.time(CALLS, "end")}, {self._numbers(CALLS, "nameId")} FROM {CALLS}
            WHERE {builds} AND {self.time(CALLS, "start")} < {self.from_ns} ORDER BY 1 DESC LIMIT 1""")
        if last is None:
            return -NEVER_NS
        end_ns, name_id = last
        return self.from_ns if self._roles.get(name_id) is Role.BEGIN_CAPTURE else int(end_ns)

    def _ranges(self) -> Iterator[Range]:
        if not self.has_ranges:
            return
        database = self._database
        # A range that was still open as the capture ended has no end.
        end = f"CASE WHEN end IS NULL THEN {NEVER_NS + 1} ELSE {self.time(RANGES, 'end')} END"
        query = f"""
            SELECT {self.time(RANGES, "start")}, {end}, {self._numbers(RANGES, "globalTid", "domainId", "textId")},
                {database.words(RANGES, "text")}
            FROM {RANGES} WHERE eventType = {_PUSHED_AND_POPPED} AND (end IS NULL OR {self._is_wanted(RANGES, "end")})
            ORDER BY 1, 2 DESC"""
        for start_ns, end_ns, thread, domain, text_id, text in database.rows(query):
            yield Range(start_ns, end_ns, thread, domain, text or database.text(text_id))

    def _calls(self) -> Iterator[Call]:
        if not self.has_calls:
            return
        self._index_the_work()
        thread = self._database.number(CALLS, "globalTid")
        correlation = self._database.number(CALLS, "correlationId")
        query = f"""
            SELECT {self.time(CALLS, "start")}, {self.time(CALLS, "end")}, {thread}, {correlation},
                {self._numbers(CALLS, "nameId", "returnValue")}, work.*
            FROM {CALLS}
            LEFT JOIN work ON work.pid = {setting.pid_in_sql(thread)} AND work.correlation = {correlation}
            WHERE {self._has_a_role(*Role)} AND {self._is_wanted(CALLS)}
            ORDER BY 1, 3, 4"""
        for head, joined in itertools.groupby(self._database.rows(query), key=itemgetter(slice(_CALL_COLUMNS))):
            start_ns, end_ns, thread_id, correlation_id, name_id, status = head
            role = self._roles.get(name_id)
            if role is None:
                continue
            rows = [_WorkRow._make(row[_CALL_COLUMNS:]) for row in joined if row[_CALL_COLUMNS] is not None]
            orders = [row for row in rows if row.kind == _ORDER]
            if orders:
                rows = [row for row in rows if row.kind != _ORDER]
            work = [self._work(row) for row in rows]
            call = Call(
                start_ns, end_ns, thread_id, role, self._database.text(name_id), correlation_id, status != 0, work
            )
            if rows:
                direction = _DIRECTIONS.get(rows[0].copy_kind)
                call = call._replace(device=rows[0].device, direction=direction, size_bytes=max(rows[0].size_bytes, 0))
            elif orders:
                call = call._replace(stream=_id_or_none(orders[0].stream), event=_id_or_none(orders[0].node))
            yield call

    def _work(self, row: _WorkRow) -> GpuWork:
        is_kernel = row.kind == "kernel"
        return GpuWork(
            row.kind,
            self._database.text(row.name_id) if is_kernel else row.kind,
            row.correlation,
            row.start_ns,
            row.end_ns,
            row.stream,
            row.node,
            grid=(row.grid_x, row.grid_y, row.grid_z) if is_kernel else (),
            block=(row.block_x, row.block_y, row.block_z) if is_kernel else (),
            is_pageable=bool(row.is_pageable),
        )

    def _index_the_work(self) -> None:
        """Gathers every kind of the GPU's work in one temporary table, where each call can look up its own."""
        self._database.rows(f"CREATE TEMP TABLE work ({', '.join(_WorkRow._fields)})")
        for kind, table in _WORK_TABLES.items():
            if not self._database.has(table, "start", "end", "correlationId", "globalPid"):
                continue
            name_id = self.kernel_name_id() if table == KERNELS else "0"
            is_pageable = "0"
            if self._database.has(table, "srcKind", "dstKind"):
                is_pageable = f"ifnull({_PAGEABLE} IN (srcKind, dstKind), 0)"
            self._database.rows(f"""
                INSERT INTO work SELECT
                    {setting.pid_in_sql(self._database.number(table, "globalPid"))},
                    {self._numbers(table, "correlationId")}, '{kind}', {name_id},
                    {self.time(table, "start")}, {self.time(table, "end")},
                    {self._numbers(table, "deviceId", "streamId", "graphId" if kind == WHOLE_GRAPH else "graphNodeId")},
                    {self._numbers(table, *_SIZES, "copyKind", "bytes")}, {is_pageable}
                FROM {table} WHERE {self.time(table, "start")} >= {self.from_ns}""")
        for table in (_WAITS, _EVENT_RECORDS) if self.has_orders else ():
            self._database.rows(f"""
                INSERT INTO work (pid, correlation, stream, node, kind) SELECT
                    {setting.pid_in_sql(self._database.number(table, "globalPid"))},
                    {self._numbers(table, *_ORDER_COLUMNS[1:])}, '{_ORDER}' FROM {table}""")
        self._database.rows("CREATE INDEX temp.work_of_a_call ON work (pid, correlation)")

    def _nodes(self) -> Iterator[NodeMade]:
        table = next((name for name in _NODES if self._database.has(name, "start", "globalTid", "graphNodeId")), None)
        if table is None:
            return
        thread = self._database.number(table, "globalTid")
        # A clone is listed twice, and only once with its original.
        query = f"""
            SELECT min({self.time(table, "start")}), {thread}, {self._numbers(table, "graphNodeId")},
                max({self._numbers(table, "originalGraphNodeId")})
            FROM {table} WHERE {self._is_wanted(table)} GROUP BY 2, 3 ORDER BY 1"""
        yield from map(NodeMade._make, self._database.rows(query))

    def _graphs(self) -> Iterator[GraphMade]:
        if not self._database.has(_GRAPHS, "start", "globalTid", "graphId"):
            return
        columns = self._numbers(_GRAPHS, "globalTid", "graphId")
        query = f"SELECT {self.time(_GRAPHS, 'start')}, {columns} FROM {_GRAPHS} WHERE {self._is_wanted(_GRAPHS)}"
        yield from map(GraphMade._make, self._database.rows(f"{query} ORDER BY 1"))


class _WorkRow(NamedTuple):
    """A row of the temporary table."""

    pid: int
    correlation: int
    kind: str
    name_id: int
    start_ns: int
    end_ns: int
    device: int
    stream: int
    node: int  # or the graph, where that was traced whole
    grid_x: int
    grid_y: int
    grid_z: int
    block_x: int
    block_y: int
    block_z: int
    copy_kind: int
    size_bytes: int
    is_pageable: int


def _id_or_none(number: int) -> int | None:
    return None if number == _NO_ID else number


def _in_ns(seconds: float) -> int:
    return int(min(seconds * 1e9, NEVER_NS))
