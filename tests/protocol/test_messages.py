import contextlib
import dataclasses
import re

import pytest

from tests.helpers import DATA, ROOT
from trtview.formats.recording import read_frames
from trtview.protocol import messages, roles
from trtview.protocol.codec import DECLARED, Envelope, MalformedMessageError, from_frame, to_frame
from trtview.protocol.framing import Decoder, Frame, encode
from trtview.protocol.settings import BuildSettings, EngineSettings
from trtview.worker import launcher


def over_the_wire(envelope):
    (frame,) = Decoder().feed(encode(to_frame(envelope)))
    return from_frame(frame)


def test_a_request_keeps_its_id_and_its_settings():
    start = roles.Build(EngineSettings("m"), BuildSettings(shape_ranges={"opt": {"x": [1]}}))
    assert over_the_wire(Envelope(start, 1.5, 3, 9)) == (start, 1.5, 3, 9)


def test_a_named_record_travels_as_a_list_and_comes_back_named():
    envelope = Envelope(messages.Log([messages.LogLine("error", "x", 2)]))
    (frame,) = Decoder().feed(encode(to_frame(envelope)))
    assert frame.data == {"lines": [["error", "x", 2]]}
    assert from_frame(frame).message.lines[0].repeats == 2


@pytest.mark.slow
def test_every_message_of_format_1_is_declared_and_goes_back_as_it_came():
    with open(DATA / "format-1.trtview", "rb") as file:
        for frame in read_frames(file, []):
            again = next(Decoder().feed(encode(to_frame(from_frame(frame)))))
            assert {key: again.data[key] for key in frame.data if key != "can_cancel"}.items() <= frame.data.items()
            assert {name: array.tobytes() for name, array in frame.arrays.items()} == {
                name: array.tobytes() for name, array in again.arrays.items() if name in frame.arrays
            }


@pytest.mark.parametrize("data", [{}, {"lines": "abc"}, {"lines": [["error", "x"]]}, {"lines": [], "run": "1"}])
def test_a_field_that_is_missing_or_of_another_type_is_refused(data):
    with pytest.raises(MalformedMessageError):
        from_frame(Frame("log", data, {}))


@pytest.mark.slow
def test_a_worker_of_another_protocol_is_refused(monkeypatch):
    monkeypatch.setattr(launcher, "PROTOCOL_VERSION", 99)
    with contextlib.closing(launcher.WorkerProcess(roles.WatchGpu("absent"))) as worker:
        assert "of protocol 3 and not 99" in worker.read(60)[0].message.message


def test_the_docs_list_every_message_with_its_fields():
    text = (ROOT / "docs" / "architecture.md").read_text().split("## Messages")[1]
    listed = {kind: re.findall(r"`(\w+)`", fields) for kind, fields in re.findall(r"(?m)^\| `(\w+)` \|(.*?)\|", text)}
    assert listed == {
        kind: [field.name for field in dataclasses.fields(declared)] for kind, declared in DECLARED.items()
    }
