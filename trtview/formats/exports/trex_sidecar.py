"""The JSON files in which TREx keeps what trtexec's log said."""

from trtview.formats.fragment import Reader
from trtview.formats.logs.echoed_options import is_sidecar, read_sidecar

READER = Reader(
    lambda document: [read_sidecar(document)] if is_sidecar(document) else [],
    rb'"(?:performance_summary|build_options|inference_options)"',
)
