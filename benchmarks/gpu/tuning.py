"""What `trtview tune` gains unaided, and how long it takes with empty caches. The results are kept in the work folder.

The models are those of the advice benchmark, with random weights.
"""

import json
import tempfile
import time
from collections.abc import Iterator

from benchmarks.gpu import advice_recordings
from benchmarks.results import Result
from tests.gpu import workshop
from tests.helpers import trtview

# The least gain that is wanted of each, where one is.
MODELS = {
    "resnet50": 0.15,
    "bert": None,
    "vit_small_patch16_224": 0.1,
    "resnet18": None,
    "unet": None,
    "shufflenet": None,
    "resnet50+batch1": None,
    "bert+fp32": None,
}


def measure() -> Iterator[Result]:
    advice_recordings.build(MODELS)
    for name, least in MODELS.items():
        command = [
            "tune",
            advice_recordings.model_path(name),
            "--json",
            "--force",
            "-o",
            workshop.WORK / "tuned" / name,
        ]
        with tempfile.TemporaryDirectory() as cache:
            started = time.perf_counter()
            done = trtview(*command, env={"XDG_CACHE_HOME": cache}, timeout=900)
            seconds = time.perf_counter() - started
        tuning = json.loads(done.stdout)["tuning"]
        confirmation = tuning["confirmation"]
        gain = 0.0
        if tuning["best"] and confirmation:
            gain = 1 - confirmation["after_ms"] / confirmation["before_ms"]
        note = f"{tuning['best'] or 'nothing won'}, {len(tuning['variants']) - 1} steps in {seconds:.0f} s"
        yield Result(f"{name}: the share of the time that is saved", gain, least, None, note)
