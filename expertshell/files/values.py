"""Python's and JSON's values as the text of a cell."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeGuard

import numpy as np


def is_missing(value: object) -> bool:
    """Whether it is None, NaN, or what numpy or pandas put in a gap."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.floating | np.datetime64) and bool(value != value)


def is_several(value: object) -> TypeGuard[Collection[Any]]:
    is_array = isinstance(value, np.ndarray) and value.ndim > 0
    return is_array or isinstance(value, list | tuple | set | frozenset)


def value_text(value: Any, item: Callable[[Any], str] | None = None) -> str:
    """Empty for unknown. A list is several choices and a mapping adds their sureness; `item` spells one."""
    if isinstance(value, str):
        return value.strip()
    if is_missing(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    item = item or value_text
    if isinstance(value, Mapping):
        items = [f"{item(choice)} {sureness}" for choice, sureness in value.items()]
    elif is_several(value):
        items = [item(each) for each in value]
    else:
        return str(value)
    return ", ".join(filter(None, items)) if items else "none"
