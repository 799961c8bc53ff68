"""Captures that were made or exported in other ways. Each is a real one, changed with SQL."""

import random

import numpy as np
import pytest

from tests.programs.nsight.captures import answer, connected, copy_of, id_of
from trtview import open_run, open_runs, summarize
from trtview.model.errors import InputError
from trtview.model.samples import State
from trtview.model.stretch import Stretch
from trtview.opening.paths import open_paths

CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"
WORK = [f"CUPTI_ACTIVITY_KIND_{kind}" for kind in ("KERNEL", "MEMCPY", "MEMSET")]
AS_SCHEMA_3_0 = """
    ALTER TABLE CUDA_GRAPH_NODE_EVENTS RENAME TO CUDA_GRAPH_EVENTS;
    ALTER TABLE META_DATA_EXPORT RENAME TO EXPORT_META_DATA;
    DROP TABLE META_DATA_CAPTURE;
    CREATE TABLE TARGET_INFO_CUDA_NULL_STREAM AS
        SELECT nullStreamId AS streamId, processId FROM TARGET_INFO_CUDA_CONTEXT_INFO;
    DROP TABLE TARGET_INFO_CUDA_CONTEXT_INFO;
    ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN greenContextId;"""


def each_table(statement, tables):
    return "".join(f"{statement.format(table)};" for table in tables)


def enqueues_s(path):
    query = f"SELECT start / 1e9, end / 1e9 FROM NVTX_EVENTS WHERE textId IN {id_of('%::enqueue%')} ORDER BY start"
    with connected(path) as database:
        return database.execute(query).fetchall()


def stretch_of(path, from_s=None, to_s=None):
    return open_paths([str(path)], Stretch(from_s, to_s)).runs


def test_the_oldest_schema_gives_the_same_report(tmp_path):
    newest = summarize(open_run(copy_of("graph-nodes", tmp_path)))
    assert summarize(open_run(copy_of("graph-nodes", tmp_path, AS_SCHEMA_3_0))) == newest


def test_times_since_1970_and_rows_in_any_order_give_the_same_report(tmp_path):
    plain = summarize(open_run(copy_of("trtexec-vit", tmp_path)))
    epoch = "(SELECT utcEpochNs FROM TARGET_INFO_SESSION_START_TIME)"
    tables = [CALLS, "NVTX_EVENTS", *WORK]
    changes = each_table(f"UPDATE {{}} SET start = start + {epoch}, end = end + {epoch}, rowid = -rowid", tables)
    assert summarize(open_run(copy_of("trtexec-vit", tmp_path, changes))) == plain


def test_two_processes_with_the_same_correlations_stay_apart(tmp_path):
    changes = ""
    for table, column in [(CALLS, "globalTid"), ("NVTX_EVENTS", "globalTid"), *((name, "globalPid") for name in WORK)]:
        changes += f"""CREATE TEMP TABLE second AS SELECT * FROM {table};
            UPDATE second SET {column} = {column} + (1 << 24); INSERT INTO {table} SELECT * FROM second;
            DROP TABLE second;"""
    first, second = open_runs(copy_of("trtexec-vit", tmp_path, changes))
    assert second.program.pid == first.program.pid + 1
    assert second.trace.inferences == 40
    np.testing.assert_array_equal(first.kernel_ms, second.kernel_ms)


def test_enqueues_that_overlap_on_two_threads_are_all_traced(tmp_path, monkeypatch):
    monkeypatch.setattr("trtview.programs.nsight.output._USUAL_EVENTS_IN_A_WINDOW", 400)
    other_thread = "globalTid = globalTid + 1000"
    other_call = "correlationId = correlationId + 1000000"
    differences = {
        CALLS: f"{other_thread}, {other_call}",
        "NVTX_EVENTS": other_thread,
        **dict.fromkeys(WORK, other_call),
    }
    changes = ""
    for table, difference in differences.items():
        changes += f"""CREATE TEMP TABLE second AS SELECT * FROM {table};
            UPDATE second SET start = start + 900000, end = end + 900000, {difference};
            INSERT INTO {table} SELECT * FROM second; DROP TABLE second;"""
    run = open_run(copy_of("trtexec-vit", tmp_path, changes))
    assert run.program.threads == 2
    assert run.trace.inferences == 80
    assert run.median_ms("wall_ms") == pytest.approx(1.873, rel=0.001)


