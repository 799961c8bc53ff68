"""Other people's public files, read in place. Expected values come from simple independent readings of them."""

import csv
import json
import re

import pytest

from tests.helpers import in_process
from trtview import InputError, compare, open_run, open_runs, summarize

pytestmark = pytest.mark.slow

RUNS_IN_FOLDER = {
    "cookbook-mnist-trt10.16-h100": 3,
    "cookbook-mnist-trt8.0-gtx1070": 2,
    "cookbook-mnist-trt8.4-gtx1070": 2,
    "jetson-resnet50-trt7": 7,
}
FAILURES = {
    "cookbook-failed-parse-trt8.2": "IShuffleLayer applied to shape tensor",
    "wav2vec2-failed-trt10.14": "driver version is insufficient",
}


def files(corpus, kind):
    """Returns the files whose kind in the index matches a pattern."""
    with open(corpus / "INDEX.tsv") as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    paths = [corpus / row["set"] / row["file"] for row in rows if re.search(kind, row["kind"])]
    assert paths
    return paths


def documents(path):
    return json.loads("[" + re.sub(r"(?m)^\]\s*^\[", "],[", path.read_text()) + "]", strict=False)


def test_profiles(corpus):
    for path in files(corpus, "^profile$"):
        for run, (count, *rows) in zip(open_runs(path), documents(path), strict=True):
            read = [(layer["name"], layer["mean_ms"], layer["median_ms"]) for layer in summarize(run)["layers"]]
            assert read == [(row["name"], row["averageMs"], row.get("medianMs")) for row in rows]
            assert run.times.inferences == count["count"]


def name_and_type(record):
    if isinstance(record, str):
        return record, None
    return record["Name"], record["LayerType"]


def test_layer_information(corpus):
    for path in files(corpus, "^layerinfo"):
        listed = list(map(name_and_type, documents(path)[0]["Layers"]))
        assert [(layer.name, layer.type) for layer in open_run(path).layers] == listed


def test_times(corpus):
    for path in files(corpus, "^times$"):
        for run, rows in zip(open_runs(path), documents(path), strict=True):
            assert run.samples["compute_ms"].tolist() == pytest.approx([row["computeMs"] for row in rows])


def test_summaries_in_logs(corpus):
    for path in files(corpus, "perf-summary"):
        text = path.read_text()
        runs = open_runs(path)
        medians = re.findall(r"GPU Compute Time: min.*median = (\S+) ms", text) or re.findall(
            r"GPU Compute\n(?:.*\n){3}.*median: (\S+)", text
        )
        assert [run.median_ms("compute_ms") for run in runs] == list(map(float, medians))
        assert [run.throughput_qps for run in runs] == list(map(float, re.findall(r"hroughput: (\S+) qps", text)))


def test_tables_in_logs(corpus):
    for path in files(corpus, "profile-table"):
        rows = path.read_text().partition("=== Profile")[2].partition("Total")[0].split("\n")[2:-1]
        run = open_run(path)
        assert len(run.layers) == len(rows)
        assert all(
            layer.name in row and f" {ms:.4f} " in row for layer, ms, row in zip(run.layers, run.times.mean_ms, rows)
        )


def test_layer_lists_in_logs(corpus):
    for path in files(corpus, "layer-dump|api-|log.verbose"):
        text = path.read_text()
        dumped = re.findall(r"(?m)^Name: (.*?), LayerType", text)
        built = re.findall(r"(?m)^Layer\(\w+\): (.*), Tactic:", text)
        names_only = text.partition("] Layers:\n")[2].partition("\n\n")[0].split("\n")
        assert [layer.name for layer in open_run(path).layers] == (dumped or built or names_only)


def test_sidecars(corpus):
    for path in files(corpus, "trex-metadata"):
        sidecar = json.loads(path.read_text())
        run = open_run(path.parent)
        if "device_information" in sidecar:
            low, high, mean, median, *_, p99 = sidecar["performance_summary"]["GPU Compute Time"]
            stats = run.latency("compute_ms")
            assert (stats.min, stats.max, stats.mean, stats.median, stats.p99) == pytest.approx(
                (low, high, mean, median, p99), rel=5e-5
            )
            assert run.environment.gpu == sidecar["device_information"]["Selected Device"]
        assert str(path) in run.paths


def test_each_folder_gives_its_runs_in_every_format(corpus):
    for folder in filter(lambda path: path.is_dir(), corpus.iterdir()):
        if folder.name in FAILURES:
            with pytest.raises(InputError, match=FAILURES[folder.name]):
                open_runs(folder)
            continue
        assert len(open_runs(folder)) == RUNS_IN_FOLDER.get(folder.name, 1), folder
        for kind in ("text", "markdown", "perfetto"):
            assert in_process("report", folder, "--format", kind).stdout


def test_a_build_logs_member_list_opens_a_region(corpus):
    run = summarize(open_run(corpus / "cookbook-mnist-trt10.16-h100" / "result-02.log"))
    assert run["layers"][0]["ops_evidence"] == "build log"
    assert [(op["type"], op["inferred"]) for op in run["layers"][0]["ops"]] == [("Conv", False), ("Relu", False)]


def test_fp16_against_qat_pairs_each_convolution_with_its_twin(corpus):
    def convolutions(run):
        return [row for row, layer in enumerate(run.layers) if layer.type == "CaskConvolution"]

    fp16 = open_run(corpus / "trex-resnet18-a100-fp16")
    qat = open_run(corpus / "trex-resnet18-a100-qat")
    groups = {(*group["a_index"], *group["b_index"]): group for group in compare(fp16, qat)["groups"]}
    twins = list(zip(convolutions(fp16), convolutions(qat)))
    assert len(twins) == 21
    for pair in twins:
        assert "precision" in groups[pair]["changes"]


def test_a_softmax_over_sampling_weights_is_not_attention(corpus):
    def has_finding(name):
        return "unfused-attention" in [finding["id"] for finding in summarize(open_run(corpus / name))["findings"]]

    assert not has_finding("lix-dmt-fp16-myelin")
    assert has_finding("levit-trt8.2")


def test_an_implicit_batch_counts_once_in_the_rate(corpus):
    printed = in_process("report", corpus / "jetson-resnet50-trt7", "--run=7", "--full").stdout
    assert "509 samples per second" in printed
    assert "14 warm iterations, 3.97 inferences per second" in printed


def test_a_cold_first_run_in_the_means_is_not_the_hot_spot(corpus):
    printed = " ".join(in_process("report", corpus / "levit-trt8.2", "--full").stdout.split())
    assert "Time goes to: unknown, as the layer times include the cold first inference, probably in Conv_0." in printed
    assert " Work " not in printed
