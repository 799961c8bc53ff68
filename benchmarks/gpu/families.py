"""Records ten model families that the advice benchmark lacks, in FP32 and in FP16."""

from pathlib import Path

from benchmarks.gpu import advice_recordings

FAMILIES = (
    "detection",
    "segmentation",
    "speech",
    "transcription",
    "super-resolution",
    "language",
    "diffusion",
    "style-transfer",
    "windowed-attention",
    "grouped-convolutions",
)
VARIANTS = [f"{family}+{precision}" for family in FAMILIES for precision in ("fp32", "fp16")]
RECORDING = advice_recordings.FOLDER.parent / "families.trtview"


def record() -> None:
    advice_recordings.build(VARIANTS, script=Path(__file__).with_name("family_models.py"))
    advice_recordings.record(VARIANTS, traced=VARIANTS, path=RECORDING)
