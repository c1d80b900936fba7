"""The errors and the warning that the package raises."""

import sys
import warnings
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

_PACKAGE = str(Path(__file__).parent)


class NetregError(ValueError):
    """Bad input. The message names the cause and the cure."""


class FormatError(NetregError):
    """A file or a text cannot be read."""


class NetworkError(NetregError):
    """A network is invalid, or unfit for what was asked of it."""


class DataError(NetregError):
    """A table, a formula or the taxa's names cannot be used."""


class FitError(NetregError):
    """The model has no answer on these data."""


class LimitError(NetregError):
    """The input is past a stated limit."""


class NetregWarning(UserWarning):
    """The result stands, but something about the input deserves a look."""


def warn(message: str) -> None:
    """Issue a `NetregWarning` that points at the user's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, NetregWarning, stacklevel=level)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join the first few items for a message, and count the others.

    >>> listing("ABCD", most=2)
    'A, B and 2 more'
    """
    rest = iter(items)
    shown = ", ".join(str(item) for item in islice(rest, most))
    hidden = sum(1 for _ in rest)
    return f"{shown} and {hidden} more" if hidden else shown
