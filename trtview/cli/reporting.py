"""Prints the report of results, or of an engine that is measured first."""

from __future__ import annotations

import argparse
import contextlib
import os
from typing import TYPE_CHECKING

from trtview.cli import console, exports, gating, inputs, options
from trtview.cli.outputs import chosen_format, write_document
from trtview.cli.piped_input import LiveStream, await_live_stream
from trtview.model.errors import UsageError
from trtview.model.profile import Profile
from trtview.opening.paths import Opened
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.report.run_report import RunReport

if TYPE_CHECKING:
    from trtview.collect.feed import Feed


def print_report(paths: list[str], chosen: argparse.Namespace) -> int:
    """Opens the paths, and writes their report and exports. A run that fails midway is reported and then raised."""
    tree_options = options.tree_options(chosen)
    if stream := await_live_stream(paths):
        return print_stream_report(stream, chosen)
    opened = inputs.open_inputs(paths, chosen, *_outputs(chosen))
    if opened.runs:
        return _write_results(opened.profile, tree_options, chosen)
    return _report_feed(_measure(opened, chosen), tree_options, chosen)


def print_stream_report(stream: LiveStream, chosen: argparse.Namespace) -> int:
    """Follows a stream to its end, and writes its report and exports."""
    from trtview.cli import feeds

    tree_options = options.tree_options(chosen)
    inputs.prepare_for_stream(chosen, *_outputs(chosen))
    recorder = feeds.recorder_for(stream.run_name, chosen)
    feed = feeds.follow_headless(lambda: stream.feed(recorder), "The stream was interrupted before its end.")
    status = _report_feed(feed, tree_options, chosen)
    feeds.raise_any_failure(feed)
    return status


def _outputs(chosen: argparse.Namespace) -> list[str | None]:
    if _wants_export_folder(chosen):
        # All three, as one that this run lacks would otherwise stay beside the new ones.
        return list(exports.paths_in(chosen.output).values())
    return [chosen.output]


def _report_feed(feed: Feed, tree_options: TreeOptions, chosen: argparse.Namespace) -> int:
    if feed.failure:
        with contextlib.suppress(UsageError):  # it is the failure, and no mistake, that left an option without its data
            _write_results(feed.profile, tree_options, chosen)
        raise feed.failure
    return _write_results(feed.profile, tree_options, chosen)


def write_plain_report(profile: Profile, chosen: argparse.Namespace) -> None:
    """Writes the report of a command that has no options for the layer tree."""
    write_document(RunReport(profile, TreeOptions()), chosen)


def _wants_export_folder(chosen: argparse.Namespace) -> bool:
    return chosen_format(chosen).name == "trtexec" and os.path.isdir(chosen.output or "")


def _measure(opened: Opened, chosen: argparse.Namespace) -> Feed:
    # These import the worker's package, which a report of files does not need.
    from trtview.cli import feeds
    from trtview.cli.engine_jobs import make_job

    job = make_job(opened, chosen)
    return feeds.measure(job, feeds.recorder_for(job.name, chosen))


def _write_results(profile: Profile, tree_options: TreeOptions, chosen: argparse.Namespace) -> int:
    """Returns the exit status, which is the gate's where there is one."""
    gate = gating.judge_budget(profile, chosen)
    report_format = chosen_format(chosen)
    if _wants_export_folder(chosen):
        exports.write_folder(profile.runs, chosen.output, chosen.force)
    else:
        if not profile.plain_runs and tree_options != TreeOptions() and report_format.name != "html":
            console.warn("the options for the layer tree have no effect on a search's or a tuning's table.")
        write_document(RunReport(profile, tree_options, gate), chosen)
    if not report_format.holds_warnings:
        for run in profile.runs:
            for warning in run.warnings:
                console.warn(warning)
    exports.write_exports(profile.runs, chosen)
    return gating.announce(gate)
