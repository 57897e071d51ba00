"""Results as JSON and plain arrays, so that restoring them runs no stored code."""

from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np

OWN_MODULES = "snpgrove."


def pack(value: Any, arrays: list[np.ndarray]) -> Any:
    """The value as a JSON tree of [kind, ...] nodes. Its arrays are appended to `arrays`."""
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return ["objects", value.shape, pack(list(value.flat), arrays)]
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value, order="C") if _is_strided(value) else np.asarray(value))
        return ["array" if isinstance(value, np.ndarray) else "scalar", len(arrays) - 1]
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) in (list, tuple):
        return [type(value).__name__, [pack(item, arrays) for item in value]]
    if type(value) is dict:
        return ["dict", pack(list(value.items()), arrays)]
    kind = type(value)
    if is_dataclass(value) and kind.__module__.startswith(OWN_MODULES):
        members = {field.name: pack(getattr(value, field.name), arrays) for field in fields(value)}
        return ["dataclass", kind.__module__, kind.__name__, members]
    raise TypeError(f"A {kind.__module__}.{kind.__qualname__} cannot be saved in a checkpoint.")


def unpack(tree: Any, arrays: list[np.ndarray]) -> Any:
    """The inverse of `pack`."""
    match tree:
        case ["objects", shape, items]:
            return np.fromiter(unpack(items, arrays), object).reshape(shape)
        case ["array", index]:
            return arrays[index]
        case ["scalar", index]:
            return arrays[index][()]
        case ["list", items]:
            return [unpack(item, arrays) for item in items]
        case ["tuple", items]:
            return tuple(unpack(item, arrays) for item in items)
        case ["dict", items]:
            return dict(unpack(items, arrays))
        case ["dataclass", module, name, members]:
            instance: Any = object.__new__(_own_dataclass(module, name))
            for member, value in members.items():
                object.__setattr__(instance, member, unpack(value, arrays))
            return instance
    return tree


def _is_strided(value: np.ndarray | np.generic) -> bool:
    return not (value.flags.c_contiguous or value.flags.f_contiguous)


def _own_dataclass(module: str, name: str) -> type:
    kind = getattr(import_module(module), name, None) if module.startswith(OWN_MODULES) else None
    if not (isinstance(kind, type) and is_dataclass(kind) and kind.__module__ == module):
        raise ValueError(f"{module}.{name} is not one of snpgrove's dataclasses.")
    return kind
