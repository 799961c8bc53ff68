"""What is wrong with the run's files or its measuring."""

from trtview.report.document import Section, warnings_of

SECTION = Section(
    15,
    lambda analysis, _options: warnings_of(analysis.run.warnings),
    lambda analysis: {"warnings": analysis.run.warnings},
)
