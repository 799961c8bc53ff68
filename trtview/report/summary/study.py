"""The summary of a tuning, a check or a capacity search."""

from __future__ import annotations

from trtview.report.document import (
    Block,
    Choice,
    Heading,
    Paragraph,
    Part,
    StudyParts,
    Styled,
    Table,
    Version,
    is_problem,
)
from trtview.report.summary.fitting import FEW_ROWS, SUMMARY_ROWS, first_rows, if_room
from trtview.report.summary.ranks import Rank

_MOST_ROWS = 20
_TELLING_STYLES = ("good", "bad")


def study_summary(study: StudyParts) -> list[Part]:
    parts: list[Part] = [study.title, *map(_part_of_answer, study.answer)]
    warnings = [block for block in study.notes if _is_warning(block)]
    parts += warnings
    if study.table.rows:
        parts.append(_table_choice(study))
    problems = [block for block in study.notes if is_problem(block) and block not in warnings]
    parts += [if_room(Rank.ANSWER_DETAILS, problem) for problem in problems]
    if notes := [block for block in study.notes if not is_problem(block)]:
        parts.append(if_room(Rank.BACKGROUND, Heading("Notes"), *notes))
    return parts


def _is_warning(block: Block) -> bool:
    return isinstance(block, Paragraph) and block.is_warning


def _part_of_answer(block: Block) -> Part:
    """Keeps the verdict, the warnings and the command. Only plain sentences can give way."""
    if isinstance(block, Paragraph) and not block.style and not block.lead.text:
        return if_room(Rank.ANSWER_DETAILS, block)
    return block


def _table_choice(study: StudyParts) -> Choice:
    heading = Heading(study.heading)
    versions = [
        Version(Rank.FEW_ROWS, [heading, *_telling_rows(study.table, FEW_ROWS)]),
        Version(Rank.TEN_ROWS, [heading, *_telling_rows(study.table, SUMMARY_ROWS)]),
    ]
    if len(study.table.rows) <= _MOST_ROWS:
        versions.append(Version(Rank.MORE_ROWS, [heading, study.table]))
    return Choice([], versions)


def _telling_rows(table: Table, count: int) -> list[Block]:
    """Keeps the first row and those marked good or bad before any others, in the table's order."""

    def is_telling(place: int) -> bool:
        styles = [cell.style for cell in table.rows[place] if isinstance(cell, Styled)]
        return place == 0 or any(style in _TELLING_STYLES for style in styles)

    places = sorted(range(len(table.rows)), key=is_telling, reverse=True)
    if len(places) <= count + 1:
        return [table]
    ordered = sorted(places[:count]) + places[count:]
    return first_rows(table._replace(rows=[table.rows[place] for place in ordered]), count, "row")
