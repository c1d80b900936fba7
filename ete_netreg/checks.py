"""Checks of the plain values that several functions take."""

import math
from numbers import Integral, Real
from typing import Any

lazy from numpy.random import Generator, default_rng

from ete_netreg.errors import NetregError

#: As the lowest allowed value: anything above 0.
ALMOST_ZERO = 1e-100


def checked_count(name: str, count: Any, least: int = 1) -> int:
    if isinstance(count, bool) or not isinstance(count, Integral) or count < least:
        raise NetregError(f"{name} must be a whole number of at least {least}, not {count!r}.")
    return int(count)


def checked_alpha(alpha: Any) -> float:
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise NetregError(f"alpha must lie between 0 and 1 (0.05 gives 95%), not {alpha!r}.")
    return float(alpha)


def checked_choice(name: str, value: Any, choices: tuple[str, ...], meaning: str = "") -> str:
    if not isinstance(value, str) or value not in choices:
        *others, last = (f'"{choice}"' for choice in choices)
        wanted = f"{name} must be {', '.join(others)} or {last}"
        raise NetregError(f"{wanted}, not {value!r}. {meaning}".rstrip())
    return value


def generator(seed: Any) -> Generator:
    try:
        return default_rng(seed)
    except TypeError, ValueError:
        raise NetregError(
            f"seed must be a whole number of at least 0, or a numpy Generator, not {seed!r}."
        ) from None


def checked_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a float, if it is a finite number from `low` to `high`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and low <= float(value) <= high):
        floor = "above 0" if low == ALMOST_ZERO else f"of at least {low:g}"
        limits = [floor] * (low > -math.inf) + [f"at most {high:g}"] * (high < math.inf)
        wanted = f"a finite number {' and '.join(limits)}".rstrip()
        raise NetregError(f"{name} cannot be {value!r}: give {wanted}.")
    return float(value)
