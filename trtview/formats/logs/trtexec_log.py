"""Reads trtexec's console output, and TensorRT's own log from any other program."""

from __future__ import annotations

import re

from trtview.formats.fragment import Fragment, FragmentKind
from trtview.formats.logs.banner import Banner, Status, flags_in, read_banner
from trtview.formats.logs.dla_placement import PlacementReader
from trtview.formats.logs.echoed_options import DIMENSIONS, apply_setting, set_shape
from trtview.formats.logs.layer_lists import read_layer_list
from trtview.formats.logs.memory_totals import MemoryReader
from trtview.formats.logs.problems import LoggedProblems, is_a_problem
from trtview.formats.logs.profile_table import Table, read_headless_table, read_table
from trtview.formats.logs.summary import SummaryReader
from trtview.formats.text.log_lines import LogLine, split_log
from trtview.formats.text.log_numbers import COUNT, count_in
from trtview.model.build import precisions_of_flags
from trtview.model.layer import onnx_names_in

_START_OF_A_RUN = re.compile(r"=== (?:Model Options|Device Information)|^Selected Device:")
_TIMED_QUERIES = re.compile(rf"Timing trace has (?P<count>{COUNT}) queries")
_WARM_UP_QUERIES = re.compile(rf"Warmup completed (?P<count>{COUNT}) queries")
_INPUT_BINDING = re.compile(
    rf"(?:Created input|Input) binding for (?P<input>.*) with dimensions (?P<dimensions>{DIMENSIONS})\b"
)
# Parsing node: /conv1/Conv [Conv]
_PARSED_NODE = re.compile(r"Parsing node: (?P<name>.*) \[(?P<type>\w+)\]$")
# ForeignNode {ForeignNode[a...b]} metadata: [ONNX Layer: a][ONNX Layer: b]
_REGION_MEMBERS = re.compile(
    r"ForeignNode (?P<region>\{ForeignNode\[.*?\]\})(?: \[profile \d+\])? metadata:(?P<metadata>.*)"
)
_CAPTURE_FAILED = re.compile(
    r"graph capture on the stream has failed|not permitted under CUDA graph capture|without using CUDA graph launch"
)
_NO_GRAPH_ON_DLA = "CUDA graphs and DLA offloading are not"
_LINES_FROM_TITLE_TO_DUMP = 8
_VERSIONS_THAT_ALWAYS_PROFILE_SEPARATELY = {str(major) for major in range(11, 100)}


def read_log(text: str) -> list[Fragment]:
    """Returns a fragment for each run of trtexec in the text, and none where the text is not a log."""
    lines = split_log(text)
    invocations = [_Invocation()]
    position = 0
    while position < len(lines):
        table = read_table(lines, position)
        if invocations[-1].is_over_at(lines[position].text, position, starts_a_table=table is not None):
            invocations.append(_Invocation())
        if table:
            invocations[-1].take_table(table)
            position = table.end
        else:
            position = invocations[-1].read(lines, position)

    if not any(invocation.fragment.is_timed for invocation in invocations):
        table = read_headless_table(lines)
        if table:
            invocations[-1].take_table(table)
    return [invocation.finish() for invocation in invocations if invocation.is_log]


