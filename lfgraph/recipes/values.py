"""A parameter's value as it is typed, after `--set` or in a field of the explorer."""

import json
from typing import Any

_WORDS = {"true": True, "false": False, "none": None}


def value_of(text: str) -> Any:
    """Parse JSON, a number, or one of true, false and none. Any other text is a string."""
    for parse in (json.loads, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


def text_of(value: Any) -> str:
    """The shortest text from which `value_of` gives a value back."""
    if isinstance(value, str) and value and value_of(value) == value:
        return value
    return json.dumps(value, default=str, separators=(",", ":"))
