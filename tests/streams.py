"""A real recording as the stream that would have carried it."""

from trtview.formats import recording
from trtview.protocol.framing import encode


def stream_of(path):
    header = recording.header()
    return header + encode(recording.heartbeat("model.engine")) + path.read_bytes()[len(header) :]
