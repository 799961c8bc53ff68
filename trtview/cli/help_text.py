"""A command's help: the usual options on one screen, and all of them behind --help-all."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any


class HelpFormatter(argparse.HelpFormatter):
    """Wraps each paragraph of a description by itself, and leaves a list or an example as it is."""

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        paragraphs = []
        for paragraph in text.split("\n\n"):
            if "\n  " in paragraph:
                paragraphs.append(paragraph)
            else:
                paragraphs.append(super()._fill_text(paragraph, width, indent))
        return "\n\n".join(paragraphs)


class PrintWholeHelp(argparse.Action):
    """What --help-all does."""

    def __call__(self, parser: argparse.ArgumentParser, *_unused: Any, **_also_unused: Any) -> None:
        print(argparse.ArgumentParser.format_help(parser), end="")
        parser.exit()


def short_help(parser: argparse.ArgumentParser, usual_options: Sequence[argparse.Action]) -> str:
    formatter = HelpFormatter(parser.prog)
    formatter.add_usage(parser.usage, [], [])
    formatter.add_text(parser.description)
    formatter.start_section("the usual options")
    formatter.add_arguments(usual_options)
    formatter.end_section()
    formatter.add_text(f"`{parser.prog} --help-all` lists every option.")
    return formatter.format_help()
