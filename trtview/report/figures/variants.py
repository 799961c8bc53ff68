"""The layers of every variant of a tuning, each folded away until it is opened."""

from __future__ import annotations

from collections.abc import Sequence

from trtview.analysis.run_analysis import RunAnalysis
from trtview.model.studies import TuningStudy
from trtview.report.document import Block, Folded, Heading, Title
from trtview.report.figures.layers import brief_layer_table
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.studies.tuning import place_of_layers, runs_with_layers, variant_text, winner_of


def with_variants(tuned: TuningStudy, shown_page: Sequence[Block], options: TreeOptions) -> list[Block | Folded]:
    """Returns the variants' layers, and then the page of the run that the tuning hands back."""
    blocks: list[Block | Folded] = []
    if folds := _folds(tuned, options):
        blocks += [Heading("Layers of each variant"), *folds]
    for block in shown_page:
        if isinstance(block, Title) and winner_of(tuned):
            block = block._replace(text=f"The winner: {block.text}")
        blocks.append(block)
    return blocks


def _folds(tuned: TuningStudy, options: TreeOptions) -> list[Folded]:
    runs = runs_with_layers(tuned)
    folds = []
    for number, variant in enumerate(tuned.tuning.variants):
        run = runs.get(variant.name)
        if run is None:
            continue
        title = variant.name
        if variant is winner_of(tuned):
            title += " (the winner)"
        table = brief_layer_table(RunAnalysis(run), options)
        folds.append(Folded(place_of_layers(number), title, variant_text(variant, tuned.tuning), [table]))
    return folds
