"""trtexec's console output, and TensorRT's own log from any other program."""

from __future__ import annotations

import re

from trtview.formats.log_layers import read_layer_list
from trtview.formats.log_lines import LogLine, split_log
from trtview.formats.log_tables import Table, read_headless_table, read_table
from trtview.formats.part import Part
from trtview.formats.trtexec_settings import SUMMARY_METRICS, apply_setting, set_shape
from trtview.model.layer import onnx_names_in
from trtview.model.stats import Stats

_BANNER = re.compile(r"&&&& (RUNNING|PASSED|FAILED) \S+(?: \[TensorRT\S* v(\d{4,6})\])?[^#]*(?:# ?(.*))?")
_FLAG = re.compile(r"(?:^|\s)--(\w+)(?:=(.*?))?(?=\s+--|\s*$)")
_NUMBER = r"(\d{1,15}(?:\.\d+)?(?:e[-+]?\d{1,2})?)"
_SUMMARY_ITEM = re.compile(rf"\b(min|max|mean|median|percentile\((\d+(?:\.\d+)?)%\)) = {_NUMBER} ms")
_OLD_SUMMARY_ITEM = re.compile(rf"(min|max|mean|median|percentile): {_NUMBER} ms(?: at (\d+(?:\.\d+)?)%)?")
_SUMMARY_LINE = re.compile(rf"(?<![\w-])(?<!End-to-End )(?<!Host )({'|'.join(SUMMARY_METRICS)}): min = ")
_THROUGHPUT = re.compile(rf"\b[Tt]hroughput: {_NUMBER} qps")
_QUERIES = re.compile(r"Timing trace has (\d{1,15}) queries")
_BINDING = re.compile(r"(?:Created input|Input) binding for (.*) with dimensions (\d{1,18}(?:x\d{1,18})*)\b")
_PARSED_NODE = re.compile(r"Parsing node: (.*) \[(\w+)\]$")
_MEMBERS = re.compile(r"ForeignNode (\{ForeignNode\[.*?\]\})(?: \[profile \d+\])? metadata:(.*)")
_FAILURE = re.compile(r"Cuda failure|Segmentation fault|core dumped|^Killed$|terminate called|Aborted")
_SEVERITIES = {"F": "fatal", "E": "error", "W": "warning"}
_MAX_WARNINGS = 5


def read_log(text: str) -> list[Part]:
    """A part for each run of trtexec in the text. Empty where the text is not a log."""
    lines = split_log(text)
    sessions = [_Session()]
    position = 0
    while position < len(lines):
        session, line = sessions[-1], lines[position]
        table = read_table(lines, position) if line.severity in ("", "I") else None
        repeats_itself = (table and session.part.profiled_names is not None) or session.would_repeat_summary(line)
        if repeats_itself or ("&&&& RUNNING" in line.text and session.is_log):
            session = _Session()
            sessions.append(session)
        position = session.take_table(table) if table else session.read(lines, position)
    if not any(session.part.is_timed for session in sessions) and (table := read_headless_table(lines)):
        sessions[-1].take_table(table)
    return [session.finish() for session in sessions if session.is_log]


