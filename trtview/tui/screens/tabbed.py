"""A frame, tabs, one view at a time, a status line and the footer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult, SystemCommand
from textual.binding import ActiveBinding, Binding, BindingType
from textual.keys import format_key
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Tabs

from trtview.collect.recorder import dated_name
from trtview.model.errors import InputError
from trtview.report.document import Document
from trtview.report.lines import Line, wrap
from trtview.tui.keys import GROUPS, Key, bindings_of
from trtview.tui.look import TALL_FROM_ROWS
from trtview.tui.views.view import View
from trtview.tui.widgets.filter_box import FilterBox
from trtview.tui.widgets.key_bar import KeyBar, keys_that_fit
from trtview.tui.widgets.line_view import Drawing, OptionalLine, redraw_all
from trtview.tui.widgets.tab_bar import TabBar
from trtview.tui.widgets.text_page import Scrolling
from trtview.wording.escaping import printable

MIN_WIDTH = 60
MIN_HEIGHT = 16
# The style sheet's classes, each from this size up.
_WIDTH_CLASSES = [(0, "-too-narrow"), (MIN_WIDTH, "-narrow"), (150, "-wide")]
_HEIGHT_CLASSES = [(0, "-too-short"), (MIN_HEIGHT, "-short"), (22, "-medium"), (TALL_FROM_ROWS, "-tall")]


class ViewTab(NamedTuple):
    """A tab, and the way to make its view."""

    name: str
    titles: Sequence[str]  # ever shorter
    make: Callable[[], View]  # called when it is first shown, which keeps the first paint quick
    key_groups: Sequence[str] = ()


class TabbedScreen(Screen[None], inherit_bindings=False):
    """Switches between views, and filters one of them. A subclass gives the tabs and what stands around them."""

    is_in_a_pipeline = False
    FILTERED_TAB: ClassVar[int] = 1  # its number
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings_of("tabs"),
        *(
            Binding(digit, f"show_number({digit})", show=False, priority=True, id=f"tabs.{digit}")
            for digit in "123456789"
        ),
    ]
    HORIZONTAL_BREAKPOINTS = _WIDTH_CLASSES
    VERTICAL_BREAKPOINTS = _HEIGHT_CLASSES
    AUTO_FOCUS = ""
    KEY_GROUPS: ClassVar[Sequence[str]] = ()  # those that apply in every view

    def __init__(self, tabs: Sequence[ViewTab], first: str, filter_text: str = "") -> None:
        super().__init__()
        self.tabs = {tab.name: tab for tab in tabs}
        self.tab_name = first
        self.filter_text = filter_text
        self._view_numbers = count()
        self._views = {first: self._make_view(first)}
        self._tab_bar = TabBar({tab.name: tab.titles for tab in tabs}, first)
        self._filter_box: FilterBox | None = None
        self._filter_problem = ""

    # What a subclass can give

    def compose_above_tabs(self) -> ComposeResult:
        yield from ()

    def compose_below_tabs(self) -> ComposeResult:
        yield from ()

    def status(self, width: int) -> Line:
        return self.view.status(width)

    def tab_note(self, name: str) -> str:
        """Returns what follows a tab's title, where there is room."""
        return ""

    def has_data(self, name: str) -> bool:
        """Says whether a tab's view has anything to show. One that has not is faded, and says why when it is opened."""
        return True

    def offers(self, action: str) -> bool:
        """Says whether the footer shows one of this screen's actions now."""
        if action == "back":
            return self.view.can_go_back or bool(self.filter_text)
        return True

    def document(self) -> tuple[str, Document]:
        """Returns a name for a file, and the report on what this screen shows."""
        raise NotImplementedError

    def cancel(self) -> None:
        """Answers Esc when there is nowhere to go back to."""

    async def may_quit(self) -> bool:
        return True

    def before_hangup(self) -> None:
        """Saves what it must, as the terminal is gone and the process is about to end."""

    # The frame

    def compose(self) -> ComposeResult:
        # Textual would add these after the first layout, and then style and lay out everything again.
        self.add_class(_class_for(self.app.size.width, _WIDTH_CLASSES))
        self.add_class(_class_for(self.app.size.height, _HEIGHT_CLASSES))
        self.label_tabs()
        yield from self.compose_above_tabs()
        yield self._tab_bar
        yield from self.compose_below_tabs()
        yield ContentSwitcher(self.view, id="views", initial=self.view.id)
        yield OptionalLine(self._status_line, "status")
        yield KeyBar()
        yield Drawing(_too_small_lines, "too-small")

    def on_mount(self) -> None:
        self.view.refocus()

    def on_resize(self) -> None:
        self.label_tabs()
        self.refresh_bindings()
        self.call_after_refresh(redraw_all, self)  # a line that has no row gets no event of its own

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # a change of theme restyles every screen anyway
        redraw_all(self)

    def label_tabs(self) -> None:
        self._tab_bar.fit_labels(self.app.size.width, self.tab_name, self.tab_note)
        self._tab_bar.fade([name for name in self.tabs if not self.has_data(name)])

    def _status_line(self, width: int) -> Line:
        if self._filter_problem:
            return [(f" {self._filter_problem}", "bad")]
        return self.status(width)

    def action_save_page(self) -> None:
        from trtview.report.web.page import web_page  # which brings in jinja2

        try:
            name, document = self.document()
            page = web_page(document)
            path = dated_name(name, ".html")
            with open(path, "x", encoding="utf-8") as file:
                file.write(page)
        except (InputError, OSError) as error:
            self.notify(printable(f"No page was saved. {error}"), severity="error", markup=False)
        else:
            self.notify(f"Saved {path}, which opens in any browser.", markup=False)

    # The views

    @property
    def view(self) -> View:
        return self._views[self.tab_name]

    def _make_view(self, name: str) -> View:
        view = self.tabs[name].make()
        view.id = f"view-{name}-{next(self._view_numbers)}"  # the one that it replaces may not have gone yet
        return view

    async def show_view(self, name: str) -> View:
        switcher = self.query_one(ContentSwitcher)
        if name not in self._views:
            self._views[name] = self._make_view(name)
            await switcher.add_content(self._views[name])
        self.tab_name = name
        switcher.current = self.view.id
        self._tab_bar.activate(name)
        self.label_tabs()
        await self._close_filter_box()
        return self.view

    def forget_other_views(self) -> None:
        for name in list(self._views):
            if name != self.tab_name:
                self._views.pop(name).remove()

    async def renew_views(self) -> None:
        """Makes the views anew, for when what they show is replaced."""
        old_views = list(self._views.values())
        view = self._make_view(self.tab_name)
        self._views = {self.tab_name: view}
        switcher = self.query_one(ContentSwitcher)
        with self.app.batch_update():
            await switcher.remove_children(old_views)
            await switcher.mount(view)
        await self.show_view(self.tab_name)

    async def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        is_still_active = event.tab.id == self._tab_bar.active
        name = self._tab_bar.active_name
        if is_still_active and name != self.tab_name:
            await self.run_action(f"show_view({name!r})")

    async def action_show_view(self, name: str) -> None:
        view = await self.show_view(name)
        if view.is_on_detail:
            view.go_back()

    async def action_show_number(self, number: int) -> None:
        if number <= len(self.tabs):
            await self.action_show_view(list(self.tabs)[number - 1])

    async def _show_neighbour(self, offset: int) -> None:
        names = list(self.tabs)
        await self.action_show_view(names[(names.index(self.tab_name) + offset) % len(names)])

    async def action_next_view(self) -> None:
        await self._show_neighbour(1)

    async def action_previous_view(self) -> None:
        await self._show_neighbour(-1)

    async def action_back(self) -> None:
        if self.view.can_go_back and not self._filter_box:
            self.view.go_back()
        elif self._filter_box or self.filter_text:
            self.set_filter("")
            await self._close_filter_box()
        else:
            self.cancel()

    # The filter

    async def action_filter(self) -> None:
        await self.action_show_number(self.FILTERED_TAB)
        self._filter_box = FilterBox(self.filter_text)
        await self.mount(self._filter_box)
        self.set_focus(self._filter_box)
        self.watch(self._filter_box, "value", self.set_filter, init=False)

    async def _close_filter_box(self) -> None:
        box = self._filter_box
        self._filter_box = None
        self._filter_problem = ""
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
        """Types a key into the filter box, and says whether it did.

        It is done at once, as a letter that waited in the box's own queue would be overtaken by Enter.
        """
        box = self._filter_box
        if not box or self.focused is not box or not key.is_printable:
            return False
        start, end = sorted(box.selection)
        box.replace(key.character or "", start, end)
        return True

    def set_filter(self, text: str) -> None:
        filtered_tab = list(self.tabs)[self.FILTERED_TAB - 1]
        try:
            if filtered_tab in self._views:
                self._views[filtered_tab].set_filter(text)
        except InputError as error:
            self._filter_problem = str(error)
        else:
            self.filter_text = text
            self._filter_problem = ""
        redraw_all(self)

    # The keys, as the footer, the help and the palette show them

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """The keys that the footer shows."""
        bindings = super().active_bindings.values()
        return keys_that_fit([active for active in bindings if self._is_offered(active)], self.app)

    def _is_offered(self, active: ActiveBinding) -> bool:
        if not active.binding.show:
            return False
        if active.node is self.app:
            return True
        owner = self if active.node is self else self.view
        return owner.offers(active.binding.action)

    def _tabs_by_key_group(self) -> dict[str, str | None]:
        """Returns every group of keys, with the name of its tab if it applies in only one."""
        tabs: dict[str, str | None] = dict.fromkeys(("tabs", *self.KEY_GROUPS))
        for tab in self.tabs.values():
            for group in tab.key_groups:
                tabs[group] = tab.name
        return tabs

    def help_groups(self) -> list[str]:
        """Returns the groups of keys, with this view's first."""
        first = self.tabs[self.tab_name].key_groups
        if not first and not self.KEY_GROUPS:
            first = ["diff"]
        return list(dict.fromkeys([*first, *self._tabs_by_key_group()]))

    def commands(self) -> Iterator[SystemCommand]:
        """Yields the palette's entry for every view and every key."""
        for number, tab in enumerate(self.tabs.values(), 1):
            show = partial(self.run_action, f"show_number({number})")
            yield SystemCommand(f"View: {tab.titles[0]}", str(number), show)
        for group, tab_name in self._tabs_by_key_group().items():
            for key in GROUPS[group].keys:
                yield self._command_for(key, group, tab_name)

    def _command_for(self, key: Key, group: str, tab_name: str | None) -> SystemCommand:
        shown_keys = " ".join(map(format_key, key.names)).replace("[", r"\[")
        if tab_name is None:
            return SystemCommand(key.help, shown_keys, partial(self.run_action, key.action))
        run = partial(self._run_in_view, tab_name, group, key.action)
        return SystemCommand(f"{GROUPS[group].title}: {key.help}", shown_keys, run)

    async def _run_in_view(self, tab_name: str, group: str, action: str) -> None:
        view = await self.show_view(tab_name)
        await view.bring_up(group).run_action(action)


def _class_for(size: int, classes: list[tuple[int, str]]) -> str:
    return next(name for least, name in reversed(classes) if least <= size)


def _too_small_lines(width: int, height: int) -> list[Line]:
    return wrap(f"The window is {width}x{height}. trtview needs {MIN_WIDTH}x{MIN_HEIGHT}. q quits.", width)
