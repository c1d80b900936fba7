"""Names for the array types, and quick ways between lists and arrays."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]


def packed(numbers: Sequence[Any], code: str) -> NDArray[Any]:
    """An array of floats ("d") or of whole numbers ("q"), in half the time that numpy takes."""
    array = np.empty(len(numbers), np.float64 if code == "d" else np.int64)
    struct.Struct(f"{len(numbers)}{code}").pack_into(array.data, 0, *numbers)
    return array


def picked[Item](items: Sequence[Item], indexes: Ints) -> list[Item]:
    """``items[indexes]`` for a list, without making an int object of each index."""
    return np.fromiter(items, object, len(items))[indexes].tolist()
