"""The palette's search among the layers."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np
from textual.command import Hit, Hits, Provider
from textual.content import Content

from trtview.report.layer_tree.chosen_rows import chosen_rows
from trtview.report.layer_tree.short_names import fitted_apart, layer_title
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.wording.quantities import duration_text

if TYPE_CHECKING:
    from trtview.tui.screens.run import RunScreen

_MOST_HITS = 40
_BELOW_A_GOOD_ACTION = 0.9


class LayerSearch(Provider):
    async def startup(self) -> None:
        self._analysis = cast("RunScreen", self.screen).scene.analysis
        self._texts = chosen_rows(self._analysis, TreeOptions())[0].text_index()

    async def search(self, query: str) -> Hits:
        """Every word must be in or under the layer, as a fuzzy match finds anything in a long name."""
        analysis, words = self._analysis, query.lower().split()
        layer_ms = analysis.run.layer_ms(analysis.basis)
        rows = [row for row, text in enumerate(self._texts) if all(word in text for word in words)]
        rows = sorted(rows, key=lambda row: 0 if layer_ms is None else -np.nan_to_num(layer_ms[row]))[:_MOST_HITS]
        names = fitted_apart(
            [layer_title(analysis.contents, row) for row in rows], [self.app.size.width - 24] * len(rows)
        )
        for place, (row, name) in enumerate(zip(rows, names)):
            took = "" if layer_ms is None else duration_text(float(layer_ms[row]))
            shown = Content.assemble(("Layer: ", "dim"), name, (f"  {took}", "dim"))
            go_there = partial(self.screen.run_action, f"show_cell({row})")
            yield Hit(_BELOW_A_GOOD_ACTION - place / 1000, shown, go_there, name)
