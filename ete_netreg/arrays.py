"""Names for the array types, the decorator that compiles loops over them, and list indexing."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., object])
_Item = TypeVar("_Item")


def picked(items: Sequence[_Item], indexes: Ints) -> list[_Item]:
    """``items[indexes]`` for a list, without making an int object of each index."""
    return np.fromiter(items, object, len(items))[indexes].tolist()


def kernel(function: _Function, *, fuse: bool = False) -> _Function:
    """Compile `function` on its first call, and keep the machine code on disk.

    `fuse` allows fused multiply-add, and no other shortcut: NaN and infinity stay exact.
    """
    import numba

    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": fuse and {"contract"}}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return numba.njit(function, **options)