class _Invocation:
    """Collects what the lines of one run of trtexec say."""

    def __init__(self) -> None:
        self.fragment = Fragment(FragmentKind.LOG)
        self._summary = SummaryReader()
        self._placement = PlacementReader()
        self._memory = MemoryReader()
        self._problems = LoggedProblems()
        self._status: Status | None = None
        self._has_stamps = False
        self._has_capture_failed = False
        self._is_graph_turned_off = False
        self._warm_up_inferences: int | None = None

    @property
    def is_log(self) -> bool:
        """Whether any line so far was TensorRT's."""
        return self._status is not None or self._has_stamps or self._summary.is_started or self.fragment.has_data

    def is_over_at(self, text: str, position: int, starts_a_table: bool) -> bool:
        """Tells whether a line belongs to the next run."""
        if "&&&& RUNNING" in text and self.is_log:
            return True
        if starts_a_table and self.fragment.is_profiled:
            return True
        if not self._summary.is_started and not self.fragment.is_profiled:
            return False
        return bool(_START_OF_A_RUN.search(text)) or self._summary.belongs_to_next_run(text, position)

    def take_table(self, table: Table) -> None:
        fragment = self.fragment
        fragment.profiled_names = table.names
        fragment.times = table.times
        fragment.notices += table.notices
        fragment.is_cut_short = table.times.is_partial
        fragment.has_profiler = True

    def read(self, lines: list[LogLine], position: int) -> int:
        """Reads the line at that position and any that belong to it. Returns the next position."""
        line = lines[position]
        if line.severity:
            self._has_stamps = True
        if line.text == "Layers:":
            return self._read_dumped_layers(lines, position + 1)
        if line.text == "Engine Layer Information:":
            return self._read_built_layers(lines, position + 1)

        may_be_cut = position == len(lines) - 1
        self._placement.read(line.text)
        if not may_be_cut:
            self._memory.read(line.text)
        if "CUDA graph" in line.text:
            self._read_graph_message(line.text)
        if line.severity == "V":
            self._read_verbose(line.text)
        elif banner := read_banner(line.text):
            self._take_banner(banner)
        elif is_a_problem(line):
            self._problems.add(line)
        elif not self._summary.read(line.text, position):
            self._read_information(line.text, may_be_cut)
        return position + 1

    def _read_dumped_layers(self, lines: list[LogLine], start: int) -> int:
        # Any line could be a name, so a list of names alone must stand under trtexec's title.
        lines_above = lines[max(0, start - _LINES_FROM_TITLE_TO_DUMP) : start]
        has_title = any("Layer Information" in line.text for line in lines_above)
        layers, end = read_layer_list(lines, start, may_be_names_only=has_title)
        if layers:
            self.fragment.described = layers
            self.fragment.layer_info = {"Layers": [layer.info or layer.name for layer in layers]}
        return end

    def _read_built_layers(self, lines: list[LogLine], start: int) -> int:
        layers, end = read_layer_list(lines, start, may_be_names_only=False)
        if layers:
            self.fragment.origins.built_layers = [layer.name for layer in layers]
            if not self.fragment.described:
                self.fragment.described = layers
        return end

    def _read_graph_message(self, text: str) -> None:
        if _CAPTURE_FAILED.search(text):
            self._has_capture_failed = True
        if _NO_GRAPH_ON_DLA in text:
            self._is_graph_turned_off = True

    def _take_banner(self, banner: Banner) -> None:
        fragment = self.fragment
        self._status = banner.status
        if not fragment.environment.tensorrt:
            fragment.environment.tensorrt = banner.tensorrt
        if banner.command and not fragment.command:
            fragment.command = banner.command
            fragment.flags = flags_in(banner.command)
            fragment.environment.details["Command"] = banner.command

    def _read_verbose(self, text: str) -> None:
        origins = self.fragment.origins
        if node := _PARSED_NODE.search(text):
            origins.op_types[node["name"]] = node["type"]
        elif members := _REGION_MEMBERS.match(text):
            origins.region_members.setdefault(members["region"], onnx_names_in(members["metadata"]))

    def _read_information(self, text: str, may_be_cut: bool) -> None:
        fragment = self.fragment
        binding = _INPUT_BINDING.match(text)
        if queries := _TIMED_QUERIES.search(text):
            fragment.iterations = self._inferences_in(queries)
        elif queries := _WARM_UP_QUERIES.search(text):
            self._warm_up_inferences = self._inferences_in(queries)
        elif text.startswith("Engine built in"):
            self._problems.note_finished_build()
        elif text.startswith(("Using random values for input", "Using values loaded from")):
            fragment.environment.method["inputs"] = "random" if "random" in text else "real"
        elif may_be_cut:
            return  # half a shape or half a value would read as a whole one
        elif binding:
            set_shape(fragment, binding["input"], binding["dimensions"])
        elif ":" in text:
            key, _, value = text.partition(":")
            apply_setting(fragment, key.strip(), value.strip())

    def _inferences_in(self, queries: re.Match[str]) -> int:
        """Converts trtexec's count, in which an implicit batch of N is N queries."""
        return count_in(queries["count"]) // self.fragment.environment.implicit_batch

    def finish(self) -> Fragment:
        fragment = self.fragment
        self._summary.fill(fragment)
        self._problems.fill(fragment, self._status, self._has_capture_failed)
        fragment.environment.memory = self._memory.facts()
        self._settle_method()
        self._settle_build()
        return fragment

    def _settle_method(self) -> None:
        fragment = self.fragment
        if self._has_capture_failed or self._is_graph_turned_off:
            fragment.environment.method["cuda_graph"] = False
        if fragment.flags:
            self._complete_from_flags()
        elif self._was_every_inference_profiled():
            fragment.profiles_separately = False
        major_version, _, _ = (fragment.environment.tensorrt or "").partition(".")
        if major_version in _VERSIONS_THAT_ALWAYS_PROFILE_SEPARATELY:
            fragment.profiles_separately = True

    def _complete_from_flags(self) -> None:
        """Takes from the command line what the echo of the options would have said, where that was not pasted."""
        fragment = self.fragment
        flags = fragment.flags
        if not fragment.environment.uses_dla:
            fragment.environment.uses_dla = "useDLACore" in flags
        if not fragment.has_profiler:
            fragment.has_profiler = "dumpProfile" in flags or "exportProfile" in flags
        if fragment.profiles_separately is None:
            fragment.profiles_separately = "separateProfileRun" in flags

    def _was_every_inference_profiled(self) -> bool:
        if self._warm_up_inferences is None:
            return False
        timed_inferences = self.fragment.iterations or 0
        return self.fragment.times.inferences == self._warm_up_inferences + timed_inferences

    def _settle_build(self) -> None:
        build = self.fragment.environment.build
        flags = self.fragment.flags
        build.precisions |= precisions_of_flags(flags)
        build.is_prebuilt = "loadEngine" in flags
        build.placement = self._placement.placement
