"""A frame, tabs, one view at a time, a status line and the footer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.binding import ActiveBinding, Binding, BindingType
from textual.keys import format_key
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Tab, Tabs

from trtview.model.errors import InputError
from trtview.report.document import Document
from trtview.report.lines import Line, wrap
from trtview.tui.keys import GROUPS, bindings_of
from trtview.tui.views.view import View
from trtview.tui.widgets.key_bar import KeyBar
from trtview.tui.widgets.line_view import Drawing, redraw_all
from trtview.tui.widgets.text_page import Scrolling
from trtview.wording.escaping import printable

if TYPE_CHECKING:
    from trtview.tui.widgets.filter_box import FilterBox

MIN_WIDTH, MIN_HEIGHT = 60, 16
_FIRST_KEYS_OF_A_GROUP = 3
_BAREST = 3
_WIDTH_CLASSES = [(0, "-too-narrow"), (MIN_WIDTH, "-narrow"), (150, "-wide")]
_HEIGHT_CLASSES = [(0, "-too-short"), (MIN_HEIGHT, "-short"), (22, "-medium"), (34, "-tall")]


class ViewTab(NamedTuple):
    name: str
    titles: Sequence[str]  # ever shorter
    make: Callable[[], View]  # called when it is first shown, which keeps the first paint quick
    key_groups: Sequence[str] = ()


class TabbedScreen(Screen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings_of("tabs"),
        *(Binding(str(n), f"show_number({n})", show=False, priority=True, id=f"tabs.{n}") for n in range(1, 10)),
    ]
    HORIZONTAL_BREAKPOINTS, VERTICAL_BREAKPOINTS = _WIDTH_CLASSES, _HEIGHT_CLASSES
    AUTO_FOCUS = ""
    KEY_GROUPS: ClassVar[Sequence[str]] = ()

    def __init__(self, tabs: Sequence[ViewTab], first: str, filter_text: str = "") -> None:
        super().__init__()
        self.tabs = {tab.name: tab for tab in tabs}
        self.tab_name = first
        self.filter_text = filter_text
        self._view_numbers = count()
        self._views = {first: self._make_view(first)}
        self._box: FilterBox | None = None
        self._filter_problem = ""
        self._tab_widgets = [Tab("", id=f"tab-{name}") for name in self.tabs]
        self._tab_bar = Tabs(*self._tab_widgets, active=f"tab-{first}")
        self._tab_bar.can_focus = False

    def compose_above_tabs(self) -> ComposeResult:
        yield from ()

    def compose_below_tabs(self) -> ComposeResult:
        yield from ()

    def status(self, width: int) -> Line:
        return self.view.status(width)

    def tab_note(self, name: str) -> str:
        return ""

    def offers(self, action: str) -> bool:
        """Whether the footer shows one of this screen's actions now."""
        return action != "back" or self.view.can_go_back or bool(self.filter_text)

    def document(self) -> tuple[str, Document]:
        """A name for its file, and the report on what this screen shows."""
        raise NotImplementedError

    def action_save_page(self) -> None:
        from trtview.collect.recorder import dated_name
        from trtview.report.web.page import web_page

        try:
            name, document = self.document()
            page, path = web_page(document), dated_name(name, ".html")
            with open(path, "x", encoding="utf-8") as file:
                file.write(page)
        except (InputError, OSError) as error:
            self.notify(printable(f"No page was saved. {error}"), severity="error", markup=False)
        else:
            self.notify(f"Saved {path}, which opens in any browser.", markup=False)

    async def may_quit(self) -> bool:
        return True

    def before_hangup(self) -> None:
        pass

    @property
    def view(self) -> View:
        return self._views[self.tab_name]

    def compose(self) -> ComposeResult:
        # Textual would add these after the first layout, and then style and lay out everything again.
        for cells, points in zip(self.app.size, (_WIDTH_CLASSES, _HEIGHT_CLASSES)):
            self.add_class(max(point for point in points if point[0] <= cells)[1])
        self.label_tabs()
        yield from self.compose_above_tabs()
        yield self._tab_bar
        yield from self.compose_below_tabs()
        yield ContentSwitcher(self.view, id="views", initial=self.view.id)
        yield Drawing(self._status_lines, "status")
        yield KeyBar()
        yield Drawing(_too_small, "too-small")

    def on_mount(self) -> None:
        self.view.refocus()

    def on_resize(self) -> None:
        self.label_tabs()
        self.refresh_bindings()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # a change of theme restyles every screen anyway
        redraw_all(self)

    def _status_lines(self, width: int, _height: int) -> list[Line]:
        return [[(f" {self._filter_problem}", "bad")] if self._filter_problem else self.status(width)]

    def _make_view(self, name: str) -> View:
        view = self.tabs[name].make()
        view.id = f"view-{name}-{next(self._view_numbers)}"  # the one that it replaces may not have gone yet
        return view

    def label_tabs(self) -> None:
        """With the longest titles that fit."""
        width = self.app.size.width
        for brevity in range(_BAREST + 1):
            labels = [self._label(number, tab, brevity) for number, tab in enumerate(self.tabs.values(), 1)]
            if sum(len(label) + 2 for label in labels) <= width:
                break
        for tab, label in zip(self._tab_widgets, labels):
            if tab.label_text != label:
                tab.label = label

    def _label(self, number: int, tab: ViewTab, brevity: int) -> str:
        if brevity == _BAREST and tab.name != self.tab_name:
            return str(number)
        return f"{number} {tab.titles[min(brevity, len(tab.titles) - 1)]}{self.tab_note(tab.name) * (brevity < 2)}"

    async def show_view(self, name: str) -> View:
        switcher = self.query_one(ContentSwitcher)
        if name not in self._views:
            self._views[name] = self._make_view(name)
            await switcher.add_content(self._views[name])
        self.tab_name, switcher.current = name, self._views[name].id
        with self.prevent(Tabs.TabActivated):
            self._tab_bar.active = f"tab-{name}"
        self.label_tabs()
        await self._close_filter_box()
        return self.view

    def forget_other_views(self) -> None:
        for name in [name for name in self._views if name != self.tab_name]:
            self._views.pop(name).remove()

    async def renew_views(self) -> None:
        """For when what they show is replaced."""
        old = list(self._views.values())
        switcher, view = self.query_one(ContentSwitcher), self._make_view(self.tab_name)
        self._views = {self.tab_name: view}
        with self.app.batch_update():
            await switcher.remove_children(old)
            await switcher.mount(view)
        await self.show_view(self.tab_name)

    async def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        if event.tab.id == self._tab_bar.active != f"tab-{self.tab_name}":
            await self.run_action(f"show_view({self._tab_bar.active.removeprefix('tab-')!r})")

    async def action_show_view(self, name: str) -> None:
        view = await self.show_view(name)
        if view.has_class("-detail"):
            view.go_back()

    async def action_show_number(self, number: int) -> None:
        if number <= len(self.tabs):
            await self.action_show_view(list(self.tabs)[number - 1])

    async def action_next_view(self) -> None:
        await self.action_show_number((list(self.tabs).index(self.tab_name) + 1) % len(self.tabs) + 1)

    async def action_previous_view(self) -> None:
        await self.action_show_number((list(self.tabs).index(self.tab_name) - 1) % len(self.tabs) + 1)

    async def action_back(self) -> None:
        if self.view.can_go_back and not self._box:
            self.view.go_back()
        elif self._box or self.filter_text:
            self.set_filter("")
            await self._close_filter_box()
        else:
            self.cancel()

    def cancel(self) -> None:
        """What Esc does when there is nowhere to go back to."""

    async def action_filter(self) -> None:
        """The first tab is the one that is filtered."""
        from trtview.tui.widgets.filter_box import FilterBox

        await self.action_show_number(1)
        self._box = FilterBox(self.filter_text)
        await self.mount(self._box)
        self.set_focus(self._box)
        self.watch(self._box, "value", self.set_filter, init=False)

    async def _close_filter_box(self) -> None:
        box, self._box, self._filter_problem = self._box, None, ""
        self.view.refocus()
        if box:
            await box.remove()

    async def action_keep_filter(self) -> None:
        if self._filter_problem:
            self.notify(self._filter_problem, severity="error", markup=False)
            self.set_filter("")
        await self._close_filter_box()

    def action_move_in_list(self, rows: int) -> None:
        if isinstance(self.view.main, Scrolling):
            self.view.main.move_by(rows)

    def take_typed(self, key: events.Key) -> bool:
        """At once, as a letter that waited in the box's own queue would be overtaken by Enter."""
        if not (self._box and self.focused is self._box and key.is_printable):
            return False
        self._box.replace(key.character or "", *sorted(self._box.selection))
        return True

    def set_filter(self, text: str) -> None:
        try:
            if view := self._views.get(next(iter(self.tabs))):
                view.set_filter(text)
            self.filter_text, self._filter_problem = text, ""
        except InputError as error:
            self._filter_problem = str(error)
        redraw_all(self)

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """The footer shows these, so they are put in order of use and cut to what fits."""
        seen, ranked = Counter[object](), {}
        for key, active in super().active_bindings.items():
            node, binding = active.node, active.binding
            is_offered = node is self.app or (self if node is self else self.view).offers(binding.action)
            if binding.show and is_offered and binding.action not in ranked:
                group = (binding.id or "").partition(".")[0]
                rank = -1 if node is self.app else seen[group] // _FIRST_KEYS_OF_A_GROUP
                seen[group] += 1
                ranked[binding.action] = (rank, key, active)
        room, shown = self.app.size.width + 1, {}
        for _, key, active in sorted(ranked.values(), key=lambda each: each[0]):
            needed = len(self.app.get_key_display(active.binding) + active.binding.description) + 3
            if needed <= room:
                shown[key], room = active, room - needed
        return shown

    def help_groups(self) -> list[str]:
        """This view's come first."""
        others = (group for tab in self.tabs.values() for group in tab.key_groups)
        first = self.tabs[self.tab_name].key_groups or ([] if self.KEY_GROUPS else ["diff"])
        return list(dict.fromkeys([*first, "tabs", *self.KEY_GROUPS, *others]))

    def commands(self) -> Iterator[SystemCommand]:
        for number, tab in enumerate(self.tabs.values(), 1):
            yield SystemCommand(f"View: {tab.titles[0]}", str(number), partial(self._command, f"show_number({number})"))
        places = dict.fromkeys(("tabs", *self.KEY_GROUPS), "") | {
            group: tab.name for tab in self.tabs.values() for group in tab.key_groups
        }
        for group, name in places.items():
            for action, keys, text, _ in GROUPS[group].keys:
                title = f"{GROUPS[group].title}: {text}" if name else text
                shown_keys = " ".join(map(format_key, keys.split(","))).replace("[", r"\[")
                yield SystemCommand(title, shown_keys, partial(self._command, action, name, group))

    async def _command(self, action: str, view_name: str | None = None, group: str = "") -> None:
        view = await self.show_view(view_name) if view_name else None
        await (view.owner_of(group) if view else self).run_action(action)


def _too_small(width: int, height: int) -> list[Line]:
    return wrap(f"The window is {width}x{height}. trtview needs {MIN_WIDTH}x{MIN_HEIGHT}. q quits.", width)
