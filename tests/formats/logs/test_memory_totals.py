"""The memory that a log gives. The logs are synthetic, with their lines in the order in which TensorRT prints them."""

import pytest

from tests.helpers import write
from tests.synthetic import log_text, summary_line
from trtview import open_run
from trtview.formats.logs.trtexec_log import read_log
from trtview.model.memory import MemoryFacts

MIB = 1 << 20
MADE = "[I] [TRT] Engine generation completed in 1.5 seconds."
LOADED = "[I] [TRT] Loaded engine size: 7 MiB"


def profile(activations, scratch=0):
    return [
        "[I] [TRT] Detected 1 inputs and 1 output network tensors.",
        f"[I] [TRT] Max Scratch Memory: {scratch} bytes",
        f"[I] [TRT] Total Activation Memory: {activations} bytes",
    ]


def engine(activations, scratch=0, weights=50):
    return [*profile(activations, scratch), f"[I] [TRT] Total Weights Memory: {weights} bytes", MADE]


def context(mib):
    return f"Created execution context with device memory size: {mib} MiB"


def memory_in(*lines, **options):
    (fragment,) = read_log(log_text(*lines, **options))
    return fragment.environment.memory


def test_the_largest_profile_counts_with_its_own_scratch():
    memory = memory_in(*profile(200, scratch=150), *profile(900, scratch=30), *engine(100, scratch=10))
    assert memory == MemoryFacts(weights=50, activations=900, scratch=30)


@pytest.mark.parametrize("severity", ["I", "V"])
def test_the_inflated_total_before_each_profile_of_8_5_is_left_out(severity):
    inflated = f"[{severity}] [TRT] Total Activation Memory: 2000000000"
    assert memory_in(inflated, *profile(900), inflated, *profile(100)).activations == 900


def test_the_inflated_total_is_left_out_where_it_is_the_only_one_as_in_8_0():
    lines = ["[V] [TRT] Total Activation Memory: 2000000000", "[I] [TRT] Total Scratch Memory: 0"]
    assert memory_in(*lines).activations is None


def test_the_engine_that_calibrated_is_left_out():
    assert memory_in(*engine(900), "[I] [TRT] Starting Calibration.", *engine(300)).activations == 300


def test_of_several_engines_the_one_that_the_builder_chose_counts():
    chosen = "[V] [TRT] Chose this engine with backend strategy 3 since it is faster."
    skipped = "[V] [TRT] Skip backend strategy 2since it is not faster."
    assert memory_in(*engine(900), *engine(500), chosen, *engine(100), skipped).activations == 500


def test_the_size_of_a_context_tells_which_engine_was_kept():
    memory = memory_in(*engine(9 * MIB), *engine(2 * MIB, scratch=8, weights=60), *engine(MIB), LOADED, context(2))
    assert memory == MemoryFacts(weights=60, plan=7 * MIB, activations=2 * MIB, scratch=8)


def test_no_engine_is_guessed_where_nothing_tells_which_was_kept():
    assert memory_in(*engine(900), *engine(100), LOADED) == MemoryFacts(plan=7 * MIB)


def test_a_context_that_the_builder_makes_is_not_the_engines():
    builders = "[V] [TRT] Allocated activation device memory of size 1024"
    assert memory_in(*engine(900), builders).activations == 900


def test_a_program_that_builds_and_loads_two_engines_gives_the_last():
    assert memory_in(*engine(900), LOADED, context(3), *engine(100)) == memory_in(*engine(100))


@pytest.mark.parametrize(
    "line",
    [
        context("1.5"),
        context("1,5"),
        "Maximum device memory size across all profiles: 1.5 MiB",
        "[V] [TRT] Allocated activation device memory of size 1572864",
    ],
)
def test_a_run_of_a_saved_engine_gives_its_activations(line):
    assert memory_in(LOADED, line).activations == 1.5 * MIB


def test_a_size_at_the_end_of_a_cut_log_is_not_taken():
    text = log_text(LOADED, "[V] [TRT] Allocated activation device memory of size 1572864", status=None)
    (fragment,) = read_log(text[:-3])
    assert fragment.environment.memory.activations is None


def test_a_builds_log_adds_the_weights_and_scratch_to_a_runs(tmp_path):
    write(tmp_path, "m.build.log", log_text(*engine(MIB, scratch=8), command="trtexec --saveEngine=m.engine"))
    write(tmp_path, "m.log", log_text(LOADED, context(1), summary_line(1)))
    assert open_run(tmp_path).environment.memory == MemoryFacts(weights=50, plan=7 * MIB, activations=MIB, scratch=8)
