"""Chooses the reader for a text file by its content."""

from __future__ import annotations

import re
from typing import Any

from trtview.formats.exports import layer_info, profile, times
from trtview.formats.fragment import Fragment
from trtview.formats.logs import echoed_options
from trtview.formats.logs.layer_objects import read_layer_objects
from trtview.formats.text import loose_json
from trtview.model.errors import InputError

_EMBEDDED_JSON = re.compile(r'^[ \t]*(\[\s*\{\s*"(?:count|name|startEnqMs|startInMs)"|\{\s*"Layers")', re.MULTILINE)


_OWN_CSV = re.compile(r'"?name"?[,;\t]"?mean_ms"?[,;\t]"?median_ms"?[,;\t]')


class UnrelatedFileError(InputError):
    """Nothing in the file suggests TensorRT, as against a TensorRT file that is damaged."""


class OwnReportError(UnrelatedFileError):
    """The file is one of trtview's own reports."""


def read_text(text: str) -> list[Fragment]:
    if not text or text.isspace():
        raise InputError("it is empty")
    if _OWN_CSV.match(text):
        raise _own_report("CSV")
    if loose_json.starts_like_json(text):
        return _read_json_or_objects(text)
    from trtview.formats.logs.polygraphy_listing import read_polygraphy_listings
    from trtview.formats.logs.printed_profile import read_printed_profiles
    from trtview.formats.logs.trtexec_log import read_log

    fragments = read_log(text)
    if any(fragment.is_timed for fragment in fragments):
        return fragments
    is_described = any(fragment.described for fragment in fragments)
    if not is_described and (embedded := _EMBEDDED_JSON.search(text)):
        return _read_json(text[embedded.start(1) :])
    listed = [] if is_described else read_polygraphy_listings(text) or read_layer_objects(text)
    printed = read_printed_profiles(text)
    if known := {layer.name for fragment in (*fragments, *listed) for layer in fragment.described or ()}:
        printed = [fragment for fragment in printed if known.intersection(fragment.profiled_names or ())]
    if listed or printed:
        return [*listed, *printed, *(fragment for fragment in fragments if fragment.described or fragment.failure)]
    if not fragments:
        raise UnrelatedFileError("it is not a trtexec export, log or table, nor any other file that trtview reads")
    return fragments


def _own_report(kind: str) -> InputError:
    return OwnReportError(
        f"it is trtview's own {kind} report, which holds results and not measurements. To keep a run for viewing "
        "or comparing, make a recording: trtview record model.engine -o run.trtview"
    )


def _read_json_or_objects(text: str) -> list[Fragment]:
    is_one_layer_at_a_time = '"LayerType"' in text[:8192] and '"Layers"' not in text
    return (read_layer_objects(text) if is_one_layer_at_a_time else []) or _read_json(text)


def _read_json(text: str) -> list[Fragment]:
    parsed = loose_json.parse(text, times.pack_row if times.mentions_times(text) else None)
    documents = parsed.documents
    if len(documents) > 1 and all(map(_is_row, documents)):
        documents = [documents]  # one row to a line
    if parsed.is_cut_short and len(documents) > 1 and not _has_rows(documents[-1]):
        documents.pop()
    elif parsed.is_cut_short and not _has_rows(documents[-1]):
        raise InputError("it is cut short before its first whole row")
    fragments = [_read_document(document) for document in documents]
    if parsed.is_cut_short:
        fragments[-1].cut_short("it is cut short, so only its whole rows are shown")
    if parsed.rest.strip("` \n"):
        if re.search(r'"(timeMs|computeMs|LayerType)"', parsed.rest):
            raise InputError(f"its JSON is interrupted by other text: {parsed.rest[:60]!r}")
        fragments[-1].warn(f"text after its JSON was ignored: {parsed.rest[:60]!r}")
    return fragments


def _is_row(value: Any) -> bool:
    return profile.is_profile_row(value) or times.is_times_row(value)


def _has_rows(document: Any) -> bool:
    rows = document["Layers"] if isinstance(document, dict) else document
    return any(not (isinstance(row, dict) and row.keys() == {"count"}) for row in rows[:2])


def _read_document(document: Any) -> Fragment:
    if layer_info.is_layer_info(document):
        if not document["Layers"]:
            raise InputError("its layer information lists no layers. Build with --profilingVerbosity=detailed")
        return layer_info.read_layer_info(document)
    if echoed_options.is_sidecar(document):
        return echoed_options.read_sidecar(document)
    if isinstance(document, dict) and "schema" in document and {"runs", "groups"} & set(document):
        raise _own_report("JSON")
    if isinstance(document, list):
        if not _has_rows(document):
            raise InputError("its list has no rows. trtexec writes them only when it runs inference")
        if profile.is_profile_row(document[0]):
            return profile.read_profile(document)
        if times.is_times_row(document[0]):
            return times.read_times(document)
        if profile.is_torch_trace_row(document[0]):
            return profile.read_torch_trace(document)
    keys = document[0] if isinstance(document, list) else document
    found = f" (its keys: {', '.join(list(keys)[:6])[:120]})" if isinstance(keys, dict) and keys else ""
    raise UnrelatedFileError(f"it is JSON, but not a TensorRT profile, times or layer information file{found}")
