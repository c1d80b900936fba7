"""Reading a user's file, and writing one whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias
from uuid import uuid4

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
    """Yield a scratch path with the same suffix, which takes the place of `path` on success."""
    target = Path(path).expanduser().resolve()
    scratch = target.with_name(f".{uuid4().hex}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise NetregError(f"Cannot write {str(path)!r}: {_reason(error)}.") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()
