"""A user's own functions and classes in a saved fit.

They are pickled by value, as bytecode, since a script cannot be imported later. Another version of
Python would crash on that bytecode, so there each function becomes one that refuses.
"""

import io
import pickle
import sys
import types
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

lazy from joblib import wrap_non_picklable_objects

from ete_netreg.errors import FormatError

# Format 1 does not name its Python. Only the bytecode of 3.15 has this opening instruction.
_RESUME_3_15 = bytes([128, 0, 0, 0])


def dumped(value: Any) -> dict[str, Any]:
    """The arguments of `revived`."""
    pickled = pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False))
    return {"pickled": pickled, "python": sys.implementation.cache_tag}


def revived(pickled: bytes, python: str | None = None) -> Any:
    return _Unpickler(pickled, python).load()


@dataclass(frozen=True)
class ForeignFunction:
    """Saved files can name this class: it must stay where it is."""

    name: str

    def __call__(self, *args: Any, **keywords: Any) -> NoReturn:
        raise FormatError(
            f"This needs your function {self.name}, which was saved by another version of Python "
            "and cannot run in this one. Fit the model again here."
        )


class _Unpickler(pickle.Unpickler):
    """Steps into the three calls by which cloudpickle's files rebuild a function."""

    def __init__(self, pickled: bytes, python: str | None) -> None:
        super().__init__(io.BytesIO(pickled))
        self._python = python

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_pickle", "loads"):
            return partial(revived, python=self._python)
        found = super().find_class(module, name)
        if "cloudpickle" not in module:
            return found
        if name == "_builtin_type":
            return lambda kind: self._code if kind == "CodeType" else found(kind)
        if name in ("_make_function", "_function_setstate"):
            return lambda own, *rest: own if isinstance(own, ForeignFunction) else found(own, *rest)
        return found

    def _code(self, *parts: Any) -> types.CodeType | ForeignFunction:
        bytecode, name = parts[6], parts[11]
        python = self._python or ("cpython-315" if _RESUME_3_15 in bytecode else None)
        is_ours = python == sys.implementation.cache_tag
        return types.CodeType(*parts) if is_ours else ForeignFunction(name)
