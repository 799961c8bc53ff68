"""Every action with its keys. This one table drives key handling, the footer and the help."""

from __future__ import annotations

from typing import NamedTuple


class Action(NamedTuple):
    keys: tuple[str, ...]  # a character, or Textual's name for a key
    label: str  # in the footer
    help: str


ACTIONS = {
    "quit": Action(("q",), "quit", "Quit (Ctrl+C too; Ctrl+Z suspends)"),
    "help": Action(("?", "f1"), "help", "This help"),
    "back": Action(("escape",), "back", "Go back, clear the filter, or cancel an experiment"),
    "next_tab": Action(("tab",), "", "Next view; 1 to 6 pick one"),
    "previous_tab": Action(("shift+tab",), "", "Previous view"),
    "up": Action(("up", "k"), "", "Up"),
    "down": Action(("down", "j"), "", "Down"),
    "page_up": Action(("pageup",), "", "A page up"),
    "page_down": Action(("pagedown",), "", "A page down"),
    "top": Action(("g", "home"), "", "To the top, or the start"),
    "bottom": Action(("G", "end"), "", "To the bottom, or the end"),
    "left": Action(("left",), "", "Close the row; on a timeline, move left"),
    "right": Action(("right",), "", "Open the row; on a timeline, move right"),
    "open": Action(("enter",), "open", "Open or close the row; on a finding, go to its layer"),
    "detail": Action(("d",), "detail", "Everything about the row"),
    "filter": Action(("/",), "filter", "Filter by any text in or under a row; re:PATTERN is a regular expression"),
    "sort_next": Action((".",), "sort", "Sort by the next column (or click its title)"),
    "sort_previous": Action((",",), "", "Sort by the previous column"),
    "reverse": Action(("R",), "", "Reverse the order"),
    "resort": Action(("o",), "", "Put the rows in order again: a live table holds them still"),
    "group": Action(("m",), "group", "Group by structure, model module, layer type, precision or kind"),
    "basis": Action(("b",), "basis", "Switch between kernel time and profiler time"),
    "copy": Action(("y",), "", "Copy the row's name, through the terminal (OSC 52)"),
    "zoom_in": Action(("+", "="), "zoom", "Zoom in"),
    "zoom_out": Action(("-",), "out", "Zoom out"),
    "zoom_all": Action(("0",), "all", "Show the whole run"),
    "next_spike": Action(("n",), "next spike", "Next spike, first run, wake-up or shape change"),
    "previous_spike": Action(("N",), "", "Previous one"),
    "log_scale": Action(("l",), "log", "Logarithmic or linear scale"),
    "histogram": Action(("h",), "histogram", "Histogram of what is in view"),
    "freeze": Action(("space",), "freeze", "Freeze the view, while measuring goes on"),
    "pause": Action(("p",), "pause", "Pause the GPU"),
    "reset": Action(("r",), "reset", "Reset the statistics"),
    "save": Action(("s",), "save", "Save a recording in the current folder, and go on writing to it"),
    "idle": Action(("i",), "idle", "Leave the GPU idle once, now"),
    "sweep": Action(("w",), "sweep", "Idle sweep: the wake-up penalty at each gap"),
    "cold": Action(("c",), "cold", "Repeat the cold start in fresh processes"),
    "cure": Action(("t",), "try a cure", "Try a cure, measured before and after"),
    "skip": Action(("e",), "to the end", "Skip to the end of a replay"),
    "next_run": Action(("]",), "next run", "Next run, where the files hold several"),
    "previous_run": Action(("[",), "", "Previous run"),
    "siblings": Action(("a",), "add files", "Add the files beside this one that belong to the same run"),
}
ACTION_OF_KEY = {key: name for name, action in ACTIONS.items() for key in action.keys}
MOVES = ("up", "down", "page_up", "page_down", "top", "bottom")

GLOSSARY = (
    ("kernel", "The time that a layer's kernels run on the GPU, from CUPTI."),
    (
        "profiler",
        "TensorRT's own layer time, as in trtexec. It includes the wait for the launch, so small layers read high.",
    ),
    ("p99, trend", "The slowest hundredth and the recent course of the profiler time."),
    ("wall", "The host's clock around one inference, copies and wait included."),
    ("latency", "trtexec's figure: H2D + compute + D2H on the GPU's clock."),
    ("enqueue", "The host's time in the call that launches the kernels."),
    ("compute", "The GPU's clock from the first kernel to the last, gaps included."),
    ("gaps", "Compute time in which no kernel runs, as the GPU waits for the host."),
    ("(inferred)", "Worked out from a name or the ONNX graph, and not stated by TensorRT."),
    ("F I S T !", "Timeline marks: first run, after idle, shape change, throttled, spike."),
)
