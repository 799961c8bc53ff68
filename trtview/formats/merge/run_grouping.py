"""Decides which fragments belong to one run: by layer names, then a log's command line, then file stems."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, product

import numpy as np

from trtview.formats.fragment import Fragment, FragmentKind
from trtview.model.notice import Notice

_ROLE_WORDS = re.compile(
    r"(?:export|dump)?(?:profile|times|timing|layerinfo)|layers?|info|graph|information|metadata|build|run|raw|"
    r"json|log|txt|out|gz|trace|engine|execution|exectuion|trtexec"
)
_EXPORT_FLAGS = {
    FragmentKind.PROFILE: "exportProfile",
    FragmentKind.TIMES: "exportTimes",
    FragmentKind.LAYER_INFO: "exportLayerInfo",
}
_SAME_FIGURES, _SAME_NAMES, _IN_COMMAND, _SAME_STEM, _SAME_POSITION, _SAME_FOLDER = 32, 16, 8, 4, 2, 1
_MOST_PAIRS_PER_PART = 8


class _Clues:
    def __init__(self, fragment: Fragment) -> None:
        self.fragment = fragment
        self.folder, self.file = os.path.split(os.path.abspath(fragment.path))
        words = re.split(r"[._\- ]+", self.file.lower().removesuffix(".gz").removesuffix(".json"))
        self.stem = [word for word in words if not _ROLE_WORDS.fullmatch(word)]
        # A run has one fragment of each role.
        self.role = (
            f"{fragment.kind.value}, {'timed' if fragment.is_timed else 'layers' if fragment.layer_info else 'untimed'}"
        )

    @cached_property
    def names(self) -> set[str] | None:
        fragment = self.fragment
        if fragment.profiled_names is not None:
            return set(fragment.profiled_names)
        return {layer.name for layer in fragment.described} if fragment.described else None

    @cached_property
    def plain_names(self) -> set[str]:
        """Without Myelin's, which are one name where a region is closed and many where it is open."""
        return {name for name in self.names or () if "_myl" not in name and not name.startswith("{ForeignNode[")}

    @cached_property
    def has_open_regions(self) -> bool:
        return any("_myl" in name for name in self.names or ())

    @property
    def may_omit_layers(self) -> bool:
        return self.fragment.is_cut_short or (
            self.fragment.kind is FragmentKind.LOG and self.fragment.profiled_names is not None
        )

    @property
    def may_list_extra_layers(self) -> bool:
        is_listing = self.fragment.profiled_names is None
        return is_listing and (not self.fragment.layer_info or any(" [profile " in name for name in self.names or ()))

    def flag_file(self, flag: str) -> str | None:
        return re.split(r"[/\\]", self.fragment.flags[flag])[-1] if self.fragment.flags.get(flag) else None


def _names_agree(a: _Clues, b: _Clues) -> bool | None:
    """None where the names say nothing either way."""
    if a.names is None or b.names is None:
        return None
    ours, theirs = a.names, b.names
    if a.has_open_regions != b.has_open_regions:
        closed = b if a.has_open_regions else a
        if closed.names == closed.plain_names and not closed.may_omit_layers:
            return False
        ours, theirs = a.plain_names, b.plain_names
        if not ours and not theirs:
            return None
    if ours - theirs and not (b.may_omit_layers or a.may_list_extra_layers):
        return False
    if theirs - ours and not (a.may_omit_layers or b.may_list_extra_layers):
        return False
    return bool(ours & theirs)


def _figures_agree(a: Fragment, b: Fragment) -> bool | None:
    """Whether two fragments that overlap hold the same measurements."""
    if a.profiled_names is not None and b.profiled_names is not None:
        if a.times.inferences and b.times.inferences and a.times.inferences != b.times.inferences:
            return False
        if a.is_cut_short or b.is_cut_short or a.times.total_ms is None or b.times.total_ms is None:
            return None
        slack_ms = 0.006 * len(a.profiled_names)
        return bool(np.isclose(np.nansum(a.times.total_ms), np.nansum(b.times.total_ms), rtol=1e-3, atol=slack_ms))
    for summarised, sampled in ((a, b), (b, a)):
        stats = summarised.summary.get("compute_ms")
        if stats and stats.min and stats.max and sampled.samples is not None and not sampled.is_cut_short:
            compute_ms = sampled.samples["compute_ms"]
            return all(np.isclose(compute_ms, extreme, rtol=2e-5, atol=0).any() for extreme in (stats.min, stats.max))
    if a.summary.get("compute_ms") and b.summary.get("compute_ms"):
        return a.summary["compute_ms"].median == b.summary["compute_ms"].median
    return None


def _is_in_command(log: _Clues, other: _Clues) -> bool:
    exported = log.flag_file(_EXPORT_FLAGS.get(other.fragment.kind, ""))
    saved = log.flag_file("saveEngine")
    return exported == other.file.removesuffix(".gz") or (saved is not None and saved == other.flag_file("loadEngine"))


