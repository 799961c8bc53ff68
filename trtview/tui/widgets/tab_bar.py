"""The row of tabs, whose titles shorten to fit."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from textual.widgets import Tab, Tabs

_PADDING = 2
_ID_PREFIX = "tab-"


class TabBar(Tabs, can_focus=False):
    """Numbered tabs. `titles` has each tab's by its name, ever shorter."""

    def __init__(self, titles: Mapping[str, Sequence[str]], first: str) -> None:
        widgets = [Tab("", id=_ID_PREFIX + name) for name in titles]
        super().__init__(*widgets, active=_ID_PREFIX + first)
        self._titles = titles
        self._tab_widgets = widgets

    @property
    def active_name(self) -> str:
        return self.active.removeprefix(_ID_PREFIX)

    def activate(self, name: str) -> None:
        """Highlights a tab, without the message that a click would send."""
        with self.prevent(Tabs.TabActivated):
            self.active = _ID_PREFIX + name

    def fade(self, names: Collection[str]) -> None:
        """Makes these tabs look empty, and the others not."""
        for name, tab in zip(self._titles, self._tab_widgets):
            tab.set_class(name in names, "-no-data")

    def fit_labels(self, width: int, shown: str, note_of: Callable[[str], str]) -> None:
        """Gives the tabs the longest titles that fit. The one that is shown keeps a whole word."""
        for titles in self._ever_shorter_titles(shown, note_of):
            labels = [f"{number} {title}".rstrip() for number, title in enumerate(titles.values(), 1)]
            if sum(len(label) + _PADDING for label in labels) <= width:
                break
        for tab, label in zip(self._tab_widgets, labels):
            if tab.label_text != label:
                tab.label = label

    def _ever_shorter_titles(self, shown: str, note_of: Callable[[str], str]) -> Iterator[dict[str, str]]:
        """Shortens all the titles, drops the notes, and then from the right abbreviates and drops one at a time."""
        yield {name: titles[0] + note_of(name) for name, titles in self._titles.items()}
        current = {name: titles[:2][-1] for name, titles in self._titles.items()}
        yield {name: title + note_of(name) for name, title in current.items()}
        yield current
        others = [name for name in reversed(current) if name != shown]
        for name in others:
            current[name] = self._titles[name][-1]
            yield current
        for name in others:
            current[name] = ""
            yield current
