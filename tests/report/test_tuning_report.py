from trtview.model.run import Run
from trtview.model.tuning import Outputs, Race, Tuning, Variant
from trtview.report.studies import tuning


def answer_and_outcome(after_ms, margin_ms, error=0.0):
    race = Race("compute_ms", 1.0, after_ms, margin_ms)
    baseline = Variant("baseline", outputs=Outputs(error))
    variants = [baseline, Variant("graph", ["a CUDA graph"], "baseline", race, race, Outputs(error))]
    run = Run("m.onnx", tuning=Tuning("m.onnx", 0.01, 0.02, True, False, 1, variants))
    return tuning.study(run).answer[0].text, tuning.data(run)["variants"][1]["outcome"]


def test_noise_that_could_hide_a_gain_is_not_called_no_gain():
    assert answer_and_outcome(0.99, 0.14) == ("Nothing won, but the noise may have hidden a gain.", "too noisy to tell")
    answer, outcome = answer_and_outcome(0.99, 0.01)
    assert outcome == "no gain" and "no variant was both faster" in answer


def test_a_variant_is_not_blamed_for_a_baseline_that_does_not_repeat_itself():
    answer, outcome = answer_and_outcome(0.5, 0.01, error=0.14)
    assert outcome == "cannot be judged" and "baseline does not repeat" in answer
