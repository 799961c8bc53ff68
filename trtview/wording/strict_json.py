"""JSON that any parser reads: NaN and infinity become null."""

from __future__ import annotations

import json
from typing import Any


def strict_json(document: Any, indent: int | None = None) -> str:
    try:
        return json.dumps(document, indent=indent, check_circular=False, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(document), parse_constant=lambda _name: None), indent=indent)
