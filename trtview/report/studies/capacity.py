"""A capacity search as a table and a plot, and as JSON."""

from __future__ import annotations

import dataclasses

from trtview.analysis.timing.capacity import Capacity, has_host_lagged
from trtview.model.capacity import LoadPoint
from trtview.model.studies import CapacitySearch
from trtview.report.document import (
    Block,
    Cell,
    Json,
    Label,
    Mark,
    Paragraph,
    Records,
    Scatter,
    StudyParts,
    Styled,
    Table,
    Title,
    warnings_of,
)
from trtview.report.phrases import platform_text
from trtview.report.studies.capacity_answer import answer_blocks, point_text, trtexec_flags
from trtview.report.studies.kinds import is_cut_short
from trtview.wording.quantities import bytes_text, duration_text, number_text, setup_text

_CONCLUSIONS = ("best", "knee", "nearest", "limit", "gpus_needed", "trtexec_flags")  # keys that need the whole search
_HEADER = ("batch", "contexts", "graph", "offered/s", "served/s", "p50", "p99", "memory", "")
_OVERTURNED = "overturned by a long run"
_UNCONFIRMED = "short trial only"
_TOO_NEAR = "too near the budget"
_IN_A_LEGEND = {_OVERTURNED: "overturned"}
_HUES = {"overturned": "red", _UNCONFIRMED: "orange", _TOO_NEAR: "yellow"}


def capacity_of(search: CapacitySearch) -> Capacity:
    return Capacity(search.test, search.points, search.run.environment.method.get("pinned", True))


def study(search: CapacitySearch, is_running: bool = False) -> StudyParts:
    run = search.run
    capacity = capacity_of(search)
    note = platform_text(run)
    if capacity.test.budget_ms:
        note += f"  p99 budget {capacity.test.budget_ms:g} ms"
    is_final = not is_running and not is_cut_short(run)
    return StudyParts(
        title=Title(run.name, note),
        answer=answer_blocks(run, capacity, is_running),
        plot=_plot(capacity, is_final),
        table=_table(capacity, is_final),
        notes=[*warnings_of(run.warnings), *_skipped(capacity), Paragraph(_method_text(capacity), "dim")],
    )


def _plot(capacity: Capacity, is_final: bool) -> Scatter:
    name_of_answer = _name_of_answer(capacity, is_final)
    marks = []
    for point in capacity.points:
        if point.problem or point.is_overloaded:
            continue
        series = f"batch {point.batch}" if point.offered_per_s else "full load"
        mark = Mark(point.rate, point.tail_ms, series, point_text(point))
        if point is capacity.answer:
            mark = mark._replace(is_chosen=True, label=name_of_answer)
        elif reason := _why_passed_over(point, capacity):
            series = _IN_A_LEGEND.get(reason, reason)
            mark = mark._replace(series=series, text=f"{mark.text} ({reason})", is_hollow=True)
        marks.append(mark)
    budget_ms = capacity.test.budget_ms
    limit = (budget_ms, "budget") if budget_ms else None
    return Scatter("samples a second", "p99 ms", marks, limit, _HUES, chosen_name=name_of_answer)


def _why_passed_over(point: LoadPoint, capacity: Capacity) -> str:
    """Says why a load that looks like a better answer is not the answer. Of any other point it says nothing."""
    if point.problem or not point.offered_per_s or not _looks_better(point, capacity):
        return ""
    if point not in capacity.standing:
        return _OVERTURNED
    if point.is_confirmation:
        return _TOO_NEAR
    return _UNCONFIRMED


def _looks_better(point: LoadPoint, capacity: Capacity) -> bool:
    answer = capacity.answer
    budget_ms = capacity.test.budget_ms
    if point.is_overloaded or (budget_ms and not point.meets(budget_ms)):
        return False
    if answer is None:
        return True
    if budget_ms:
        return point.rate > answer.rate and point.offered_per_s != answer.offered_per_s
    return point.rate / point.tail_ms > answer.rate / answer.tail_ms


def _table(capacity: Capacity, is_final: bool) -> Table:
    """Lists the answer, the other offered loads and then the flat-out runs, each with the fastest first."""
    points = sorted(
        capacity.points, key=lambda point: (point is not capacity.answer, not point.offered_per_s, -point.rate)
    )
    rows = [_row(point, capacity, is_final) for point in points]
    wide_only = [_HEADER.index("p50"), _HEADER.index("memory")]
    return Table(_HEADER, rows, left_columns=[_HEADER.index("graph")], wide_only_columns=wide_only)


