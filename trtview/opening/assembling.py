"""Makes runs of the fragments of all the opened files, and says why any are left out."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from trtview.formats.fragment import Fragment, FragmentKind
from trtview.formats.merge.merging import merge
from trtview.formats.merge.run_grouping import group_fragments
from trtview.model.notice import Notice, NoticeKind
from trtview.model.run import Run


class Assembled(NamedTuple):
    """The runs, and a notice for each file that is part of none."""

    runs: list[Run]
    problems: list[Notice]


def assemble_runs(fragments: list[Fragment], named_paths: Collection[str]) -> Assembled:
    """Groups and merges the fragments. `named_paths` are those of files that the user named, and no folder gave."""
    groups = group_fragments([fragment for fragment in fragments if fragment.has_data or not fragment.failure])
    timed_groups = [group for group in groups if _is_timed(group)]
    has_certain_run = any(not _is_stray_guess(group, named_paths) for group in timed_groups)
    runs = []
    problems = _failures_without_data(fragments)
    for group in groups:
        path = group[0].path
        if has_certain_run and _is_stray_guess(group, named_paths):
            problems.append(Notice(f"{path} lists times that may be layers', and was left out."))
        elif _is_timed(group) or _has_layer_info_file(group):
            runs.append(merge(group))
        elif timed_groups:
            problems.append(Notice(f"{path} fits none of the timed runs, and was left out."))
            problems += [_named_failure(fragment.path, fragment.failure) for fragment in group if fragment.failure]
        elif any(fragment.has_data or fragment.environment.memory.activations for fragment in group):
            runs.append(merge(group))
        else:
            problems.append(_empty_file_notice(path))
    return Assembled(runs, problems)


def _is_timed(group: list[Fragment]) -> bool:
    """Tells whether a group has times of its own. A sidecar only repeats those of a run."""
    return any(fragment.is_timed and fragment.kind is not FragmentKind.SIDECAR for fragment in group)


def _has_layer_info_file(group: list[Fragment]) -> bool:
    return any(fragment.kind is FragmentKind.LAYER_INFO for fragment in group)


def _is_stray_guess(group: list[Fragment], named_paths: Collection[str]) -> bool:
    return all(fragment.is_a_guess and fragment.path not in named_paths for fragment in group)


def _failures_without_data(fragments: list[Fragment]) -> list[Notice]:
    """Returns a notice for each run of trtexec that failed before it gave anything.

    The results beside it may be an earlier run's. Its notice therefore stays grave, unless a later run in its file
    went well.
    """
    last_timed_position = {fragment.path: fragment.position for fragment in fragments if fragment.is_timed}
    notices = []
    for fragment in fragments:
        if fragment.has_data or not fragment.failure:
            continue
        notice = _named_failure(fragment.path, fragment.failure)
        was_retried = last_timed_position.get(fragment.path, -1) > fragment.position
        if was_retried:
            notice = Notice(notice.text, NoticeKind.GENERAL)
        notices.append(notice)
    return notices


def _named_failure(path: str, failure: Notice) -> Notice:
    return Notice(f"{path}: {failure.text}.", failure.kind)


def _empty_file_notice(path: str) -> Notice:
    return Notice(
        f"{path}: it holds no timings and no layers. Run trtexec with --dumpProfile or "
        "--exportProfile=profile.json, or open it together with the files of a run."
    )
