"""The screens of `trtview diff`."""

from __future__ import annotations

from trtview.analysis.compare.comparison import Comparison, Group
from trtview.analysis.compare.explanation import Explanation
from trtview.analysis.compare.spread import Spread
from trtview.report import diff_phrases
from trtview.report.layer_tree.text_filter import TextFilter
from trtview.report.layout import lay_out
from trtview.report.lines import Line, bar, pad, shorten, spread_apart, wrap
from trtview.report.spread_report import SpreadReport
from trtview.tui.actions import MOVES
from trtview.tui.pane import Cursor, Pane, TextPane, help_pane, highlighted
from trtview.tui.terminal_app import Look, TerminalApp

_MATCH_TEXT = {
    "ops": "matched by shared ONNX operations",
    "name": "matched by name",
    "shapes": "matched by type and shapes",
    "position": "matched by type and position",
    "none": "on one side only",
}
_ORDERS = ("size of delta", "slowdown", "execution order")


class GroupsPane(Pane):
    footer_actions = ("filter", "detail", "sort_next")

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._cursor = Cursor()
        self._order = 0
        self._matching = self.groups = comparison.groups
        self._largest_ms = abs(comparison.groups[0].delta_ms or 0) if comparison.groups else 0.0
        self._texts: list[str] | None = None

    @property
    def selected(self) -> Group | None:
        return self.groups[min(self._cursor.position, len(self.groups) - 1)] if self.groups else None

    def names(self, group: Group) -> list[tuple[str, str]]:
        sides = (("A", self._comparison.a, group.match.a), ("B", self._comparison.b, group.match.b))
        return [(side, run.layers[row].name) for side, run, rows in sides for row in rows]

    def set_filter(self, text: str) -> None:
        accepts, groups = TextFilter(text), self._comparison.groups
        if self._texts is None:
            self._texts = [
                "\n".join(
                    [diff_phrases.change_words(self._comparison, g), *(name for _, name in self.names(g))]
                ).lower()
                for g in groups
            ]
        matching = [group for group, haystack in zip(groups, self._texts) if accepts(haystack)]
        accepts.check()
        self._matching = matching
        self._sort()

    def _sort(self) -> None:
        self.groups, self._cursor.position = list(self._matching), 0
        if self._order == 1:
            self.groups.sort(key=lambda group: -(group.delta_ms or 0))
        elif self._order == 2:
            self.groups.sort(key=lambda group: (group.match.b or group.match.a)[0])

    def act(self, action: str) -> bool:
        if action in ("sort_next", "sort_previous"):
            self._order = (self._order + (1 if action == "sort_next" else -1)) % len(_ORDERS)
            self._sort()
            return True
        return self._cursor.move(action, len(self.groups))

    def click(self, x: int, y: int) -> None:
        self._cursor.position = self._cursor.top + max(y - 1, 0)

    def draw(self, width: int, height: int) -> list[Line]:
        comparison, unit, selected = self._comparison, diff_phrases.diff_unit(self._comparison), self.selected
        is_wide = width >= 110
        words_width = 26 if is_wide else 17
        name_width = width - words_width - (50 if is_wide else 28)
        detail_height = 0 if height < 10 else 5 if height < 24 else 10
        titles = (
            f" {'delta ' + unit.name:>8} {'A':>7} {'B':>7} "
            f"{' ' * 9 + 'matched by   ' if is_wide else ''}{pad(' changes', words_width)}  layer, by "
            f"{_ORDERS[self._order]}"
        )
        lines: list[Line] = [[(titles, "dim")]]
        for position in self._cursor.window(len(self.groups), height - detail_height - 1):
            group = self.groups[position]
            delta, a, b = diff_phrases.group_figures(group, unit)
            style = "bad" if (group.delta_ms or 0) > 0 else "good"
            line = [(f" {delta:>8}", style), (f" {a:>7} {b:>7} ", "")]
            if is_wide:
                line += [
                    (bar(abs(group.delta_ms or 0) / (self._largest_ms or 1), 8), style),
                    (f" {group.match.matched_by:<13}", "dim"),
                ]
            words = diff_phrases.change_words(comparison, group)
            line += [
                (
                    " " + pad(words if len(words) < words_width else words[: words_width - 2] + "…", words_width - 1),
                    "dim" if words == "unchanged" else "warn",
                ),
                ("  " + shorten(diff_phrases.group_title(comparison, group), name_width - 1), ""),
            ]
            lines.append(highlighted(line, width) if group is selected else line)
        if not selected or not detail_height:
            return lines
        lines += [[]] * (height - detail_height - len(lines))
        counter = [(f" {self._cursor.position + 1:,}/{len(self.groups):,} ", "dim")]
        rule = spread_apart(
            [
                (
                    f"── {_MATCH_TEXT[selected.match.matched_by]} "
                    + "─" * (width - len(_MATCH_TEXT[selected.match.matched_by] + counter[0][0]) - 4),
                    "dim",
                )
            ],
            counter,
            width,
        )
        return [
            *lines,
            rule,
            *([(" ", ""), *line] for line in self.detail(selected, width - 2, is_brief=True)[: detail_height - 1]),
        ]

    def detail(self, group: Group, width: int, is_brief: bool = False) -> list[Line]:
        facts = [
            (f"{kind} {side}", text)
            for kind, *texts in diff_phrases.change_details(self._comparison, group)
            for side, text in zip("AB", texts)
        ]
        facts += [(f"layer {side}", name) for side, name in self.names(group)[:200]]
        if is_brief:
            return [[(f"{title:<12}", "dim"), (shorten(text, width - 12), "")] for title, text in facts]
        return [line for title, text in facts for line in wrap(text, width, lead=(f"{title:<12}", "dim"))]


