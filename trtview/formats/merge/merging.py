"""Puts the fragments of one run together."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from trtview.formats.exports.layer_info import io_tensors
from trtview.formats.fragment import Fragment, FragmentKind, SampledTimes
from trtview.model.build import BuildFacts
from trtview.model.dla import dla_wait_rows
from trtview.model.environment import Environment
from trtview.model.graph import Origins
from trtview.model.layer import describe_rows
from trtview.model.memory import MemoryFacts
from trtview.model.notice import Notice, NoticeKind
from trtview.model.run import Run
from trtview.model.samples import State

T = TypeVar("T")

_TRTEXEC_WARM_UP_MS = 200.0
_SHORTEST_SPAN_S = 1e-9
_LONGEST_NAME_SHOWN = 120
_KIND_ORDER = list(FragmentKind)
# The ".profile.json.gz" of "resnet.profile.json.gz".
_ROLE_SUFFIXES = re.compile(r"(?:\.(?:profile|layers|times|timing|graph|metadata|json|log|txt|trace|gz))+$")
_STEMS_THAT_NAME_NO_RUN = ("profile", "times", "layers", "layer_info")


def merge(fragments: list[Fragment]) -> Run:
    """Returns the run that the fragments describe. Each fact comes from the best fragment that has it."""
    fragments = sorted(fragments, key=_precedence)
    timed = [fragment for fragment in fragments if fragment.is_timed]
    run = Run(
        name=_run_name((timed or fragments)[0]),
        paths=list(dict.fromkeys(fragment.path for fragment in fragments)),
        environment=_environment(fragments),
        origins=_origins(fragments),
    )
    _add_layers(run, fragments)
    _add_end_to_end_times(run, fragments)
    run.was_timed_under_profiler = _was_timed_under_profiler(run, fragments)
    for fragment in fragments:
        run.log += fragment.log
        run.notices += _notices_of(fragment)
    return run


def _precedence(fragment: Fragment) -> tuple[int, bool, bool]:
    """Sorts the best first. Exports have more digits than a log, and a run's own log knows more than the build's."""
    return _KIND_ORDER.index(fragment.kind), not fragment.is_timed, not fragment.layer_info


def _first(values: Iterable[T | None]) -> T | None:
    """Returns the first value that is known."""
    return next((value for value in values if value is not None), None)


def _run_name(fragment: Fragment) -> str:
    folder, file = os.path.split(os.path.abspath(fragment.path))
    name = _ROLE_SUFFIXES.sub("", file) or file
    if name in _STEMS_THAT_NAME_NO_RUN:
        name = f"{os.path.basename(folder)}/{name}"
    if fragment.fragments_in_file > 1:
        name += f" #{fragment.position + 1}"
    return name


def _notices_of(fragment: Fragment) -> list[Notice]:
    """Returns a fragment's failure and warnings as sentences that name its file."""
    notices = fragment.notices
    if fragment.failure:
        notices = [fragment.failure, *notices]
    file = os.path.basename(fragment.path)
    return [Notice(f"{file}: {notice.text.rstrip('.')}.", notice.kind) for notice in notices]


def _memory_facts(stated: list[MemoryFacts]) -> MemoryFacts:
    return MemoryFacts(
        weights=_first(facts.weights for facts in stated),
        plan=_first(facts.plan for facts in stated),
        activations=_first(facts.activations for facts in stated),
        scratch=_first(facts.scratch for facts in stated),
        persistent=_first(facts.persistent for facts in stated),
    )


def _environment(fragments: list[Fragment]) -> Environment:
    stated = [fragment.environment for fragment in fragments]
    merged = Environment(
        gpu=_first(environment.gpu for environment in stated),
        tensorrt=_first(environment.tensorrt for environment in stated),
        shapes=_first(environment.shapes for environment in stated),
        uses_dla=_first(environment.uses_dla for environment in stated),
        memory=_memory_facts([environment.memory for environment in stated]),
        build=_build_facts([environment.build for environment in stated]),
    )
    for fragment in reversed(fragments):
        merged.details.update(fragment.environment.details)
        merged.device = fragment.environment.device.completed_by(merged.device)
        if fragment.is_timed:  # a build echoes inference options that it never used
            merged.method.update(fragment.environment.method)
    return merged


def _build_facts(stated: list[BuildFacts]) -> BuildFacts:
    """Takes the precisions from the build's own log where there is one, as flags do nothing for a loaded engine."""
    asking = [facts for facts in stated if facts.precisions]
    best = min(asking, key=lambda facts: facts.is_prebuilt, default=BuildFacts())
    return BuildFacts(best.precisions, best.is_prebuilt, _first(facts.placement for facts in stated))


def _origins(fragments: list[Fragment]) -> Origins:
    for fragment in fragments:
        if fragment.origins != Origins():
            return fragment.origins
    return Origins()