def test_kernels_between_the_inferences_are_a_run_of_their_own(tmp_path):
    moved = f"SELECT start FROM NVTX_EVENTS WHERE textId IN {id_of('/patch_embed/proj/Conv')}"
    changes = f"""UPDATE NVTX_EVENTS SET start = (SELECT min(end) + 1 FROM NVTX_EVENTS AS conv
            WHERE conv.start IN ({moved}) AND conv.start > NVTX_EVENTS.start) WHERE textId IN {id_of("%::enqueue")};
        DELETE FROM NVTX_EVENTS WHERE textId IN {id_of("/patch_embed/proj/Conv")}"""
    engine, outside = open_runs(copy_of("trtexec-vit", tmp_path, changes))
    assert len(engine.layers) == 1
    assert outside.trace.busy_ms == pytest.approx(0.102, rel=0.02)


def test_the_default_stream_is_recognised(tmp_path):
    changes = each_table("UPDATE {} SET streamId = (SELECT nullStreamId FROM TARGET_INFO_CUDA_CONTEXT_INFO)", WORK)
    assert open_run(copy_of("trtexec-vit", tmp_path, changes)).program.uses_default_stream


def test_a_run_of_queries_is_a_wait(tmp_path):
    waits = f"nameId IN {id_of('cudaEventSynchronize%')}"
    plain = open_run(copy_of("trtexec-vit", tmp_path))
    changes = f"""INSERT INTO StringIds VALUES (99999, 'cudaEventQuery_v3020');
        INSERT INTO {CALLS} SELECT start, start + 1, eventClass, globalTid, -correlationId, 99999, 600, NULL
            FROM {CALLS} WHERE {waits};
        UPDATE {CALLS} SET nameId = 99999, start = end - 1 WHERE {waits}"""
    polling = open_run(copy_of("trtexec-vit", tmp_path, changes))
    np.testing.assert_array_equal(polling.samples["wait_ms"], plain.samples["wait_ms"])


def test_an_engine_that_launches_its_own_graph_keeps_its_layers(tmp_path):
    changes = f"""INSERT INTO NVTX_EVENTS (start, end, eventType, text, globalTid, domainId)
        SELECT start - 1, end + 1, 59, 'ExecutionContext::enqueueV3', globalTid, 1 FROM {CALLS}
        WHERE nameId IN {id_of("cuGraphLaunch")}"""
    run = open_run(copy_of("graph-nodes", tmp_path, changes))
    assert run.trace.inferences == 103
    assert len(run.layers) == 70


def test_a_whole_graph_is_tied_to_the_only_capture_where_no_table_links_them(tmp_path):
    assert open_run(copy_of("graph-whole", tmp_path, "DROP TABLE CUDA_GRAPH_EVENTS")).program.inferences == 103


def test_a_graph_whose_making_was_not_seen_is_counted_and_not_called_outside_work(tmp_path):
    run = open_run(copy_of("graph-nodes", tmp_path, "DROP TABLE CUDA_GRAPH_NODE_EVENTS"))
    assert run.program.inferences == 3
    assert "No engine is known for 100 launches" in run.warnings[0]


def test_without_nvtx_the_kernels_are_summed_by_name(tmp_path):
    path = copy_of("trtexec-vit", tmp_path, "DROP TABLE NVTX_EVENTS")
    run = open_run(path)
    assert run.trace.busy_ms == pytest.approx(answer(path, f"SELECT sum(end - start) / 1e6 FROM {WORK[0]}"))
    assert "--trace=cuda,nvtx" in run.warnings[0]


def test_without_cuda_only_the_enqueues_are_timed(tmp_path):
    run = open_run(copy_of("trtexec-vit", tmp_path, each_table("DELETE FROM {}", [CALLS, *WORK])))
    assert run.program.level == "ranges"
    assert run.median_ms("enqueue_ms") == pytest.approx(1.8, rel=0.01)
    assert "--trace=cuda,nvtx" in run.trace_problem


def test_a_capture_of_another_kind_of_program_says_so(tmp_path):
    changes = f"""DROP TABLE NVTX_EVENTS;
        UPDATE StringIds SET value = 'my_kernel' WHERE id IN (SELECT mangledName FROM {WORK[0]})"""
    with pytest.raises(InputError, match="holds no TensorRT"):
        open_run(copy_of("trtexec-vit", tmp_path, changes))


