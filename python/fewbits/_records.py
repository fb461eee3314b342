"""The command line's JSON as Python values."""

import json
from typing import Any

_NAMES = ("source", "tensor", "worst_tensor", "scheme")


def parse(text: str) -> dict[str, Any]:
    """JSON spells non-finite numbers as strings. They become floats again, unless they are someone's names."""
    return json.loads(
        text,
        object_hook=lambda fields: {
            key: float(value) if value in ("NaN", "Infinity", "-Infinity") and key not in _NAMES else value
            for key, value in fields.items()
        },
    )
