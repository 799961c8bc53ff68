"""The --fail-above option, and the gate on a budget for the commands that show one run."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from trtview.cli import console
from trtview.cli.option_values import milliseconds, percent
from trtview.cli.parser import Parser
from trtview.model.errors import UsageError
from trtview.model.profile import Profile
from trtview.opening.picking import pick_run

if TYPE_CHECKING:
    from trtview.analysis.compare.gate import GateResult


class LimitOrBudget(argparse.Action):
    """Reads `5%` into `fail_above`, and a time such as `2.5ms` into `budget_ms`. Both can be given."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        chosen: argparse.Namespace,
        text: str | Sequence[Any] | None,
        flag: str | None = None,
    ) -> None:
        text = str(text)
        try:
            if text.endswith("s"):
                chosen.budget_ms = milliseconds(text)
            else:
                chosen.fail_above = percent(text)
        except argparse.ArgumentTypeError as error:
            raise argparse.ArgumentError(self, str(error)) from error


def add_budget_options(parser: Parser) -> None:
    add = parser.add_argument_group("a gate in CI").add_argument
    add(
        "--fail-above",
        dest="budget_ms",
        type=_budget,
        metavar="2.5ms",
        help="exit 1 where the time is over this budget, and 2 where that cannot be judged",
    )
    add("--metric", metavar="NAME", help="which time: p99, wall, wall_p99, layers and so on (median compute)")
    parser.after_parsing.append(_check_metric)


def _budget(text: str) -> float:
    if not text.endswith("s"):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time with its unit, such as 2.5ms. For a limit in percent, use `trtview diff`"
        )
    return milliseconds(text)


def _check_metric(chosen: argparse.Namespace) -> None:
    if not chosen.metric:
        return
    if chosen.budget_ms is None:
        raise UsageError("--metric chooses the time that --fail-above judges. Give a budget too.")
    from trtview.analysis.compare.verdict import parse_metric

    parse_metric(chosen.metric)  # refuses an unknown one before anything is measured


def has_budget(chosen: argparse.Namespace) -> bool:
    return getattr(chosen, "budget_ms", None) is not None  # not every command has the option


def judge_budget(profile: Profile, chosen: argparse.Namespace) -> GateResult | None:
    """Returns the gate's answer on a profile's one engine, or None where no budget was given."""
    if not has_budget(chosen):
        return None
    from trtview.analysis.compare.budget import check_budget  # slow to load

    if not profile.plain_runs:
        raise UsageError("--fail-above takes a run, and this is a search, a tuning or a check.")
    engines = [run for run in profile.plain_runs if not run.is_outside_tensorrt] or profile.plain_runs
    run = pick_run(engines, None, "--fail-above judges one, so pick it with --run")
    return check_budget([run], chosen.budget_ms, chosen.metric)


def announce(gate: GateResult | None) -> int:
    """Says the gate's answer, if there is a gate, and returns the exit status."""
    if gate is None:
        return 0
    console.say(gate.message)
    return gate.exit_status
