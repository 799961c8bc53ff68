"""The parser of a command line. It knows trtexec's flags, and says why an argument is not taken."""

from __future__ import annotations

import argparse
import difflib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from trtview import __version__
from trtview.cli.help_text import HelpFormatter, PrintWholeHelp, short_help
from trtview.cli.trtexec_flags import FLAGS, Handling
from trtview.model.errors import UsageError

_TRTEXEC_NAMES = ("trtexec", "trtexec.exe", "tensorrt_rtx")
_LEAST_LIKENESS = 0.8  # of a misspelt option to the one that is suggested


class Parser(argparse.ArgumentParser):
    """A command's parser. An option that is added twice keeps its later meaning."""

    def __init__(self, command: str, usage: str, description: str, example: str = "") -> None:
        name = f"trtview {command}".strip()
        if example:
            description += f"\n\nexample:\n  {name} {example}"
        super().__init__(
            prog=name,
            usage=f"{name} {usage}",
            description=description,
            formatter_class=HelpFormatter,
            conflict_handler="resolve",
            allow_abbrev=False,
        )
        self.add_argument("--help-all", action=PrintWholeHelp, nargs=0, help="list every option, and exit")
        self.add_argument("--version", action="version", version=f"trtview {__version__}")
        self.usual_flags: Sequence[str] = ()  # which --help lists. With none, it lists them all
        self.live_flags: set[str] = set()  # those that apply only where an engine is run
        self.takes_trtexec_flags = False
        self.after_parsing: list[Callable[[argparse.Namespace], None]] = []  # for options that depend on others
        self._left_out: set[str] = set()

    @contextmanager
    def live_options(self) -> Iterator[None]:
        """Marks the options that are added within as applying only where an engine is run."""
        before = set(self._option_string_actions)
        yield
        self.live_flags |= set(self._option_string_actions) - before

    def leave_out(self, *flags: str) -> None:
        """Hides and refuses shared options that mean nothing to this command."""
        self._left_out |= set(flags)
        for flag in flags:
            self._option_string_actions[flag].help = argparse.SUPPRESS

    def parse(self, arguments: list[str]) -> argparse.Namespace:
        """Returns the chosen options, with two lists of the flags that were typed.

        `live_flags` has those that apply only to a live engine, and `unheeded_flags` those of trtexec's that would
        do something there and do nothing here.
        """
        typed_flags = list(dict.fromkeys(argument.partition("=")[0] for argument in arguments))
        for flag in self._left_out.intersection(typed_flags):
            self.error(f"{flag} does not apply to this command")
        trtexec_flags = [flag for flag in typed_flags if self._is_only_trtexecs(flag)]
        self._accept(trtexec_flags)
        if arguments and self._is_trtexec_itself(arguments[0]):
            arguments = arguments[1:]
        chosen, unknown = self.parse_known_intermixed_args(arguments)
        if unknown:
            self.error(self._why_unknown(unknown[0]))
        chosen.live_flags = [flag for flag in typed_flags if flag in self.live_flags]
        chosen.unheeded_flags = [flag for flag in trtexec_flags if getattr(chosen, flag) != FLAGS[flag].idle_value]
        for flag in chosen.unheeded_flags:
            _check_not_refused(flag)
        for settle in self.after_parsing:
            settle(chosen)
        return chosen

    def format_help(self) -> str:
        if not self.usual_flags:
            return super().format_help()
        return short_help(self, [self._option_string_actions[flag] for flag in self.usual_flags])

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")

    def _is_only_trtexecs(self, flag: str) -> bool:
        if not self.takes_trtexec_flags or flag in self._option_string_actions:
            return False
        return flag in FLAGS and FLAGS[flag].handling is not Handling.HONOURED

    def _accept(self, trtexec_flags: list[str]) -> None:
        """Adds these as hidden options, so that their values can be read."""
        with self.live_options():
            for flag in trtexec_flags:
                if FLAGS[flag].idle_value is None:  # so its value, or the lack of one, does not matter
                    _check_not_refused(flag)
                action = "store" if FLAGS[flag].takes_a_value else "store_true"
                self.add_argument(flag, dest=flag, action=action, help=argparse.SUPPRESS)

    def _is_trtexec_itself(self, argument: str) -> bool:
        """Returns whether this is the first word of a pasted command line, and not a folder of trtexec's files."""
        if not self.takes_trtexec_flags or argument.startswith("-"):
            return False
        if os.path.basename(argument) not in _TRTEXEC_NAMES:
            return False
        is_executable = os.path.isfile(argument) and os.access(argument, os.X_OK)
        return is_executable or not os.path.exists(argument)

    def _why_unknown(self, argument: str) -> str:
        """Names an argument that fits nothing, with the option that was likely meant."""
        if not argument.startswith("-"):
            return f"{argument} is one argument too many"
        flag = argument.partition("=")[0]
        if flag in FLAGS:
            return f"{flag} is trtexec's, and does not apply to this command"
        if nearest := self._nearest_option(flag):
            return f"{flag} is not an option. The nearest is {nearest}"
        if not self.takes_trtexec_flags:
            return f"{flag} is not an option"
        return (
            f"{flag} is not an option of trtview, nor of any trtexec that it knows. If your trtexec takes it, run "
            "that with --exportTimes and --exportProfile, and open those files"
        )

    def _nearest_option(self, flag: str) -> str | None:
        known = list(self._option_string_actions)
        if self.takes_trtexec_flags:
            known += FLAGS
        spellings = {option.lower(): option for option in known}
        matches = difflib.get_close_matches(flag.lower(), spellings, n=1, cutoff=_LEAST_LIKENESS)
        return spellings[matches[0]] if matches else None


def _check_not_refused(flag: str) -> None:
    if FLAGS[flag].handling is Handling.REFUSED:
        raise UsageError(f"{flag} is refused. {FLAGS[flag].reason}")
