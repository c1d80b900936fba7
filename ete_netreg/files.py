"""Reading a user's file, and writing one whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

from ete_netreg.errors import FormatError, LimitError, NetregError

PathLike: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 10**9


def readable_file(path: PathLike) -> Path:
    """`path`, if it is there and within the size limit."""
    file = Path(path).expanduser()
    try:
        size = file.stat().st_size
    except (OSError, ValueError) as error:
        raise FormatError(f"Cannot open {str(path)[:200]!r}: {_reason(error)}.") from None
    if size > MAX_FILE_BYTES:
        raise LimitError(f"{file} has {size / 1e9:.2f} GB; the limit for a file is 1 GB.")
    return file


def read_text(path: PathLike) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark, with any line ends."""
    file = readable_file(path)
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise FormatError(
            f"{file} is not UTF-8 text (byte {error.start}). Save it again as UTF-8; "
            'in Excel that is "CSV UTF-8".'
        ) from None
    except OSError as error:
        raise FormatError(f"Cannot open {str(path)!r}: {_reason(error)}.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` on success.

    A pipe or a device is never replaced: the finished content is written into it.
    """
    given = Path(path).expanduser()
    try:
        is_stream = given.exists() and not given.is_file()
        target = given if is_stream else given.resolve()
        with TemporaryDirectory(prefix=".", dir=None if is_stream else target.parent) as folder:
            scratch = Path(folder) / f"unfinished{given.suffix}"
            yield scratch
            if is_stream:
                target.write_bytes(scratch.read_bytes())
                return
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise NetregError(f"Cannot write {str(path)!r}: {_reason(error)}.") from None


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()
