"""A second synthetic input of each kind in tests/data/inputs/advice, in another form and read from files."""

import json

from tests.formats.expectations import diff_text, top_row
from tests.helpers import write
from tests.synthetic import convolution, layer, log_text, profile_text, summary_line
from trtview import open_run, summarize

LONG_ENQUEUE = (summary_line(2.95, "Enqueue Time"), summary_line(3))


def summary_of(path):
    return summarize(open_run(path))


def advice_for(path):
    """Returns all that the findings say."""
    parts = ("title", "message", "advice", "code")
    return "\n".join(str(finding[part]) for finding in summary_of(path)["findings"] for part in parts)


def logged(folder, *lines, flags="", name="run.log"):
    return write(folder, name, log_text(*lines, command=f"trtexec --onnx=m.onnx {flags}"))


def exported(folder, *timed_layers):
    write(folder, "layers.json", json.dumps({"Layers": [made.info for made, _ in timed_layers]}))
    write(folder, "profile.json", profile_text([(made.name, ms) for made, ms in timed_layers]))
    return folder


def test_a_product_built_as_a_convolution(tmp_path):
    shapes = ((197, 192, 1, 1), (197, 576, 1, 1))
    exported(tmp_path, (layer("MatMul_12 + Add_13", "CaskGemmConvolution", shapes=shapes), 0.02))
    assert summary_of(tmp_path)["layers"][0]["flops"] == 2 * 197 * 192 * 576


def test_a_capture_that_failed_where_graphs_are_the_default(tmp_path):
    warning = "[W] The built TensorRT engine contains operations that are not permitted under CUDA graph capture mode."
    log = logged(tmp_path, "TensorRT version: 11.0.0", "CUDA Graph: Enabled", warning, *LONG_ENQUEUE)
    assert [finding["id"] for finding in summary_of(log)["findings"]] == ["capture-failed"]


def test_a_shape_that_is_read_back_in_an_exported_profile(tmp_path):
    readback = "NonMaxSuppression_310[DevicetoShapeHostCopy]"
    write(tmp_path, "profile.json", profile_text([("Conv_0", 2.5), ("NonMaxSuppression_310", 0.3), (readback, 0.2)]))
    logged(tmp_path, *LONG_ENQUEUE, flags="--exportProfile=profile.json --separateProfileRun")
    assert readback in advice_for(tmp_path)
    assert "--useCudaGraph" not in advice_for(tmp_path)


def test_reflect_padding_between_reformats(tmp_path):
    exported(
        tmp_path,
        (layer("Conv_3"), 1),
        (layer("Reformatting CopyNode for Input Tensor 0 to Pad_18", "Reformat"), 0.4),
        (layer("Pad_18", "Slice", shapes=((1, 32, 64, 64), (1, 32, 66, 66)), Mode="REFLECT"), 0.3),
        (layer("Reformatting CopyNode for Input Tensor 0 to Conv_19", "Reformat"), 0.4),
        (layer("Conv_19"), 1),
    )
    assert "reflect padding in Pad_18" in advice_for(tmp_path)
    assert "--inputIOFormats" not in advice_for(tmp_path)


def test_int8_that_was_asked_for_and_not_taken(tmp_path):
    exported(tmp_path, *((convolution(f"Conv_{number}", 64, 64, 3), 1) for number in range(3)))
    flags = "--fp16 --int8 --exportProfile=profile.json --exportLayerInfo=layers.json"
    logged(tmp_path, "Precision: FP32+FP16+INT8", summary_line(3), flags=flags)
    assert "asked for INT8" in advice_for(tmp_path)


def test_a_fallback_from_the_dla_in_a_verbose_log(tmp_path):
    lines = (
        "---------- Layers Running on DLA ----------",
        "[DlaLayer] {ForeignNode[Conv_0...Relu_40]}",
        "[DlaLayer] {ForeignNode[Conv_42...Conv_77]}",
        "---------- Layers Running on GPU ----------",
        "[GpuLayer] RESIZE: Resize_41",
    )
    flags = "--fp16 --useDLACore=1 --allowGPUFallback --verbose"
    log = logged(tmp_path, *(f"[V] [TRT] {line}" for line in lines), summary_line(9), flags=flags)
    assert "2 DLA regions. 1 layer fell back to the GPU: Resize_41" in advice_for(log)


def test_fewer_streams_in_the_words_of_tensorrt_8(tmp_path):
    a = logged(tmp_path, "Streams: 3", "Throughput: 410 qps", summary_line(7.2), flags="--streams=3", name="a.log")
    b = logged(tmp_path, "Streams: 1", "Throughput: 305 qps", summary_line(3.2), name="b.log")
    assert "410" in diff_text(a, b)
    assert "305" in diff_text(a, b)


def test_dynamos_names_in_a_logs_table(tmp_path):
    table = (
        "=== Profile (100 iterations ) ===",
        "   Time(ms)     Avg.(ms)   Median(ms)   Time(%)   Layer",
        "      50.00       0.5000       0.5000      50.0   node_Conv_7 + node_Add_9 + node_Relu_10",
        "      20.00       0.2000       0.2000      20.0   node_AveragePool_11",
        "      30.00       0.3000       0.3000      30.0   node_Gemm_14_myl2_0",
        "     100.00       1.0000       1.0000     100.0   Total",
    )
    layers = summary_of(logged(tmp_path, *table))["layers"]
    assert [row["kind"] for row in layers] == ["convolution", "pooling", "matmul"]


def test_one_plugin_of_an_older_interface(tmp_path):
    plugin = layer("msda", "PluginV2", PluginType="MultiscaleDeformableAttnPlugin_TRT")
    exported(tmp_path, (layer("Conv_0"), 1), (plugin, 4), (layer("Conv_9"), 1))
    assert "MultiscaleDeformableAttnPlugin_TRT" in advice_for(tmp_path)


def test_a_summary_that_is_wrapped_after_its_equals_signs(tmp_path):
    wrapped = summary_line(6.25).replace("mean = ", "mean =\n    ").replace("median = ", "median =\n    ")
    pasted = write(tmp_path, "pasted.txt", f"[I] === Performance summary ===\n[I] {wrapped}\n")
    assert summary_of(pasted)["latency"]["compute_ms"]["median"] == 6.25


def test_two_layers_that_stalled_in_a_logs_table(tmp_path):
    table = (
        "=== Profile (200 iterations ) ===",
        "    Layer   Time (ms)   Avg. Time (ms)   Median Time (ms)   Time %",
        "   Conv_0      100.00           0.5000             0.4900     14.3",
        "Sigmoid_1      240.00           1.2000             0.0200     34.3",
        "   Conv_2      160.00           0.8000             0.7900     22.9",
        " Concat_3      200.00           1.0000             0.0100     28.6",
        "    Total      700.00           3.5000             1.3100    100.0",
    )
    assert top_row(logged(tmp_path, *table)) == "Conv_2"


def test_copies_into_a_concatenation_in_numbered_modules(tmp_path):
    names = ("/features.3/conv/Conv", "/features.3/act/Mul_output_0 copy", "/features.4/conv/Conv", "input.52 copy")
    summary = summary_of(write(tmp_path, "profile.json", profile_text([(name, 0.1) for name in names])))
    assert [row["kind"] for row in summary["layers"]] == ["convolution", "data movement"] * 2
    assert set(summary["by_module"]) == {"features.3", "features.4", "unattributed"}
