"""What the list of a program's engines says while it is empty."""

import signal

import pytest

from tests.tui.driving import app_of, running, screen
from trtview.model.run import Run
from trtview.programs.launch.library_variables import Hooks
from trtview.programs.launch.program import Program
from trtview.programs.session import ProgramSession, Watching
from trtview.report.layer_tree.sorted_rows import TreeOptions
from trtview.tui.screens.program import ProgramScreen
from trtview.tui.views.program import EngineList


@pytest.mark.slow
async def test_while_it_waits_it_says_where_the_programs_output_is():
    session = ProgramSession(Program(["cat"], Hooks.RANGES, keeps_streams=False), Watching(has_telemetry=False))
    app = app_of(ProgramScreen, TreeOptions(), session)
    try:
        async with running(app):
            assert "9 shows its output." in screen(app)
    finally:
        session.program.signal_all(signal.SIGKILL)
        session.close()


def test_it_names_no_key_where_there_is_no_output_view():
    engines = EngineList(lambda: [Run("synthetic")], choose=print, has_output=False)
    assert engines.empty_text() == "Waiting for the program to run a TensorRT engine."
