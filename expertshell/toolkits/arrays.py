"""Checks on the arrays and numbers that go to an engine, whose compiled loops trust their input."""

import numbers
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from expertshell.errors import ExpertShellError, listing
from expertshell.files.numbers import SUM_TOLERANCE
from expertshell.kernels import Floats, Integers

Seed: TypeAlias = "int | np.random.Generator | None"


def number(value: Any, name: str, low: float, high: float) -> float:
    if not isinstance(value, numbers.Real) or not low <= float(value) <= high:
        raise ExpertShellError(f"`{name}` is {value!r:.60}", f"give a number from {low:g} to {high:g}")
    return float(value)


def whole(value: Any, name: str, low: float, high: float) -> int:
    given: Any = value
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not low <= given <= high
        or given % 1
    ):
        hint = f"give a whole number from {low:,.0f} to {high:,.0f}"
        raise ExpertShellError(f"`{name}` is {value!r:.60}", hint)
    return int(given)


def optional_count(value: Any, name: str, high: float = 1e18) -> int | None:
    return None if value is None else whole(value, name, 1, high)


def check_choice(value: object, name: str, choices: Sequence[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ExpertShellError(f"`{name}` is {value!r:.60}", f"give {listing(filter(None, choices), 'or')}")


def generator(seed: Seed) -> np.random.Generator:
    is_ready = seed is None or isinstance(seed, np.random.Generator)
    return np.random.default_rng(seed if is_ready else whole(seed, "seed", 0, 2**128))


def array(value: Any, name: str, *dimensions: int) -> NDArray[Any]:
    """The value as an array of real numbers. It may be the caller's own, so it is never written to."""
    try:
        found = np.asarray(np.ma.filled(value.astype(float), np.nan) if np.ma.isMaskedArray(value) else value)
        found = found.astype(float) if found.dtype == object else found
    except (ValueError, TypeError, OverflowError):
        raise ExpertShellError(f"`{name}` is not an array of numbers with rows of one length") from None
    if found.dtype.kind not in "biuf":
        raise ExpertShellError(f"`{name}` holds {found.dtype.name}, not real numbers")
    if found.ndim not in dimensions:
        wanted = " or ".join(map(str, dimensions))
        raise ExpertShellError(
            f"`{name}` has the shape {found.shape}", f"give an array of {wanted} dimensions"
        )
    return found


def _refuse(found: NDArray[Any], wrong: NDArray[np.bool_], name: str, hint: str) -> None:
    if wrong.any():
        place = np.unravel_index(wrong.argmax(), wrong.shape)
        raise ExpertShellError(f"`{name}[{', '.join(map(str, place))}]` is {found[place]}", hint)


def floats(value: Any, name: str, *dimensions: int, low: float, high: float, gaps: bool = False) -> Floats:
    found = array(value, name, *dimensions).astype(float, copy=False)
    if found.size and not low <= found.min() <= found.max() <= high:
        fits = (low <= found) & (found <= high) | (np.isnan(found) & gaps)
        _refuse(found, ~fits, name, f"give numbers from {low:g} to {high:g}")
    return found


def indices(value: Any, name: str, size: int, *dimensions: int, gaps: bool = False) -> Integers:
    """Whole numbers below `size`. A gap is −1, None or NaN, and becomes −1."""
    found = array(value, name, *dimensions or [1])
    low, hint = 0, f"give whole numbers from 0 to {size - 1:,}"
    if gaps:
        low, hint = -1, f"{hint}, or -1 for a gap"
    if found.dtype.kind == "f":
        found = np.where(np.isnan(found), -1, found) if gaps else found
        _refuse(found, found != np.floor(found), name, hint)
    if found.size and not low <= found.min().item() <= found.max().item() < size:
        _refuse(found, (found < low) | (found >= size), name, hint)
    return found if found.dtype.kind in "iu" else found.astype(np.int64)


def starts_of(lengths: Any, steps: int) -> Integers:
    """Where each sequence starts, and the last one ends."""
    sizes = np.array([steps]) if lengths is None else indices(lengths, "lengths", steps + 1).astype(np.int64)
    if not steps or not sizes.all():
        raise ExpertShellError("a sequence is empty", "each needs one step or more")
    if sizes.sum() != steps:
        raise ExpertShellError(f"`lengths` adds up to {sizes.sum():,}, but there are {steps:,} steps")
    return np.append(0, np.cumsum(sizes))


def check_sums(sums: Floats, name: str) -> None:
    """Refuse a sum that is not 1, with the tolerance of a model's file: 0.33 three times is accepted."""
    if (wrong := np.abs(sums - 1) > SUM_TOLERANCE).any():
        subject = f"row {wrong.argmax()} of `{name}`" if sums.ndim else f"`{name}`"
        raise ExpertShellError(f"{subject} adds up to {sums.flat[wrong.argmax()]:g}, not 1")


def distributions(value: Any, name: str, *shape: int | None) -> Floats:
    """A copy whose rows add up to exactly 1. None in the shape is any length."""
    found = floats(value, name, len(shape), low=0, high=1 + SUM_TOLERANCE)
    check_shape(found, name, tuple(wanted or given for wanted, given in zip(shape, found.shape, strict=True)))
    sums = np.asarray(found.sum(axis=-1))
    check_sums(sums, name)
    shares: Floats = np.divide(found, sums[..., None], order="C")
    return shares


def check_shape(found: NDArray[Any], name: str, wanted: tuple[int, ...]) -> None:
    if found.shape != wanted:
        raise ExpertShellError(f"`{name}` has the shape {found.shape}, not {wanted}")


def square(value: Any, name: str, high: float) -> Any:
    """A matrix without negative cells: dense, or else sparse by rows. It may be the caller's own."""
    if not hasattr(value, "tocsr"):
        matrix: Any = floats(value, name, 2, low=0, high=high)
    elif (matrix := value.tocsr()).dtype.kind not in "biuf":
        raise ExpertShellError(f"`{name}` holds {matrix.dtype.name}, not real numbers")
    else:
        indices(matrix.indices, f"{name}.indices", matrix.shape[-1])
        floats(matrix.data, f"{name}.data", 1, low=0, high=high)
    if len(matrix.shape) != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise ExpertShellError(f"`{name}` has the shape {matrix.shape}", "give a square matrix")
    return matrix


@contextmanager
def without_options() -> Iterator[None]:
    """Reword errors for a program: a hint about the option `--damping` names the argument `damping`."""
    try:
        yield
    except ExpertShellError as error:
        raise ExpertShellError(error.message, error.help.replace("--", "")) from None


def chosen(value: Any, name: str, size: int) -> Integers:
    """The indices that a value selects. It is one index, several, or a mask."""
    found = np.atleast_1d(array(list(value) if isinstance(value, set | frozenset) else value, name, 0, 1))
    if found.dtype == bool:
        check_shape(found, name, (size,))
        found = np.flatnonzero(found)
    if not len(found):
        raise ExpertShellError(f"`{name}` is empty")
    return indices(found, name, size)