class _Session:
    def __init__(self) -> None:
        self.part = Part("log")
        self._status: str | None = None
        self._has_stamps = False
        self._messages: dict[tuple[str, str], int] = {}
        self._figures: dict[str, dict[str, float]] = {}
        self._old_summary_block: str | None = None

    @property
    def is_log(self) -> bool:
        return bool(self._status or self._has_stamps or self.part.is_timed or self._figures or self.part.described)

    def would_repeat_summary(self, line: LogLine) -> bool:
        return bool(self._figures) and ("=== Performance summary" in line.text or "Timing trace has" in line.text)

    def take_table(self, table: Table) -> int:
        self.part.profiled_names, self.part.times = table.names, table.times
        self.part.warnings += table.warnings
        self.part.is_cut_short = bool(table.warnings)
        return table.end

    def read(self, lines: list[LogLine], position: int) -> int:
        """Reads the line at that position and any that belong to it. Returns the next position."""
        severity, text = lines[position]
        self._has_stamps = self._has_stamps or bool(severity)
        if text in ("Layers:", "Engine Layer Information:"):
            return self._read_layers(lines, position + 1, is_dump=text == "Layers:")
        if severity == "V":
            self._read_verbose(text)
        elif "&&&& " in text and (banner := _BANNER.search(text)):
            self._read_banner(*banner.groups())
        elif severity in _SEVERITIES or _FAILURE.search(text):
            key = (_SEVERITIES.get(severity, "error"), text)
            self._messages[key] = self._messages.get(key, 0) + 1
        elif not text.startswith("Average on"):
            self._read_information(text, is_whole=position < len(lines) - 1)
        return position + 1

    def _read_layers(self, lines: list[LogLine], start: int, is_dump: bool) -> int:
        is_announced = any("Layer Information" in line.text for line in lines[max(0, start - 8) : start])
        layers, end = read_layer_list(lines, start, names_only=is_dump and is_announced)
        part = self.part
        if layers and is_dump:
            part.described = layers
            part.layer_info = {"Layers": [layer.info or layer.name for layer in layers]}
        elif layers:
            part.origins.built_layers = [layer.name for layer in layers]
            part.described = part.described or layers
        return end

    def _read_banner(self, status: str, version: str | None, command: str | None) -> None:
        part = self.part
        self._status = status
        if version and not part.environment.tensorrt:
            major, rest = divmod(int(version), 1000 if len(version) == 4 else 10_000)
            part.environment.tensorrt = f"{major}.{rest // 100}.{rest % 100}"
        if command and not part.flags:
            part.environment.details["Command"] = command
            part.flags = {name: value.strip("'\"") for name, value in _FLAG.findall(command[:20_000])}

    def _read_verbose(self, text: str) -> None:
        if "Parsing node: " in text and (node := _PARSED_NODE.search(text)):
            self.part.origins.op_types[node[1]] = node[2]
        elif " metadata:" in text and (region := _MEMBERS.match(text)):
            self.part.origins.region_members.setdefault(region[1], onnx_names_in(region[2]))

    def _read_information(self, text: str, is_whole: bool) -> None:
        part = self.part
        if summary := _SUMMARY_LINE.search(text):
            figures = self._figures.setdefault(SUMMARY_METRICS[summary[1]], {})
            for name, percent, value in _SUMMARY_ITEM.findall(text):
                figures[f"p{float(percent):g}" if percent else name] = float(value)
        elif text in SUMMARY_METRICS:
            self._old_summary_block = SUMMARY_METRICS[text]
        elif self._old_summary_block and (item := _OLD_SUMMARY_ITEM.match(text)):
            name = f"p{float(item[3]):g}" if item[3] else item[1]
            self._figures.setdefault(self._old_summary_block, {})[name] = float(item[2])
        elif throughput := _THROUGHPUT.search(text):
            part.throughput_qps = float(throughput[1])
        elif queries := _QUERIES.search(text):
            part.iterations = int(queries[1]) // max(part.environment.method.get("batch", 1), 1)
        elif is_whole and (binding := _BINDING.match(text)):
            set_shape(part, binding[1], binding[2])
        elif text.startswith(("Using random values for input", "Using values loaded from")):
            part.environment.method["inputs"] = "random" if "random" in text else "real"
        elif is_whole and ":" in text:
            key, _, value = text.partition(":")
            apply_setting(part, key.strip(), value.strip())

    def finish(self) -> Part:
        part = self.part
        for metric, figures in self._figures.items():
            part.summary[metric] = Stats(*(figures.get(name) for name in Stats._fields))
        part.log = [(*key, count) for key, count in self._messages.items()]
        errors = [text for severity, text, _ in part.log if severity != "warning"]
        cause = f": {errors[0][:400]}" if errors else ""
        if self._status == "FAILED":
            part.failure, part.has_failed = f"trtexec failed{cause}", True
        elif self._status == "RUNNING":
            part.failure = f"the log stops before trtexec finished{cause}"
        elif errors:
            part.failure = f"the log holds an error{cause}"
        # An indented line only continues the warning before it.
        warnings = [text.lstrip("* ") for severity, text, _ in part.log if severity == "warning" and text[:1].strip()]
        shown = warnings[: _MAX_WARNINGS if part.is_timed else 1]
        part.warnings += [f"trtexec warned: {text[:300]}" for text in shown]
        if len(warnings) > len(shown):
            part.warnings[-1] += f" ({len(warnings) - len(shown)} more in the engine view)"
        return part
