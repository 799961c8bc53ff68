"""Which ONNX model an engine or a run came from."""

from __future__ import annotations

import dataclasses
import os
import re

from trtview.model.notice import Notice
from trtview.model.run import Graph, Run

_MOST_NODES_TRIED = 500


def attach_best_graph(run: Run, graphs: dict[str, Graph]) -> list[str]:
    """`graphs` are by path. Returns the paths of all that fit."""
    text = "\n".join(f"{layer.name} {layer.info.get('Metadata', '')}" for layer in run.layers)
    fitting = {path: graph for path, graph in graphs.items() if _fits(graph, run, text)}
    scores = {
        path: (_agreement(graph, text) if len(fitting) > 1 else 0, _is_namesake(path, run))
        for path, graph in fitting.items()
    }
    best = [path for path, score in scores.items() if score == max(scores.values())]
    if any(fitting[path].nodes != fitting[best[0]].nodes for path in best):
        run.notices.append(Notice(f"{' and '.join(best)} fit these layers equally well, and were left out. Name one."))
    elif best:
        run.origins = dataclasses.replace(run.origins, graph=fitting[best[0]])
        run.paths.append(best[0])
    return list(fitting)


def _fits(graph: Graph, run: Run, text: str) -> bool:
    step = max(len(graph.nodes) // _MOST_NODES_TRIED, 1)
    if any(node.name in text for node in [*graph.nodes[-20:], *graph.nodes[::step]]):
        return True
    # A names-only Myelin build can keep no node's name at all.
    return "_myl" in text and set(graph.outputs) <= {tensor["name"] for tensor in run.tensors}


def _agreement(graph: Graph, text: str) -> int:
    """How many of the names in the layers are the graph's nodes."""
    words = words_in(text)
    return sum(node.name in words for node in graph.nodes)


def words_in(layer_names: str) -> set[str]:
    return set(re.split(r"[\s\[\](){},\x1e\x1f]+|\.\.\.|_myl\d+_\d+", layer_names))


def _is_named_after(file: str, model: str) -> bool:
    stem = model.removesuffix(".onnx")
    return file.startswith(stem) and not file[len(stem) :][:1].isalnum()


def _is_namesake(model: str, run: Run) -> bool:
    return any(_is_named_after(os.path.basename(path), os.path.basename(model)) for path in run.paths)


def model_beside(engine: str) -> str | None:
    """The ONNX file that an engine is named after."""
    folder, name = os.path.split(engine)
    try:
        models = [entry for entry in os.listdir(folder or ".") if entry.endswith(".onnx")]
    except OSError:
        return None
    stems = [entry for entry in models if _is_named_after(name, entry)]
    return os.path.join(folder, max(stems, key=len)) if stems else None
