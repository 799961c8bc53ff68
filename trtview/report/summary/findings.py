"""The findings in a summary: the first few with their evidence, and the others by their titles."""

from __future__ import annotations

from collections.abc import Sequence

from trtview.analysis.findings.rule import Finding, Scope
from trtview.model.run import Run
from trtview.report.document import Advice, Choice, Heading, Paragraph, Part, Styled, Version
from trtview.report.sections.findings import advice_of
from trtview.report.summary.ranks import Rank
from trtview.wording.quantities import counted

_MOST_EXPLAINED = 3


def finding_parts(run: Run, findings: Sequence[Finding], already_named: Sequence[Finding] = ()) -> list[Part]:
    if not findings:
        return []
    leading = _leading(findings)
    first, *later = [_with_worth_in_title(advice_of(run, finding)) for finding in leading]
    heading = Heading("Findings")
    versions = [Version(Rank.FIRST_FINDING, [heading, _without_extras(first)]), Version(Rank.SNIPPET, [heading, first])]
    parts: list[Part] = [Choice([heading, _title(first)], versions)]
    for finding, advice in zip(leading[1:], later):
        versions = [Version(Rank.NEXT_FINDINGS, [_without_extras(advice)])]
        if finding not in already_named:
            versions.insert(0, Version(Rank.FINDING_TITLES, [_title(advice)]))
        parts.append(Choice([], versions))
    others = [finding for finding in findings if finding not in leading and finding not in already_named]
    if others:
        parts.append(_by_title(others))
    return parts


def _leading(findings: Sequence[Finding]) -> list[Finding]:
    """Picks the first few. The first about the tail is among them, as its advice is shown nowhere else."""
    leading = list(findings[:_MOST_EXPLAINED])
    of_the_tail = next((finding for finding in findings if finding.scope is Scope.TAIL), None)
    if of_the_tail and of_the_tail not in leading:
        leading[-1] = of_the_tail
    return leading


def _without_extras(advice: Advice) -> Advice:
    return advice._replace(layers=(), code="")


def _with_worth_in_title(advice: Advice) -> Advice:
    """Saves the subtitle's line. The finding's id is left to the full report."""
    title = advice.title
    if advice.worth:
        title += f" ({advice.worth})"
    return advice._replace(title=title, worth="", name="")


def _title(advice: Advice) -> Paragraph:
    return Paragraph(advice.title, lead=Styled("! ", "warn"))


def _by_title(findings: Sequence[Finding]) -> Choice:
    lead = Styled("Also: ", "title")
    count = Paragraph(f"{counted(len(findings), 'more finding')}.", lead=lead)
    titles = Paragraph(" ".join(f"{finding.title or finding.id}." for finding in findings), lead=lead)
    return Choice([], [Version(Rank.FINDING_TITLES, [count]), Version(Rank.OTHER_TITLES, [titles])])