def test_an_enqueue_that_the_capture_cut_off_is_no_second_engine(tmp_path):
    last = f"(SELECT max(start) FROM NVTX_EVENTS WHERE textId IN {id_of('%::enqueue')})"
    changes = (
        f"DELETE FROM NVTX_EVENTS WHERE start > {last} + 5000; UPDATE NVTX_EVENTS SET end = NULL WHERE start = {last}"
    )
    assert open_run(copy_of("trtexec-vit", tmp_path, changes)).program.inferences == 39


@pytest.mark.parametrize("clock_offset_ns", [0, 4_000_000_000_000])
def test_nor_is_one_that_the_captures_end_closed(tmp_path, clock_offset_ns):
    path = copy_of("trtexec-vit", tmp_path)
    last_ns = round(enqueues_s(path)[-1][0] * 1e9)
    changes = each_table(f"DELETE FROM {{}} WHERE start > {last_ns + 5000}", [CALLS, "NVTX_EVENTS"])
    changes += f"""UPDATE NVTX_EVENTS SET start = start + {clock_offset_ns}, end = {last_ns + 5001 + clock_offset_ns}
        WHERE end > {last_ns + 5000}"""
    assert open_run(copy_of("trtexec-vit", tmp_path, changes)).program.inferences == 39


def test_an_enqueue_that_was_never_closed_costs_only_itself(tmp_path):
    fifth = f"SELECT rowid FROM NVTX_EVENTS WHERE textId IN {id_of('%::enqueue')} LIMIT 1 OFFSET 4"
    run = open_run(copy_of("trtexec-vit", tmp_path, f"UPDATE NVTX_EVENTS SET end = NULL WHERE rowid = ({fifth})"))
    assert run.program.inferences == 39


def test_inferences_whose_kernels_were_lost_are_counted_and_change_no_time(tmp_path):
    whole = open_run(copy_of("trtexec-vit", tmp_path))
    run = open_run(copy_of("trtexec-vit", tmp_path, f"DELETE FROM {WORK[0]} WHERE rowid > 10 * 138 + 50"))
    assert "lacks kernels of 30 inferences" in run.warnings[0]
    assert run.trace.busy_ms == pytest.approx(whole.trace.busy_ms, rel=0.01)


def test_one_engine_on_two_gpus_is_two_runs(tmp_path):
    changes = each_table("UPDATE {0} SET deviceId = 1 WHERE start > 1075000000", WORK)
    changes += "INSERT INTO TARGET_INFO_GPU (vmId, id, name) VALUES (0, 1, 'Tesla T4')"
    runs = open_runs(copy_of("trtexec-vit", tmp_path, changes))
    assert [run.environment.gpu for run in runs] == ["NVIDIA H200", "Tesla T4"]


def test_thousands_of_kernels_between_two_inferences_are_all_counted(tmp_path, monkeypatch):
    monkeypatch.setattr("trtview.programs.nsight.output._USUAL_EVENTS_IN_A_WINDOW", 400)
    changes = f"""CREATE TEMP TABLE extra AS
            WITH RECURSIVE steps(step) AS (SELECT 1 UNION ALL SELECT step + 1 FROM steps WHERE step < 500)
            SELECT end + step AS at, globalTid, 1000000 + correlationId * 1000 + step AS correlation
            FROM {CALLS}, steps WHERE nameId IN {id_of("cudaEventSynchronize%")};
        INSERT INTO {CALLS} SELECT at, at + 1, 0, globalTid, correlation, {id_of("cuLaunchKernel")}, 0, NULL FROM extra;
        CREATE TEMP TABLE kernels AS SELECT * FROM (SELECT * FROM {WORK[0]} LIMIT 1), extra;
        UPDATE kernels SET start = at, end = at + 1000, correlationId = correlation;
        ALTER TABLE kernels DROP COLUMN at; ALTER TABLE kernels DROP COLUMN globalTid;
        ALTER TABLE kernels DROP COLUMN correlation;
        INSERT INTO {WORK[0]} SELECT * FROM kernels"""
    _, outside = open_runs(copy_of("trtexec-vit", tmp_path, changes))
    assert outside.trace.busy_ms == pytest.approx(0.5)


def test_other_work_in_a_graph_is_not_the_engines_compute_time(tmp_path):
    plain = open_run(copy_of("graph-nodes", tmp_path))
    last_node = f"(SELECT max(graphNodeId) FROM {WORK[0]})"
    changes = f"""CREATE TEMP TABLE later AS SELECT * FROM {WORK[0]} WHERE graphNodeId = {last_node};
        UPDATE later SET start = end, end = end + 300000, graphNodeId = graphNodeId + 1000;
        INSERT INTO {WORK[0]} SELECT * FROM later"""
    engine, outside = open_runs(copy_of("graph-nodes", tmp_path, changes))
    assert engine.median_ms("compute_ms") == plain.median_ms("compute_ms")
    assert outside.trace.busy_ms == pytest.approx(0.3, rel=0.05)