def _relate(a: _Clues, b: _Clues) -> tuple[int, str | None]:
    """How strongly two fragments belong together, and why they cannot, if so."""
    if a.role == b.role:
        return 0, "they are two runs"
    score = _SAME_FOLDER * (a.folder == b.folder) + _SAME_STEM * (a.stem == b.stem and a.folder == b.folder)
    score += _IN_COMMAND * (_is_in_command(a, b) or _is_in_command(b, a))
    if a.fragment.fragments_in_file == b.fragment.fragments_in_file > 1:
        score += _SAME_POSITION * (a.fragment.position == b.fragment.position and score >= _SAME_STEM)
    names, figures = _names_agree(a, b), _figures_agree(a.fragment, b.fragment)
    if names is False:
        return score, "their layer names differ"
    if figures is False:
        return score, "their timings differ"
    ours, theirs = a.fragment.environment, b.fragment.environment
    if a.fragment.is_timed and b.fragment.is_timed and ours.gpu and theirs.gpu and ours.gpu != theirs.gpu:
        return score, "their GPUs differ"
    if ours.tensorrt and theirs.tensorrt and ours.tensorrt.split(".")[:2] != theirs.tensorrt.split(".")[:2]:
        return score, "their TensorRT versions differ"
    return score + _SAME_NAMES * bool(names) + _SAME_FIGURES * bool(figures), None


def _pairs_to_try(clues: list[_Clues]) -> Iterator[tuple[int, int]]:
    """Fragments of different roles. Between two files of many runs each, only those in one place or with one count."""
    batches: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, each in enumerate(clues):
        batches[each.role, each.fragment.path].append(index)
    for ((role, _), ours), ((other_role, _), theirs) in combinations(batches.items(), 2):
        if role == other_role:
            continue
        pairs = set(product(ours, theirs) if min(len(ours), len(theirs)) <= _MOST_PAIRS_PER_PART else zip(ours, theirs))
        by_count = {clues[index].fragment.times.inferences: index for index in theirs}
        by_count.pop(None, None)
        counts = ((index, clues[index].fragment.times.inferences) for index in ours)
        pairs.update((index, by_count[count]) for index, count in counts if count in by_count)
        yield from ((min(pair), max(pair)) for pair in pairs)


def group_fragments(fragments: list[Fragment]) -> list[list[Fragment]]:
    """Each group is one run. Reasons for keeping fragments apart, or for a guess, go into their warnings."""
    clues = [_Clues(fragment) for fragment in fragments]
    relations = {pair: _relate(clues[pair[0]], clues[pair[1]]) for pair in sorted(_pairs_to_try(clues))}
    group_of = {index: [index] for index in range(len(fragments))}

    def conflict(ours: list[int], theirs: list[int]) -> str | None:
        reasons = (
            (relations.get((min(a, b), max(a, b))) or _relate(clues[a], clues[b]))[1] for a in ours for b in theirs
        )
        return next(filter(None, reasons), None)

    def join(a: int, b: int) -> None:
        merged = sorted(group_of[a] + group_of[b])
        group_of.update(dict.fromkeys(merged, merged))

    def can_join(a: int, b: int) -> bool:
        return group_of[a] is not group_of[b] and not conflict(group_of[a], group_of[b])

    by_score = defaultdict(list)
    for pair, (score, reason) in relations.items():
        if score >= _SAME_STEM and not reason:
            by_score[score].append(pair)
    undecided: set[int] = set()
    for score in sorted(by_score, reverse=True):
        candidates = defaultdict(list)
        for a, b in by_score[score]:
            candidates[a].append(b)
            candidates[b].append(a)

        def has_rival(fragment: int, chosen: int, candidates: dict[int, list[int]] = candidates) -> bool:
            others = (other for other in candidates[fragment] if group_of[other] is not group_of[chosen])
            return any(can_join(fragment, other) and conflict(group_of[chosen], group_of[other]) for other in others)

        for a, b in by_score[score]:
            if can_join(a, b):
                torn = [fragment for fragment, chosen in ((a, b), (b, a)) if has_rival(fragment, chosen)]
                undecided.update(torn)
                if not torn:
                    join(a, b)

    groups = list({id(group): group for group in group_of.values()}.values())
    is_a_guess = any(fragments[group[0]].is_a_guess for group in groups if len(group) == 1)
    if len(groups) > 1 and not is_a_guess and not any(conflict(*pair) for pair in combinations(groups, 2)):
        files = ", ".join(clues[group[0]].file for group in groups)
        fragments[0].warn(f"nothing in them shows that {files} are of one engine, but they are shown as one run")
        return [fragments]
    for index in undecided:
        if len(group_of[index]) == 1:
            fragments[index].warn("it fits several runs equally well. Open it with the files of just one")
    _warn_of_contradictions(clues, relations, group_of)
    return [[fragments[index] for index in group] for group in groups]


def _warn_of_contradictions(
    clues: list[_Clues], relations: dict[tuple[int, int], tuple[int, str | None]], group_of: dict[int, list[int]]
) -> None:
    """Only where a fragment would have filled a gap in the other's run, so that two whole runs draw no warning."""
    warned = set()
    for (a, b), (_, reason) in relations.items():
        for ours, theirs in ((a, b), (b, a)):
            is_wanted = all(clues[member].role != clues[theirs].role for member in group_of[ours])
            pair = frozenset((id(group_of[a]), id(group_of[b])))
            if reason and is_wanted and pair not in warned and clues[a].fragment.path != clues[b].fragment.path:
                warned.add(pair)
                notice = Notice(f"it is kept apart from {clues[theirs].file}, as {reason}")
                if notice not in clues[ours].fragment.notices:
                    clues[ours].fragment.notices.append(notice)
