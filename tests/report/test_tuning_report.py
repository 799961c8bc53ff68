from trtview.model.run import Run
from trtview.model.tuning import Outputs, Race, Tuning, Variant
from trtview.report.studies import tuning


def answer_and_outcome(after_ms, margin_ms):
    race = Race("compute_ms", 1.0, after_ms, margin_ms)
    variants = [Variant("baseline"), Variant("graph", ["a CUDA graph"], "baseline", race, race, Outputs(0.0))]
    run = Run("m.onnx", tuning=Tuning("m.onnx", 0.01, 0.02, True, False, 1, variants))
    return tuning.study(run).answer[0].text, tuning.data(run)["variants"][1]["outcome"]


def test_noise_that_could_hide_a_gain_is_not_called_no_gain():
    assert answer_and_outcome(0.99, 0.14) == ("Nothing won, but the noise may have hidden a gain.", "too noisy to tell")
    answer, outcome = answer_and_outcome(0.99, 0.01)
    assert outcome == "no gain" and "no variant was both faster" in answer
