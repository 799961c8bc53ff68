import pytest

from tests.helpers import COMMAND, SAMPLES
from tests.terminal import Terminal

pytestmark = pytest.mark.slow


def diff_of(a, b):
    return Terminal([*COMMAND, "diff", SAMPLES / f"programs/{a}.trtview", SAMPLES / f"programs/{b}.trtview"], 80, 24)


def test_the_first_screen_has_the_verdict_the_engines_and_the_reason():
    with diff_of("torch-a", "torch-b") as terminal:
        terminal.wait_for("q quit")
        assert "too noisy to tell B from A" in terminal.text
        assert "A has 2 engines, and B has 2" in terminal.text
        assert "Both are launch-bound" in terminal.text


def test_the_second_tab_has_the_layers_of_the_engine_that_changed_most():
    with diff_of("torch-a", "torch-b") as terminal:
        terminal.wait_for("Layers of engine 2")
        terminal.press("2")
        terminal.wait_for("largest change first")
        assert "Conv+Mul+Add+Relu" in terminal.text


def test_a_pipeline_shows_its_stages():
    with diff_of("pipeline", "pipeline") as terminal:
        terminal.wait_for("Stage by stage")
        assert "decode" in terminal.text