def _add_layers(run: Run, fragments: list[Fragment]) -> None:
    described = _first(fragment.described for fragment in fragments) or []
    run.layer_info = _first(fragment.layer_info for fragment in fragments)
    run.tensors = io_tensors(run.layer_info)
    if not run.origins.built_layers and any(layer.is_opaque_region for layer in described):
        run.origins.built_layers = [layer.name for layer in described]

    profile = _first(fragment for fragment in fragments if fragment.is_profiled)
    if profile is None:
        run.layers = described
        return
    run.layers = describe_rows(profile.profiled_names or [], described)
    run.times = profile.times
    _warn_of_misleading_layer_times(run, profile)


def _warn_of_misleading_layer_times(run: Run, profile: Fragment) -> None:
    mean_ms = run.times.mean_ms
    if mean_ms is not None and np.isnan(mean_ms).any():
        name = _shown_name(run, row=int(np.argmax(np.isnan(mean_ms))))
        profile.warn(f"the time of {name} is nan, which is not 0", NoticeKind.NOT_A_NUMBER)
    if wait_rows := dla_wait_rows(run):
        name = _shown_name(run, row=wait_rows[0])
        profile.warn(
            "on a DLA the region's own row times only its submission. The wait for its result lands in a row "
            f"after it, here {name}, so that is the DLA's time and not a slow copy"
        )
    if mean_ms is None:
        profile.warn(
            "its times are sums over an unknown number of runs, so only shares are known. "
            'Torch-TensorRT gives averages with profile_format="trex"'
        )


def _shown_name(run: Run, row: int) -> str:
    return run.layers[row].name[:_LONGEST_NAME_SHOWN]


def _add_end_to_end_times(run: Run, fragments: list[Fragment]) -> None:
    run.iterations = _first(fragment.iterations for fragment in fragments)
    run.throughput_qps = _first(fragment.throughput_qps for fragment in fragments)
    run.summary = _first(fragment.summary for fragment in fragments if fragment.summary) or {}
    run.averages_ms = _first(fragment.averages_ms for fragment in fragments if fragment.averages_ms) or {}
    warm_up_ms = _first(fragment.warm_up_ms for fragment in fragments if fragment.is_timed)
    for fragment in fragments:
        if fragment.sampled:
            _add_samples(run, fragment, fragment.sampled, warm_up_ms)
            return


def _add_samples(run: Run, fragment: Fragment, sampled: SampledTimes, warm_up_ms: float | None) -> None:
    """Adds the rows of a times file, whose figures then replace those of a log."""
    if warm_up_ms is None:
        warm_up_ms = _assumed_warm_up_ms(fragment, sampled)
    first_timed = _mark_warm_up(sampled, warm_up_ms)
    run.samples = sampled.samples
    if fragment.is_cut_short and run.summary:
        return  # the log's summary covers the rows that are lost

    # A stamp has six digits, so enqueue times from them are coarser than those in trtexec's own summary.
    enqueue = run.summary.get("enqueue_ms")
    run.summary = {}
    if enqueue and enqueue.median is not None:
        run.summary["enqueue_ms"] = enqueue

    run.iterations = len(run.samples) - first_timed
    if run.iterations and run.throughput_qps is None:
        span_s = float(sampled.ends_ms[-1] / 1000 - run.samples["at_s"][first_timed])
        if span_s > _SHORTEST_SPAN_S:
            run.throughput_qps = run.environment.implicit_batch * run.iterations / span_s


def _assumed_warm_up_ms(fragment: Fragment, sampled: SampledTimes) -> float:
    """Returns the warm-up of a times file that has no log, and warns where that is in doubt."""
    starts_ms = sampled.compute_starts_ms
    if not starts_ms[0] < _TRTEXEC_WARM_UP_MS <= starts_ms[-1]:
        return 0
    if sampled.always_holds_warm_up:
        fragment.warn("its first 200 ms are taken as warm-up, trtexec's default. Its log would confirm that")
        return _TRTEXEC_WARM_UP_MS
    fragment.warn(
        "all its rows count, though it starts within trtexec's default warm-up, which 8.4 wrote out too. "
        "Open it with its log to tell"
    )
    return 0


def _mark_warm_up(sampled: SampledTimes, warm_up_ms: float) -> int:
    """Marks the leading rows that started within the warm-up, and returns how many they are."""
    is_early = sampled.compute_starts_ms < warm_up_ms
    count = len(is_early) if is_early.all() else int(np.argmin(is_early))
    if count:
        sampled.samples["state"][:count] = State.WARM_UP
        sampled.samples["state"][0] = State.FIRST
    return count


def _was_timed_under_profiler(run: Run, fragments: list[Fragment]) -> bool | None:
    """Tells whether the end-to-end times hold the profiler's cost, or None where nothing says.

    trtexec before 8.4 profiles the timed run unless told otherwise, and a profiled enqueue waits for the GPU.
    """
    if run.times.inferences and run.times.inferences == len(run.samples):
        return True
    summarised = _first(fragment for fragment in fragments if fragment.summary)
    log = summarised or _first(fragment for fragment in fragments if fragment.flags)
    if log is None:
        return None
    if log.profiles_separately or log.has_profiler is False:
        return False
    was_profiled = log.has_profiler or run.times.inferences
    if was_profiled and log.profiles_separately is False:
        return True
    return None