def _row(point: LoadPoint, capacity: Capacity, is_final: bool) -> list[Cell]:
    graph = "yes" if point.cuda_graph else "no"
    offered = number_text(point.offered_per_s) if point.offered_per_s else "full load"
    texts = [str(point.batch), str(point.contexts), graph, offered, *_measured_texts(point)]
    style = ""
    if point is capacity.answer:
        style = "good"
    elif not point.offered_per_s or _why_passed_over(point, capacity):
        style = "dim"
    remarks = Label(", ".join(_remarks(point, capacity, is_final)), least_width=4)
    return [*(Styled(text, style) for text in texts), remarks]


def _measured_texts(point: LoadPoint) -> list[str]:
    if point.problem:
        return ["", "", "", ""]
    memory = bytes_text(point.memory_bytes) if point.memory_bytes else ""
    return [number_text(point.rate), duration_text(point.p50_ms), duration_text(point.p99_ms), memory]


def _remarks(point: LoadPoint, capacity: Capacity, is_final: bool) -> list[str]:
    budget_ms = capacity.test.budget_ms
    remarks = []
    if point is capacity.answer:
        remarks.append(_name_of_answer(capacity, is_final))
    if point.problem:
        remarks.append("out of memory" if point.is_out_of_memory else "skipped")
    if point.is_confirmation:
        remarks.append("long run")
    if reason := _why_passed_over(point, capacity):
        remarks.append(reason)
    if point.is_overloaded:
        remarks.append("fell behind")
    if point.offered_per_s and not point.problem:
        if budget_ms and point.tail_ms > budget_ms:
            remarks.append("over budget")
        if point.has_too_few_samples:
            remarks.append("few samples")
    if has_host_lagged(point):
        remarks.append("host late")
    return remarks


def _name_of_answer(capacity: Capacity, is_final: bool) -> str:
    if not is_final:
        return "best so far"
    return "best" if capacity.test.budget_ms else "knee"


def _skipped(capacity: Capacity) -> list[Block]:
    setups_by_problem: dict[str, list[str]] = {}
    for point in capacity.points:
        if point.problem:
            setups_by_problem.setdefault(point.problem, []).append(setup_text(*point.setup))
    return [
        Paragraph(f"{'; '.join(setups)}. {problem}", lead=Styled("Skipped: ", "warn"))
        for problem, setups in setups_by_problem.items()
    ]


def _method_text(capacity: Capacity) -> str:
    arrivals = "evenly" if capacity.test.arrivals == "fixed" else "at random (Poisson)"
    return (
        f"A request is one sample. Requests arrive {arrivals}, and latency counts from the scheduled arrival, with "
        "the queue and the wait to fill a batch. At full load it is only a batch's own time, so no budget applies. "
        "Memory is weights, activations and buffers, without CUDA's own."
    )


def data(search: CapacitySearch) -> Json:
    capacity = capacity_of(search)
    is_complete = not is_cut_short(search.run)
    keys: Json = {
        "is_complete": is_complete,
        "budget_ms": capacity.test.budget_ms,
        "arrivals": capacity.test.arrivals,
        "points": [_point_json(point) for point in capacity.points],
        **dict.fromkeys(_CONCLUSIONS),
    }
    if is_complete:
        keys.update(_conclusions(search, capacity))
    return keys


def _conclusions(search: CapacitySearch, capacity: Capacity) -> Json:
    """Returns those of the conclusions that the search reached."""
    points = {"best": capacity.best, "knee": capacity.knee, "nearest": capacity.nearest}
    keys: Json = {key: _point_json(point) for key, point in points.items() if point}
    keys["gpus_needed"] = capacity.gpus_needed
    if answer := capacity.answer:
        keys["trtexec_flags"] = trtexec_flags(search.run, answer)
        if limit := capacity.limit_of(answer):
            keys["limit"] = limit.value
    return keys


def _point_json(point: LoadPoint) -> Json:
    return {**dataclasses.asdict(point), "has_too_few_samples": point.has_too_few_samples}


def records(search: CapacitySearch) -> Records:
    capacity = capacity_of(search)
    best = None if is_cut_short(search.run) else capacity.best
    rows = [{**_point_json(point), "is_best": point is best} for point in capacity.points]
    columns = [field.name for field in dataclasses.fields(LoadPoint) if field.name != "shapes"]
    return Records([*columns, "has_too_few_samples", "is_best"], rows)
