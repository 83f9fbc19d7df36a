"""Reports as JSON."""

import json
from collections.abc import Mapping
from typing import Any


def json_document(document: Mapping[str, Any]) -> str:
    """One line for each item of a list, which is easy to read and quick to write."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    entries = []
    for key, value in document.items():
        if isinstance(value, list) and value:
            items = ",\n    ".join(map(encode, value))
            entries.append(f'  "{key}": [\n    {items}\n  ]')
        else:
            entries.append(f'  "{key}": {encode(value)}')
    return "{\n" + ",\n".join(entries) + "\n}\n"
