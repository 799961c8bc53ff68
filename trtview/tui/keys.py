"""Every key, by where it applies. The bindings, the footer, the palette and the help all come from here."""

from __future__ import annotations

from typing import NamedTuple

from textual.binding import Binding, BindingType

NEEDS_A_LIVE_RUN = "That needs an engine that trtview runs itself: `trtview model.engine`."


class Key(NamedTuple):
    """An action, and the keys that run it."""

    action: str
    keys: str  # Textual's names, with commas between
    help: str
    label: str = ""  # in the footer, which leaves out a key without one

    @property
    def names(self) -> list[str]:
        return self.keys.split(",")


class KeyGroup(NamedTuple):
    """The keys that apply in one place."""

    title: str
    keys: tuple[Key, ...]


_DETAIL = Key("detail", "d", "Show everything about the row", "detail")
_FILTER = Key(
    "filter", "slash", "Filter the layer list by text in or under a row; re:PATTERN is a regular expression", "filter"
)
_COPY = Key("copy", "y", "Copy the row's name, through the terminal (OSC 52)")
_ZOOM = (
    Key("zoom_in", "plus,equals_sign", "Zoom in", "zoom in"),
    Key("zoom_out", "minus", "Zoom out", "zoom out"),
    Key("zoom_all", "0", "Zoom all the way out"),
)