def test_a_capture_that_began_after_the_graph_was_made_says_so(tmp_path):
    launched = f"(SELECT min(start) FROM {CALLS} WHERE nameId IN {id_of('cuGraphLaunch')})"
    tables = ["NVTX_EVENTS", "CUDA_GRAPH_EVENTS", *WORK, CALLS]
    run = open_run(copy_of("graph-whole", tmp_path, each_table(f"DELETE FROM {{}} WHERE start < {launched}", tables)))
    assert [launch.name for launch in run.trace.launches] == ["CUDA graph 1"]
    assert "Start it before the program makes them" in run.warnings[0]


def test_a_stretch_that_begins_while_a_graph_is_made_knows_it(tmp_path):
    path = copy_of("graph-nodes", tmp_path)
    (run,) = stretch_of(path, from_s=np.mean(enqueues_s(path)[-1]))
    assert run.program.inferences == 100


def test_a_stretch_holds_only_the_enqueues_that_lie_wholly_in_it(tmp_path):
    path = copy_of("trtexec-vit", tmp_path)
    spans = enqueues_s(path)
    (run,) = stretch_of(path, from_s=np.mean(spans[9]), to_s=np.mean(spans[20]))
    assert run.program.inferences == 10
    assert run.trace.inferences == 10


def test_only_a_capture_from_the_start_has_a_first_run(tmp_path):
    path = copy_of("trtexec-vit", tmp_path)
    assert State.FIRST in open_run(path).samples["state"]
    (later,) = stretch_of(path, from_s=np.mean(enqueues_s(path)[9]))
    assert State.FIRST not in later.samples["state"]


@pytest.mark.parametrize("name", ["graph-nodes", "graph-whole"])
def test_a_stretch_knows_the_graphs_that_were_made_before_it(tmp_path, name):
    path = copy_of(name, tmp_path)
    query = f"SELECT start / 1e9 FROM {CALLS} WHERE nameId IN {id_of('cuGraphLaunch')} LIMIT 1 OFFSET 50"
    (run,) = stretch_of(path, from_s=answer(path, query) - 1e-5)
    assert run.program.inferences == 50
    assert len(run.layers) == 70


def test_a_stretch_past_the_end_gives_the_length(tmp_path):
    with pytest.raises(InputError, match=r"The capture lasts 4\.07 s"):
        stretch_of(copy_of("graph-nodes", tmp_path), from_s=60)


@pytest.mark.parametrize("share", [0.0001, 0.01, 0.5, 0.99])
def test_a_cut_file_says_so(tmp_path, share):
    path = copy_of("trtexec-vit", tmp_path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged or cut short"):
        open_run(path)


def test_a_view_in_place_of_a_table_is_never_run(tmp_path):
    changes = """DROP TABLE NVTX_EVENTS; CREATE VIEW NVTX_EVENTS AS
        WITH RECURSIVE endless(start) AS (SELECT 1 UNION ALL SELECT start + 1 FROM endless)
        SELECT start, start AS end, 59 AS eventType, 1 AS globalTid FROM endless"""
    assert "no NVTX ranges" in open_run(copy_of("trtexec-vit", tmp_path, changes)).warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_any_values_give_a_report_or_a_clear_error(tmp_path, seed):
    chooser = random.Random(seed)
    path = copy_of(chooser.choice(["graph-nodes", "graph-whole"]), tmp_path)
    with connected(path) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            database.executescript(f"CREATE TABLE loose AS SELECT * FROM {table}; DROP TABLE {table}")
            database.execute(f"ALTER TABLE loose RENAME TO {table}")
            for (column,) in database.execute("SELECT name FROM pragma_table_info(?)", [table]).fetchall():
                value = chooser.choice([None, -1, 0, 2**63 - 1, -(2**63), 1e300, "text", b"\xff\x00"])
                if chooser.random() < 0.3:
                    database.execute(f'UPDATE {table} SET "{column}" = ? WHERE rowid % 29 = 1', [value])
    try:
        reports = [summarize(run) for run in open_runs(path)]
    except InputError as error:
        assert str(error).startswith(f"{path}: it ")
    else:
        assert all(report["name"] for report in reports)
