"""Which run this is, and how it was measured."""

from __future__ import annotations

import dataclasses

from trtview.analysis.run_analysis import RunAnalysis
from trtview.report.document import Block, Json, Paragraph, Section, Title
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.phrases import method_text, platform_text, shapes_text


def blocks(analysis: RunAnalysis, _options: TreeOptions) -> list[Block]:
    run = analysis.run
    shown: list[Block] = [Title(run.name, platform_text(run))]
    parts = (shapes_text(run.environment.shapes), method_text(run))
    if any(parts):
        shown.append(Paragraph("; ".join(filter(None, parts))))
    return shown


def data(analysis: RunAnalysis) -> Json:
    run = analysis.run
    environment = run.environment
    return {
        "name": run.name,
        "labels": run.labels,
        "commit": run.commit,
        "paths": run.paths,
        "environment": {
            "gpu": environment.gpu,
            "tensorrt": environment.tensorrt,
            "shapes": environment.shapes,
            "method": environment.method or None,
            "memory_bytes": environment.memory_bytes,
            "details": environment.details,
            "device": dataclasses.asdict(environment.device),
        },
    }


SECTION = Section(0, blocks, data)
