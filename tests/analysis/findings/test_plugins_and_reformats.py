"""A plugin that dominates is named, and so is the layer that forces a reformat."""

import pytest

from tests.analysis.findings.asking import ADVICE, findings, headline, linked
from tests.synthetic import layer, layer_run
from trtview import open_run
from trtview.analysis.run_analysis import RunAnalysis
from trtview.report.sections.answer import where_text


def reformat(target, source="Half", written="Half"):
    made = layer(f"Reformatting CopyNode for Input Tensor 0 to {target}", "Reformat", source)
    made.info["Outputs"][0]["Format/Datatype"] = written
    return made


def around(middle, inner="Half"):
    """A layer between two convolutions, with a reformat on each side."""
    into = reformat(middle.name, written=inner)
    out_of = reformat("last", source=inner)
    return layer_run(*linked((layer("first"), 2), (into, 0.5), (middle, 0.3), (out_of, 0.5), (layer("last"), 2)))


def test_a_plugin_is_named_by_its_type():
    run = open_run(ADVICE / "plugin-dominates")
    assert "WarpSampler_TRT" in headline(run)
    assert "80% of the layer time, in 3 layers" in findings(run)["plugin-dominates"]["message"]


@pytest.mark.parametrize(
    ("plugin", "name"),
    [
        (layer("norm", "PluginV2", PluginType="InstanceNormalization_TRT"), "InstanceNormalization_TRT"),
        (layer("/head/DeformConv_2", "PluginV2"), "DeformConv"),
        ("/post/EfficientNMS_TRT", "EfficientNMS_TRT"),
    ],
)
def test_a_plugin_is_found_in_other_forms(plugin, name):
    finding = findings(layer_run((plugin, 3), (layer("conv"), 1)))["plugin-dominates"]
    assert finding["message"].startswith(f"The plugin {name} takes 75%")


def test_a_small_gain_elsewhere_does_not_hide_a_plugin():
    run = layer_run((layer("warp", "PluginV3", PluginType="Warp"), 8), (layer("conv", "CaskConvolution", "Float"), 4))
    assert list(findings(run))[:2] == ["plugin-dominates", "wide-precision"]


def test_layer_information_is_not_asked_for_where_it_is_there():
    run = layer_run((layer("nms", "NMS"), 9), (layer("conv"), 1))
    assert where_text(RunAnalysis(run)) == "layers of other kinds, 90%"


def test_a_helper_that_is_named_after_a_plugin_is_none():
    run = layer_run(("Reformatting CopyNode for Input Tensor 0 to /post/EfficientNMS_TRT", 3), ("conv", 1))
    assert "plugin-dominates" not in findings(run)


def test_replicate_padding_is_the_one_finding_about_its_reformats():
    by_id = findings(open_run(ADVICE / "edge-padding"))
    assert "replicate padding in /refine/step.0/Pad" in by_id["reformat-cost"]["message"]
    assert "--inputIOFormats" not in by_id["reformat-cost"]["advice"]
    assert "data-movement" not in by_id


GROWS = ((1, 8, 4, 4), (1, 8, 6, 6))


@pytest.mark.parametrize(
    ("run", "cause", "cure"),
    [
        (around(layer("edge", "Slice", shapes=GROWS, Mode="REFLECT")), "reflect padding in edge", "pad with zeros"),
        (around(layer("crop", "Slice", shapes=GROWS[::-1], Mode="CLAMP")), "format at crop", "few formats"),
        (around(layer("warp", "PluginV3", PluginType="Warp")), "plugin Warp", "supportsFormatCombination"),
        (around(layer("up", "Resize")), "format at up", "few formats"),
        (around(layer("gate", "ElementWise", "Float"), "Float"), "FP32 in gate", "casts"),
        (around(layer("{ForeignNode[a]}", "DLA")), "DLA's own formats", "one DLA region"),
    ],
)
def test_the_layer_that_forces_a_reformat_is_named_with_its_cure(run, cause, cure):
    run.times.mean_ms[2] = 0.6  # more than the row after it, which would otherwise hold a DLA's wait
    finding = findings(run)["reformat-cost"]
    assert cause in finding["message"]
    assert cure in finding["advice"]
    assert "--inputIOFormats" not in finding["advice"]


def test_names_alone_show_a_pad_between_reformats():
    to = "Reformatting CopyNode for Input Tensor 0 to "
    rows = (("Conv_0", 2), (f"{to}Pad_1", 0.4), ("Pad_1", 0.3), (f"{to}Conv_2", 0.5), ("Conv_2", 2))
    assert "padding in Pad_1" in findings(layer_run(*rows))["reformat-cost"]["message"]


def test_a_reformat_of_an_input_gets_the_io_formats():
    run = layer_run(*linked((reformat("conv"), 1), (layer("conv"), 2)))
    assert "--inputIOFormats" in findings(run)["reformat-cost"]["advice"]
