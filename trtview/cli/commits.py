"""Finds the git commit at which a run is measured."""

from __future__ import annotations

import argparse
import os
import subprocess

# GitHub, GitLab, Jenkins, Buildkite, CircleCI, Azure, Bitbucket, TeamCity, Travis, Drone and CodeBuild.
CI_VARIABLES = (
    "GITHUB_SHA",
    "CI_COMMIT_SHA",
    "GIT_COMMIT",
    "BUILDKITE_COMMIT",
    "CIRCLE_SHA1",
    "BUILD_SOURCEVERSION",
    "BITBUCKET_COMMIT",
    "BUILD_VCS_NUMBER",
    "TRAVIS_COMMIT",
    "DRONE_COMMIT_SHA",
    "CODEBUILD_RESOLVED_SOURCE_VERSION",
)
_GIT_TIMEOUT_S = 5


def add_commit_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--commit", metavar="SHA", help="the git commit to note in a recording (this folder's, or CI's)"
    )


def chosen_commit(chosen: argparse.Namespace) -> str | None:
    """Returns what --commit names, or else the working folder's commit, or else CI's. `--commit=` names none.

    The folder comes before CI, as a job can check out other commits than the one that started it.
    """
    named: str | None = getattr(chosen, "commit", None)
    if named is not None:
        return named.strip() or None
    return _checked_out() or _stated_by_ci()


def _checked_out() -> str | None:
    try:
        done = subprocess.run(
            ["git", "rev-parse", "--verify", "--quiet", "HEAD"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_TIMEOUT_S,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()


def _stated_by_ci() -> str | None:
    for name in CI_VARIABLES:
        commit = os.environ.get(name, "").strip()
        if commit and commit != "HEAD":  # Buildkite's word for a commit that it has not looked up
            return commit
    return None