GROUPS = {
    "app": KeyGroup(
        "Everywhere",
        (
            Key("quit", "q,ctrl+c", "Quit", "quit"),
            Key("help", "question_mark,f1", "This help", "help"),
            Key("command_palette", "ctrl+p", "Find any action, layer or theme"),
            Key("suspend_process", "ctrl+z", "Suspend"),
        ),
    ),
    "tabs": KeyGroup(
        "Between views",
        (
            Key("next_view", "tab", "Next view; a digit picks one"),
            Key("previous_view", "shift+tab", "Previous view"),
            Key("back", "escape", "Go back, clear the filter, or cancel an experiment", "back"),
            Key("save_page", "H", "Save the report as one HTML page, in the current folder"),
        ),
    ),
    "move": KeyGroup(
        "In a list or a page",
        (
            Key("up", "up,k", "Up"),
            Key("down", "down,j", "Down"),
            Key("previous_page", "pageup", "A page up"),
            Key("next_page", "pagedown", "A page down"),
            Key("top", "g,home", "To the top"),
            Key("bottom", "G,end", "To the bottom"),
        ),
    ),
    "layers": KeyGroup(
        "Layers",
        (
            Key("open", "enter", "Open or close the row", "open"),
            _DETAIL,
            Key("group", "m", "Group by structure, model module, layer type, precision or kind", "group"),
            Key("icicle", "v", "The icicle of modules, or back to the tree", "icicle"),
            Key("sort_next", "full_stop", "Sort by the next column (or click its title)", "sort"),
            Key("colour", "C", "Colour by kind or by precision"),
            Key("basis", "b", "Switch between kernel time and profiler time"),
            Key("left", "left", "Close the row"),
            Key("right", "right", "Open the row"),
            Key("sort_previous", "comma", "Sort by the previous column"),
            Key("reverse", "R", "Reverse the order"),
            Key("resort", "o", "Sort again. A live table does not move its rows by itself"),
            _COPY,
        ),
    ),
    "icicle": KeyGroup(
        "Icicle",
        (
            Key("open", "enter", "Zoom into the block, or go to its layer (or click it)", "open"),
            Key("left", "left", "The block before"),
            Key("right", "right", "The block after"),
            Key("up", "up,k", "The block above"),
            Key("down", "down,j", "The largest block below"),
            *_ZOOM,
        ),
    ),
    "timeline": KeyGroup(
        "Timeline",
        (
            Key("next_spike", "n", "Next spike, first run, wake-up, shape change or slowest warm run", "next spike"),
            *_ZOOM,
            Key("histogram", "h", "Histogram of what is in view", "histogram"),
            Key("log_scale", "l", "Logarithmic or linear scale"),
            Key("previous_spike", "N", "Previous spike"),
            Key("left", "left", "Earlier (or click a point)"),
            Key("right", "right", "Later"),
            Key("up", "up,k", "The next point above, in the same column"),
            Key("down", "down,j", "The next point below, in the same column"),
            Key("previous_page", "pageup", "Half a plot earlier"),
            Key("next_page", "pagedown", "Half a plot later"),
            Key("top", "g,home", "To the start"),
            Key("bottom", "G,end", "To the end"),
        ),
    ),
    "findings": KeyGroup(
        "Findings",
        (
            Key("open", "enter", "Go to the finding's layer or view", "go there"),
            Key("copy", "y", "Copy its snippet", "copy"),
            Key("try_it", "T", "Measure its fix, where a live run can", "try it"),
            Key("detail", "d", "The finding on a page of its own", "detail"),
        ),
    ),
    "kernels": KeyGroup(
        "Kernels",
        (
            Key("open", "enter,d", "Go to the kernel's layer", "layer"),
            *_ZOOM,
            Key("left", "left", "The kernel before"),
            Key("right", "right", "The kernel after"),
            _COPY,
        ),
    ),
    "roofline": KeyGroup("Roofline", (Key("open", "enter", "Go to the point's layer (or click it)", "layer"),)),
    "program": KeyGroup("Program", (Key("open", "enter", "Open the run's layers", "open"),)),
    "output": KeyGroup(
        "Output",
        (
            Key("type", "enter", "Type to the program, until Esc", "type"),
            Key("save_output", "S", "Save the program's output in the current folder", "save output"),
        ),
    ),
    "run": KeyGroup(
        "In every view of a run",
        (
            Key("next_run", "right_square_bracket", "Next run, where there are several", "next run"),
            _FILTER,
            Key("add_files", "a", "Add the files beside this one that belong to the same run", "add files"),
            Key("previous_run", "left_square_bracket", "Previous run"),
        ),
    ),
    "live": KeyGroup(
        "While measuring",
        (
            Key("control('freeze')", "space", "Freeze the view, while measuring goes on", "freeze"),
            Key("control('cure')", "t", "Try a fix, and measure before and after", "try a fix"),
            Key("control('idle')", "i", "Leave the GPU idle once, now", "idle"),
            Key("control('sweep')", "w", "Idle sweep: the wake-up penalty at each gap", "idle sweep"),
            Key("control('sizes')", "z", "Size sweep: the time at each size that the profile allows"),
            Key("control('cold')", "c", "Repeat the cold start in fresh processes"),
            Key("control('pause')", "p", "Pause the GPU", "pause"),
            Key("control('save')", "s", "Save a recording in the current folder, and go on writing to it", "save"),
            Key("control('reset')", "r", "Reset the statistics"),
            Key("control('skip')", "e", "Skip to the end of a replay", "to the end"),
        ),
    ),
    "study": KeyGroup(
        "Capacity, tuning and check",
        (
            Key("copy", "y", "Copy the line for trtexec", "copy trtexec line"),
            Key("layers", "L", "Open the layers of the winner or the checked engine, until Esc", "layers"),
        ),
    ),
    "diff": KeyGroup(
        "Diff and spread",
        (
            _FILTER,
            _DETAIL._replace(keys="d,enter"),
            Key("sort_next", "full_stop", "The next order", "sort"),
            Key("sort_previous", "comma", "The previous order"),
            _COPY,
        ),
    ),
}


def live_command_of(action: str) -> str | None:
    """Returns the command in an action such as `control('pause')`, which steers a live run."""
    if not action.startswith("control('"):
        return None
    return action.removeprefix("control('").removesuffix("')")


def bindings_of(group: str) -> list[BindingType]:
    return [_binding(key, group) for key in GROUPS[group].keys]


def _binding(key: Key, group: str) -> Binding:
    return Binding(
        key.keys,
        key.action,
        key.label,
        show=bool(key.label),
        priority=True,  # so that its action ends before the next key is read. Over SSH, keys arrive together
        tooltip=key.help,
        id=f"{group}.{live_command_of(key.action) or key.action}",
    )


def group_of(binding: Binding) -> str:
    return (binding.id or "").partition(".")[0]