class DiffViewer(TerminalApp):
    def __init__(self, look: Look, comparison: Comparison) -> None:
        super().__init__(look)
        self._comparison = comparison
        self._explanation = Explanation(comparison)
        self._groups = GroupsPane(comparison)

    @property
    def pane(self) -> Pane:
        return self._groups

    def make_help(self) -> Pane:
        return help_pane(("quit", "back", *MOVES, "detail", "filter", "sort_next", "copy"))

    def lines_above(self, width: int, height: int) -> list[Line]:
        lines = lay_out(diff_phrases.summary_blocks(self._explanation, most_warnings=0), width - 2)
        return [] if self.overlay else [[(" ", ""), *line] for line in lines][: height // 2 - 1]

    def line_below(self, width: int) -> Line:
        warnings = self._comparison.warnings
        if not warnings or self.overlay:
            return []
        lead = (" Not comparable: ", "bad") if self._comparison.obstacles else (" Warning: ", "warn")
        return spread_apart([lead, (warnings[0], "")], [("  press d ", "dim")], width)

    def apply_filter(self, text: str) -> None:
        self._groups.set_filter(text)

    def act(self, action: str) -> None:
        group = self._groups.selected
        if action == "filter":
            self.open_prompt()
        elif action == "copy" and group:
            self.copy_name(self._groups.names(group)[-1][1])
        elif action in ("open", "detail"):

            def lines(width: int) -> list[Line]:
                return [
                    *(self._groups.detail(group, width) if group else []),
                    [],
                    *lay_out(diff_phrases.summary_blocks(self._explanation), width),
                ]

            self.overlay = TextPane("Detail", lines, ("back",))


class SpreadViewer(TerminalApp):
    def __init__(self, look: Look, spread: Spread) -> None:
        super().__init__(look)
        self._text = TextPane("Spread", lambda width: lay_out(SpreadReport(spread, 200).pages()[0], width))

    @property
    def pane(self) -> Pane:
        return self._text

    def make_help(self) -> Pane:
        return help_pane(("quit", "back", *MOVES))
